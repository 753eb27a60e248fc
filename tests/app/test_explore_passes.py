"""What Explore's quick and final passes wait for, show meanwhile and keep, and how far they agree."""

import re

import numpy as np
import pytest
from explore_samples import asked, drawn, real, words

from whichk.app.pages.explore_criteria import chips
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer, ready_answer
from whichk.app.pages.explore_verdict import headline
from whichk.app.server.settings import ExploreSettings
from whichk.core import ahead
from whichk.core.admixture.align import match
from whichk.core.choose import CRITERIA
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


def test_the_final_pass_only_adds_the_second_opinion():
    for settings in ({}, {"n": 15, "l": 1000, "f_root": 0.3}, {"f_root": 0.005}):
        quick, final = words(asked(False, **settings)), words(asked(**settings))
        assert final.startswith(quick) and final != quick


def test_a_close_pick_is_called_provisional_until_the_final_pass():
    assert re.search(r"ΔK picks K = [23] so far[:,] ", headline(asked(False, f_root=0.035)))
    assert "so far" not in headline(asked(f_root=0.035))
    assert not any(asked(False, f_root=f_root).ancestry.close for f_root in (0.025, 0.05))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [drawn(seed) for seed in range(24)]
    + [real(seed) | {"model": "admixture"} for seed in range(12)]
    + [{"f_root": f_root, "n": n, "l": 300_000 // n} for f_root in (0.002, 0.02, 0.05, 0.5) for n in (30, 150, 750)],
)
def test_the_quick_pass_agrees_with_the_final_pass(settings):
    quick, final = (asked(each, **settings).ancestry for each in (False, True))
    first, last = (np.diff(list(each.selection.loglik.values())) for each in (quick, final))
    assert abs(first - last).max() < 0.15 * last.max()
    for name in ("tracy_widom", "eigen_gap"):
        assert quick.selection.choices[name] == final.selection.choices[name]
    assert quick.selection.picks["bic"] == final.selection.picks["bic"]
    if (pick := quick.selection.delta_k.pick) and not quick.close:
        assert pick == final.selection.delta_k.pick
        real_ks = [k for k, gain in enumerate(last, start=2) if gain > 3 * last[-1]]
        if pick in real_ks:
            assert abs(quick.q[pick][:, match(quick.q[pick], final.q[pick])] - final.q[pick]).mean() < 0.02
        if pick in real_ks and final.true_k in real_ks:  # colours are handed down from the true K
            assert quick.clusters[pick] == final.clusters[pick]


def test_a_chip_waits_only_for_what_the_final_pass_brings():
    def shown(result, last_final):
        return dict(re.findall(r'data-action="(\w+)".*?<b>(.*?)</b>', chips(result, "cv", last_final)))

    selection = asked().ancestry.selection
    quick, final = shown(asked(False), selection), shown(asked(), None)
    assert final == {name: str(selection.picks[name] or "–") for name in CRITERIA}
    assert [quick[name] for name in ("cv", "held_out", "evanno", "delta")] == ["…", "…", "–", "2"]
