"""What an analysis makes of the chains."""

from dataclasses import replace

import numpy as np
import pytest

from whichk.app.reports import run_words, sampling
from whichk.core import analyse, simulate


@pytest.fixture(scope="module")
def data():
    return simulate(markers="microsatellites", scenario="star", n_samples=150, n_snps=12, f_root=0.06, f_sub=0.06)


@pytest.fixture(scope="module")
def result(data):
    return analyse(data, kmax=3, burnin=1500, steps=500, replicates=4)


def hudson(data, groups):
    """The mean over pairs of groups, from complete diploid calls."""
    p = np.array([data.calls[groups == each].mean(0) / 2 for each in np.unique(groups)])
    error = p * (1 - p) / (2 * np.unique(groups, return_counts=True)[1][:, None] - 1)
    a, b = np.triu_indices(len(p), 1)
    return np.mean(((p[a] - p[b]) ** 2 - error[a] - error[b]).sum(1) / (p[a] + p[b] - 2 * p[a] * p[b]).sum(1))


def test_fst_between_clusters_is_that_of_their_populations(data, result):
    q = result.fits[3].q
    found = result.fst[3][np.triu_indices(3, 1)].mean()
    assert found == pytest.approx(hudson(data, q.argmax(1)), rel=0.02)
    assert found == pytest.approx(hudson(data, np.array(data.labels)), rel=0.15)


def test_modes_that_are_not_drawn_are_not_said_to_be_in_a_folder_that_fit_does_not_write(result):
    compared = result.sampling.comparison
    many = replace(compared, modes={**compared.modes, 3: compared.modes[3][:1] * 5})
    said = sampling.lay_out(replace(result.sampling, comparison=many)).runs.unshown
    assert "chains/" in said and "modes/" not in said


@pytest.mark.parametrize("count", [run_words.MOST_NAMED, run_words.MOST_NAMED + 1])
def test_every_unsettled_chain_is_named_or_pointed_to(result, count):
    names = tuple(f"K2_chain{number}" for number in range(1, count + 1))
    said = " ".join(run_words.convergence(replace(result.sampling.convergence, drifting=names, elsewhere=())))
    assert all(name in said for name in names) != (f"summary.json names all {count}" in said)
