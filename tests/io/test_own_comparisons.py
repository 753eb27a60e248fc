"""A comparison's own folder, brought back as runs or left beside the runs that it was made of."""

import shutil

import numpy as np
import pytest
from run_files import structure

from whichk.app.cli import main
from whichk.core import compare, load, read_runs
from whichk.core.errors import InputError

# Evanno's ΔK picks 2, and the unnormalised Δ(K) picks 3.
LNP = {1: [-501, -500, -499], 2: [-301, -300, -299], 3: [-180, -160, -140], 4: [-125, -120, -115]}
RUNS = [(k, rep, lnp) for k, values in LNP.items() for rep, lnp in enumerate(values, 1)]


@pytest.fixture
def runs(tmp_path):
    (folder := tmp_path / "runs").mkdir()
    for k, rep, lnp in RUNS:
        q = np.random.default_rng([k, rep]).dirichlet(np.ones(k), 3)
        rows = "".join(f"{i} {i} (0) 1 : {' '.join(f'{x:.3f}' for x in row)}\n" for i, row in enumerate(q, 1))
        (folder / f"k{k}r{rep}_f").write_text(structure(rows, f"{lnp}.0", k))
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_a_comparison_gives_back_its_runs(runs, tmp_path, zipped):
    first = compare(read_runs(runs))
    first.save(out := tmp_path / "out")
    again = compare(read_runs(shutil.make_archive(str(out), "zip", out) if zipped else out))
    assert (again.selection.delta_k_name, again.selection.delta_k.pick) == ("evanno", 2)
    assert again.evanno_table() == first.evanno_table()
    assert again.runs.samples == first.runs.samples
    for new, old in zip(again.runs.runs, first.runs.runs, strict=True):
        assert new.name == old.name
        np.testing.assert_array_equal(new.q, old.q)
    assert not any("cannot be read" in note for note in again.runs.notes)


def test_a_samplers_means_are_not_taken_for_an_optimisers_fits(runs, tmp_path):
    compare(read_runs(runs)).save(tmp_path / "out")
    with pytest.raises(InputError, match="not the spread of its runs"):
        read_runs(shutil.copy(tmp_path / "out" / "tables" / "criteria.csv", tmp_path))


def test_a_damaged_archive_is_named(runs, tmp_path):
    compare(read_runs(runs)).save(tmp_path / "out")
    (tmp_path / "out" / "result.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"result\.npz beside summary\.json is cut off"):
        read_runs(tmp_path / "out")


@pytest.mark.parametrize("inner", [".", "results"])
def test_a_comparison_among_its_runs_can_be_made_again(runs, inner):
    for _ in range(2):
        main(["compare", str(runs), "--out", str(runs / inner), "--overwrite"])
        assert len(load(runs / inner).runs.runs) == len(RUNS)


def test_a_comparison_that_is_the_input_is_not_replaced(runs, tmp_path, capsys):
    compare(read_runs(runs)).save(out := tmp_path / "out")
    with pytest.raises(SystemExit):
        main(["compare", str(out), "--out", str(out), "--overwrite"])
    assert "which this command reads" in capsys.readouterr().err
