"""An analysis as it grows, and what is left of one that is stopped."""

import pickle
import re
from itertools import pairwise

import numpy as np
import pytest

from whichk.app.reports import analysis as layout
from whichk.app.reports import answer_words, diagnosis_words, results, terminal
from whichk.core import InputError, Interrupted, analyse, load, project, read_genotypes, simulate
from whichk.core.admixture.search import Search
from whichk.core.analysis.summary import summarise
from whichk.core.io import write_plink

SIZE = {"n_samples": 60, "n_snps": 1500, "f_root": 0.2, "f_sub": 0.1}
CASES = {
    "clean": (SIZE, {"bootstrap": 20}),
    "one population": (SIZE | {"scenario": "one"}, {"cv": 0}),
    "Kmax below the answer": (SIZE, {"kmax": 2}),
    "relatives": (SIZE | {"relatives": 0.3, "f_sub": 0.02}, {"cv": 0}),
    "relatives as they are": (SIZE | {"relatives": 0.3, "f_sub": 0.02}, {"cv": 0, "as_is": True}),
    "too few": ({"n_samples": 5, "n_snps": 200}, {}),
    "sampled": (SIZE | {"n_snps": 100}, {"model": "structure", "replicates": 2, "burnin": 20, "steps": 20, "kmax": 4}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_what_is_told_on_the_way_is_final_and_the_result_is_the_same_unwatched(case, monkeypatch):
    settings, options = CASES[case]
    seen = []
    result = analyse(simulate(**settings), follow=seen.append, **options)
    monkeypatch.undo()
    unwatched = analyse(simulate(**settings), threads=1, **options)
    assert summarise(result) == summarise(unwatched) and result.finished
    assert all(np.array_equal(fit.q, unwatched.fits[k].q) for k, fit in result.fits.items())

    assert not seen[0].fits and seen[0].checks is result.checks and not any(each.finished for each in seen)
    for each in seen:
        assert (each.answer.k, each.answer.ladder) == (
            result.answer.k,
            result.answer.ladder[: max(len(each.fits) - 1, 0)],
        )
        assert all(fit is result.fits[k] for k, fit in each.fits.items())
        assert all(pick in (None, result.selection.picks[name]) for name, pick in each.selection.picks.items())
        html = layout.so_far(each).html
        assert not re.search("stopped|Raise Kmax", html)
        assert len(each.fits) == result.kmax or not re.search("ΔK picks|gives no pick|>ΔK<", html)
        assert html.count("<tr data-k") == result.kmax
    for earlier, later in pairwise([*map(terminal.so_far, seen), terminal.lines(result)]):
        assert later[: len(earlier)] == earlier
    printed = " ".join(terminal.lines(result))
    assert all(
        printed.count(said) == 1 for said in [*answer_words.headline(result), *diagnosis_words.attention(result)]
    )


@pytest.mark.parametrize(("relatives", "trimmed"), [(0.1, False), (0.3, True)])
def test_choosing_whom_to_set_aside_fits_no_k_twice(relatives, trimmed, monkeypatch):
    searched, above = [], Search.above

    def counted(search, below, *more, **named):
        searched.append((search.packed.n_samples, below.q.shape[1] + 1))
        return above(search, below, *more, **named)

    monkeypatch.setattr(Search, "above", counted)
    result = analyse(simulate(**SIZE | {"relatives": relatives, "f_sub": 0.02 if trimmed else 0.1}), cv=0)
    assert result.checks.set_aside and bool(result.answer.set_aside) == trimmed
    assert len(searched) == len(set(searched)) >= 4


def stopped_at(data, k, **options):
    def follow(so_far):
        if len(so_far.fits) == k:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        analyse(data, follow=follow, **options)
    return stop.value


@pytest.mark.parametrize("k", [2, 4, 5])
def test_a_stopped_analysis_is_stored_reopened_and_placed_on_and_says_where_it_stopped(k, tmp_path):
    data = read_genotypes(write_plink(simulate(**SIZE), tmp_path / "data")[0])
    stop = stopped_at(data, k)
    assert isinstance(stop, Interrupted) and max(pickle.loads(pickle.dumps(stop)).analysis.fits) == k
    results.save_with_report(stop.analysis, tmp_path)
    again = load(tmp_path)
    assert (list(again.fits), again.finished, again.kmax) == ([*range(1, k + 1)], False, 5)
    assert summarise(again)["unfinished"] == {"k": k, "kmax": 5}
    said = " ".join(results.describe(again))
    assert said.startswith(f"This result is unfinished: its fits end at K = {k} of Kmax = 5. It lacks the other")
    assert "The data support K = 3." in said and not re.search("ΔK picks|Raise Kmax|which is Kmax", said)
    assert "needs diploid" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert np.allclose(project(again, data).fits[k].q, again.fits[k].q, atol=0.01)


def test_every_stage_can_be_described_and_none_is_called_stopped():
    said = []
    analyse(simulate(**SIZE), follow=lambda so_far: said.append(" ".join(results.describe(so_far))))
    assert "it has no fits" in said[0] and "its fits end at K = 2 of Kmax = 5" in said[1]
    assert all("The data support K = 3." in each and "stopped" not in each for each in said)


def test_before_any_k_has_ended_there_is_nothing_to_keep(tmp_path):
    assert not isinstance(stopped_at(simulate(**SIZE), 0), Interrupted)
    seen = []
    analyse(simulate(**SIZE), kmax=1, cv=0, follow=seen.append)
    with pytest.raises(InputError, match="No K of this analysis has been fitted"):
        seen[0].save(tmp_path / "out")
    assert not (tmp_path / "out").exists()
