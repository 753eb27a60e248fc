"""What Explore's quick and final passes wait for, show meanwhile, and keep."""

import pytest

from whichk.app.pages.explore_criteria import chips
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer, ready_answer
from whichk.app.pages.explore_verdict import headline
from whichk.app.server.settings import ExploreSettings
from whichk.core import ahead
from whichk.core.runtime import kernel_cache


def test_only_the_final_pass_waits_for_the_drift_kernel(monkeypatch):
    looks = iter([True, True, True, False])
    monkeypatch.setitem(kernel_cache.coming, ahead.DRIFT, lambda: next(looks, False))
    question = Question.of(ExploreSettings(n=30, l=200, seed=77))
    assert answer(question, final=False).drift is None
    assert answer(question, final=True).drift.loadings.shape[0] == 30
    assert list(looks) == []


@pytest.mark.slow
def test_chains_are_shown_as_they_come_and_only_their_end_is_kept():
    question, seen = Question.of(ExploreSettings(markers="microsatellites", model="structure", n=30, seed=77)), []
    final = answer(question, True, seen.append)
    assert seen and not any(each.final for each in seen)
    assert all(headline(each).endswith("so far.") and len(each.ancestry.chains) == 5 for each in seen)
    assert seen[0].ancestry.chains != final.ancestry.chains
    assert ready_answer(question).ancestry is final.ancestry
    assert "Unnormalised Δ(K) <b>" in chips(final, "evanno", None)
    assert final.ancestry.selection.delta_k.pick == final.ancestry.selection.picks["evanno"] is not None


def test_chains_get_shorter_with_the_size_until_they_are_refused():
    sizes = (100, 200, 2000, 4000, 5000)
    lengths = [Question.of(ExploreSettings(model="structure", l=size)).chain_length for size in sizes]
    assert lengths == [(5000, 5000), (2500, 2500), (600, 400), (600, 400), None]
    too_large = Question.of(ExploreSettings(model="structure", n=15, l=50_000, kmax=4, restarts=1))
    assert not answer(too_large, final=True).ancestry.selection.sampled
