"""Other people's runs, with the results that their own tools give."""

import numpy as np
import pytest

from whichk.core.choose import choose_k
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
    assert all(run.name in " ".join(runs.notes) for run in runs.runs)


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


@pytest.mark.parametrize(
    "patterns",
    [
        ["with-screen-logs"],
        ["with-screen-logs/*_f", "one-log-of-all-runs.out"],
        ["with-screen-logs/*_f", "harvester-output"],
        ["with-screen-logs/*.stlog", "one-log-of-all-runs.out"],
        ["harvester-output"],
        ["harvester-output/evanno.txt"],
        ["harvester-output/summary.txt"],
    ],
)
def test_one_set_of_structures_runs_in_all_its_forms(outside, patterns):
    runs = read_runs([path for pattern in patterns for path in (outside.parent / "cases/runs").glob(pattern)])
    choice = choose_k(runs).delta_k
    assert sum(run.count for run in runs.runs) == 12
    assert choice.pick == 2 and choice.values[2] == pytest.approx(47.366, abs=1e-3)


def test_harvesters_indfiles_go_with_the_rows_of_its_summary(outside):
    cases = outside.parent / "cases/runs"
    originals = {run.loglik: run.q for run in read_runs(cases / "with-screen-logs").runs}
    for run in read_runs(cases / "harvester-output").runs:
        np.testing.assert_allclose(run.q, originals.pop(run.loglik))
    assert not originals


@pytest.mark.parametrize(("name", "pick", "peak"), [("harvester", 3, 1597.095), ("starmie", 4, 104.815)])
def test_harvesters_table_gives_the_pick_of_its_runs(outside, name, pick, peak):
    for source in (name, f"{name}.evanno.txt"):
        choice = choose_k(read_runs(outside / "structure-runs" / source)).delta_k
        assert choice.pick == pick and choice.values[pick] == pytest.approx(peak, rel=1e-3)


def test_snapshots_ngsadmix_and_clumpp(outside):
    cases = outside.parent / "cases/runs"
    runs = read_runs(cases / "with-snapshots")
    assert [run.name for run in runs.runs] == ["K1_f", "K2_f", "K3_f"] and choose_k(runs).delta_k.pick is None
    runs = read_runs(cases / "ngsadmix")
    assert len(runs.runs) == 12 and all(run.loglik and run.q.shape == (22, run.k) for run in runs.runs)
    assert choose_k(runs).delta_k_name == "delta"
    assert [run.q.shape for run in read_runs(cases / "clumpp-three-runs.txt").runs] == [(12, 2)] * 3


def test_a_fit_of_the_first_release(outside):
    runs = read_runs(outside.parent / "release-0.1/fit")
    assert (runs.samples[0], runs.labels[0], len(runs.runs)) == ("Pop1_1", "Pop 1", 5)
    assert (choose_k(runs).delta_k_name, choose_k(runs).delta_k.pick) == ("delta", 2)
