"""Cross-validation on shares of the loci picks what it would pick on all of them."""

from dataclasses import replace

import pytest

from whichk.app.reports.methods import methods
from whichk.core import analyse, fit_admixture, simulate
from whichk.core.admixture import cv
from whichk.core.admixture.cv import cross_validate


def wide(**settings):
    return replace(simulate(**{"n_samples": 30, "n_snps": 12_000, "f_root": 0.2} | settings), truth=None)


def pick(fits):
    return min(fits.cv, key=fits.cv.get)


@pytest.mark.parametrize(("seed", "f_sub"), [(0, 0.02), (1, 0.1), (2, 0.3)])
def test_shares_give_the_pick_and_the_differences_of_all_loci(monkeypatch, seed, f_sub):
    fits = fit_admixture(wide(f_sub=f_sub, seed=seed), kmax=4, restarts=1)
    whole = cross_validate(fits)
    monkeypatch.setattr(cv, "LEAST_SUBSET", 0)
    shared = cross_validate(fits)
    assert (whole.cv_every, shared.cv_every, pick(shared)) == (1, 4, pick(whole))
    # Other calls are masked, which moves this difference by about 4 %.
    assert shared.cv[1] - shared.cv[3] == pytest.approx(whole.cv[1] - whole.cv[3], rel=0.15)


def test_a_pick_in_doubt_is_made_on_all_loci(monkeypatch):
    fits = fit_admixture(wide(), kmax=2, restarts=1)
    twins = replace(fits, by_k={**fits, 3: fits[2]}, resume_state=None)
    whole = cross_validate(twins)
    monkeypatch.setattr(cv, "LEAST_SUBSET", 0)
    asked, errors = [], cv._errors
    monkeypatch.setattr(cv, "_errors", lambda new, *given: asked.append(list(new)) or errors(new, *given))
    again = cross_validate(twins)
    assert asked == [[1, 2, 3], [2, 3]]
    assert (again.cv[2], again.cv[3], again.cv_folds[3]) == (whole.cv[2], whole.cv[3], whole.cv_folds[3])
    assert again.cv[1] - again.cv[2] == pytest.approx(whole.cv[1] - whole.cv[2], rel=0.15)


def test_going_on_keeps_the_shares_errors_and_the_methods_name_the_shares(monkeypatch):
    monkeypatch.setattr(cv, "LEAST_SUBSET", 0)
    data = wide(f_sub=0.3)
    first, whole = (analyse(data, kmax=kmax, restarts=1) for kmax in (3, 4))
    asked, errors = [], cv._errors
    monkeypatch.setattr(cv, "_errors", lambda new, *given: asked.extend(new) or errors(new, *given))
    later = analyse(data, kmax=4, restarts=1, earlier=first)
    assert asked == [4] and later.selection.choices["cv"] == whole.selection.choices["cv"]
    assert "one locus in 4," in methods(later)[0]
