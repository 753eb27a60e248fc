"""Other people's runs, with the results that their own tools give."""

import numpy as np
import pytest

from whichk.core.io import read_runs, sort_files
from whichk.core.modes import find_modes
from whichk.core.runs import puechmaille


@pytest.mark.parametrize("name", ["harvester", "starmie"])
def test_structure_harvesters_tables(outside, name):
    logliks = read_runs(outside / "structure-runs" / name).logliks
    table = np.loadtxt(outside / f"structure-runs/{name}.evanno.txt", usecols=range(4))
    ours = [[k, len(values), np.mean(values), np.std(values, ddof=1)] for k, values in logliks.items()]
    np.testing.assert_allclose(ours, table, atol=6e-5)


@pytest.mark.parametrize(
    ("name", "count", "n"),
    [("prior-pop-info", 10, 360), ("population-minus-9", 5, 219), ("no-pop-column", 6, 322)],
)
def test_awkward_structure_output_loads(outside, name, count, n):
    runs = read_runs(outside / "structure-runs" / name).runs
    assert len(runs) == count and all(run.q.shape == (n, run.k) and run.loglik < -5000 for run in runs)


def test_a_broken_likelihood_is_never_minus_one(outside):
    runs = read_runs(outside / "structure-runs/broken-lnp")
    assert runs.logliks == {} and len(runs.runs) == 3
    assert all(run.name in runs.notes[-1] for run in runs.runs)


def test_admixture_on_hapmap3(outside):
    found = sort_files(outside / "hapmap3", want="runs")
    runs = read_runs(found.files, labels=found.labels)
    assert runs.logliks[2] == [-3835365.428974] and runs.samples[0] == "NA19916" and runs.labels[0] == "ASW"
    assert list(runs.cv_errors.values()) == [0.55248, 0.48190, 0.47835, 0.48236, 0.49001]
    assert [run.q.shape for run in runs.runs] == [(324, k) for k in range(1, 6)]


def test_faststructure(outside):
    runs = read_runs(outside / "q-runs/faststructure")
    assert max(runs.marginal_likelihoods, key=runs.marginal_likelihoods.get) == 2
    assert len(runs.runs) == 6 and runs.logliks == {}


def test_cape_verde(outside, tmp_path):
    found = sort_files((outside / "q-runs").glob("capeverde_*"), into=tmp_path)
    runs = read_runs(found.files, labels=found.labels)
    modes = find_modes(runs)
    assert runs.n_samples == 399 and runs.labels.count("Cape Verdean") == 44 and runs.logliks == {}
    assert {k: sum(len(mode.runs) for mode in found) for k, found in modes.items()} == dict.fromkeys(range(2, 6), 50)
    assert len(modes[2]) == 1 and len(modes[5]) > 1
    assert puechmaille(runs).by_k["MedMeaK"][2] == 2
