import numpy as np

from whichk.app.cli import main
from whichk.core import read_genotypes, simulate


def test_the_file_holds_what_was_simulated(tmp_path, capsys):
    main(["simulate", "--markers", "microsatellites", "--seed", "3", "--out", str(tmp_path / "sim")])
    assert "150 individuals × 20 microsatellites" in capsys.readouterr().out
    read, drawn = read_genotypes(tmp_path / "sim.gen"), simulate(markers="microsatellites", seed=3)
    np.testing.assert_array_equal(read.calls, drawn.calls)
    assert (read.samples, read.labels) == (drawn.samples, drawn.labels)
    assert read.loci.allele.tolist() == drawn.loci.allele.tolist()
