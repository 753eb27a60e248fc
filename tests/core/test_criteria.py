import math

import numpy as np
import pytest

from whichk.core import choose_k, fit_admixture, read_runs, simulate
from whichk.core.choose import CRITERIA, Evidence
from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.spectrum import Spectrum, spectrum


def choices(logliks, **rest):
    return choose_k(Evidence(logliks, **{"sampled": "size" not in rest} | rest)).choices


def test_delta_is_the_second_difference_of_the_best_runs():
    delta = choices({1: [-100], 2: [-60, -70], 3: [-25], 4: [-24], 5: [-23.5]})["delta"]
    assert delta.values == {2: 5, 3: 34, 4: 0.5}
    assert delta.pick == 3


@pytest.mark.parametrize(("name", "pick"), [("harvester", 3), ("starmie", 4)])
def test_evanno_is_structure_harvesters(outside, name, pick):
    evanno = choose_k(read_runs(outside / "structure-runs" / name)).choices["evanno"]
    lines = (outside / "structure-runs" / f"{name}.evanno.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line[:1].isdigit()]
    assert evanno.values == pytest.approx({int(row[0]): float(row[6]) for row in rows if row[6] != "NA"}, abs=1e-5)
    assert evanno.pick == pick


def test_sd_zero_at_the_ends_is_no_obstacle():
    assert choices({1: [-9, -9], 2: [-5, -6], 3: [-4, -5], 4: [-4, -4]})["evanno"].pick == 2


@pytest.mark.parametrize(("middle", "noise", "cause"), [([-5, -5], 0, "sd = 0"), ([-5], 0, "only one run")])
def test_evanno_says_why_it_is_undefined_and_delta_still_works(middle, noise, cause):
    found = choices({1: [-9, -9], 2: middle, 3: [-4, -5], 4: [-4, -4]}, noise=noise)
    assert found["evanno"].pick is None
    assert cause in found["evanno"].reason
    assert "K = 2" in found["evanno"].reason
    assert found["delta"].pick == 2


def test_a_gap_in_k_leaves_out_its_neighbours():
    found = choices({k: [-100 / k, -101 / k, -103 / k][: 2 + k % 2] for k in (1, 2, 3, 5, 6, 7)})
    assert list(found["delta"].values) == list(found["evanno"].values) == [2, 6]


def test_a_criterion_that_does_not_apply_gives_a_reason_and_no_pick():
    found = choices({})
    assert (
        set(found) == set(CRITERIA) == {"delta", "evanno", "cv", "aic", "bic", "tracy_widom", "eigen_gap", "held_out"}
    )
    assert all(choice.pick is None and choice.reason for choice in found.values())


def test_information_criteria_count_the_parameters():
    found = choices({1: [-900], 2: [-700]}, size=(10, 50, 480))
    assert found["aic"].values == {1: 1800 + 2 * 50, 2: 1400 + 2 * 110}
    assert found["bic"].values[2] == pytest.approx(1400 + 110 * math.log(480))


def test_tracy_widom_matches_eigensoft(outside):
    values = np.loadtxt(outside / "tracy-widom/twexample.eval")
    axes = Spectrum(values, np.empty(0), values.sum(), values @ values, len(values))
    choice = choices({1: [0]}, spectrum=axes)["tracy_widom"]
    assert [choice.values[k] for k in (2, 3, 4)] == pytest.approx([167.581, 89.212, -0.824], abs=0.002)
    assert choice.pick == 3


def test_the_eigen_gap_sees_a_single_population():
    picks = [choose_k(fit_admixture(simulate(scenario="one", seed=s), kmax=1)).picks["eigen_gap"] for s in range(10)]
    assert picks.count(1) >= 9


def test_copies_of_three_individuals_leave_the_eigenvalues_no_noise_to_go_by():
    selection = choose_k(fit_admixture(simulate(n_samples=3, n_snps=500).calls.repeat(20, axis=0)))
    for name in ("tracy_widom", "eigen_gap"):
        assert selection.picks[name] is None
        assert "duplicates" in selection.choices[name].reason


@pytest.mark.parametrize("shape", [(30, 400), (450, 5000), (500, 60)])
def test_the_spectrum_is_numpys(shape):
    calls = simulate(n_samples=shape[0], n_snps=shape[1]).calls
    calls = np.where(np.random.default_rng(0).random(shape) < 0.1, np.nan, calls)
    f = np.nanmean(calls, 0) / 2
    x = np.nan_to_num((calls - 2 * f) / np.sqrt(np.where(f % 1 == 0, 1, 2 * f * (1 - f))))
    values, vectors = np.linalg.eigh(x @ x.T)
    found = spectrum(as_genotypes(calls))
    np.testing.assert_allclose(found.values, values[::-1][: len(found.values)], rtol=1e-4)
    assert (found.total, found.total_squares) == pytest.approx((values.sum(), values @ values), rel=1e-5)
    assert abs(found.vectors[:, 0] @ vectors[:, -1]) == pytest.approx(1, abs=1e-4)
