"""What a penalty does to a tree: the climb must not be what loses it, though the model may."""

from dataclasses import replace

import numpy as np
import pytest

from whichk.core.drift import describe_fit, fit_drift, prepare_drift
from whichk.core.drift.ascent import begin, ready_for_penalty
from whichk.core.gaussian import simulate_gaussian


@pytest.mark.parametrize("penalty", [0.5, 10, 100, (0, 10), (1, 10, 0)])
@pytest.mark.parametrize(
    ("name", "finding"), [("pair", "C is a 50:50 mixture"), ("tree", "The loadings form the tree ((A, B), (C, D))")]
)
def test_a_penalty_keeps_the_tree_starts_answer(published, name, finding, penalty):
    data = published(name)
    assert describe_fit(fit_drift(data, penalty=penalty), data.labels)[0].startswith(finding)


def test_the_open_directions_make_the_factors_orthogonal_and_leave_the_fitted_values(published):
    data = published("admixed_tree")
    before = begin(data, data.true_loadings.T)
    after = ready_for_penalty(before)
    correlations = [abs(np.triu(np.corrcoef(each.factors()), 1)).max() for each in (before, after)]
    assert correlations[0] > 0.8 and correlations[1] < 0.1
    assert abs(data.true_loadings @ (after.factors() - before.factors())).max() < 0.01


def climbed_without_them(data, penalty):
    # A start that claims to be penalised already is taken as it is.
    return fit_drift(data, start=replace(fit_drift(data), penalties=(1.0,)), penalty=penalty)


def test_on_the_pair_the_tree_scores_higher_than_where_dependent_factors_lead(published):
    data = published("pair")
    lost = climbed_without_them(data, 1)
    assert "do not form a tree" in " ".join(describe_fit(lost, data.labels))
    assert fit_drift(data, penalty=1).elbo > lost.elbo + 2000


def test_on_four_populations_the_penalised_model_prefers_no_tree(published):
    data = published("tree")
    lost = climbed_without_them(data, 1)
    assert "do not form a tree" in " ".join(describe_fit(lost, data.labels))
    assert lost.elbo > max(fit_drift(data, start=start, penalty=1).elbo for start in ("tree", "truth")) + 100_000


@pytest.mark.parametrize(("group_size", "n_features"), [(1, 1), (1, 3), (1, 500), (40, 2), (40, 5)])
def test_data_with_few_directions_take_a_penalty(group_size, n_features):
    data = prepare_drift(simulate_gaussian("admixed_tree", group_size=group_size, n_features=n_features))
    for start in ("tree", "greedy", "truth"):
        assert np.isfinite(fit_drift(data, start=start, penalty=(0, 1), max_iter=20).loadings).all()
