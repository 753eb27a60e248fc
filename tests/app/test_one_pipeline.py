"""Explore, a sweep and `analyse` go through the same stages, so they agree on the same sample."""

import numpy as np
import pytest

from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.server.settings import ExploreSettings
from whichk.core import simulate
from whichk.core.analysis import Options, analyse
from whichk.core.analysis.fitting import incremental_fit_for
from whichk.core.analysis.judging import judge
from whichk.core.analysis.plan import make_plan
from whichk.core.answer.count import examine
from whichk.core.data.eigen import leading
from whichk.core.data.spectrum import spectrum
from whichk.core.sweep import Setting, fit_setting

FAMILIES = {"f_root": 0.005, "f_sub": 0.02, "relatives": 0.6, "seed": 3}


@pytest.fixture(scope="module")
def analysis():
    return analyse(simulate(n_samples=90, n_snps=900, **FAMILIES), kmax=5, seed=3, as_is=True)


@pytest.fixture
def decomposed(monkeypatch):
    """The number of individuals in each spectrum that is computed."""
    sizes = []
    monkeypatch.setattr("whichk.core.data.spectrum.leading", lambda x, n: sizes.append(len(x)) or leading(x, n))
    return sizes


@pytest.mark.parametrize("model", [{}, {"model": "structure", "burnin": 10, "steps": 20, "replicates": 2}])
@pytest.mark.parametrize("as_is", [True, False])
def test_an_analysis_computes_the_spectrum_of_the_data_once_and_that_of_its_part_once(decomposed, as_is, model):
    result = analyse(simulate(n_samples=90, n_snps=900, **FAMILIES), kmax=3, as_is=as_is, **model)
    assert decomposed == ([90] if as_is else [90, 90 - len(result.checks.set_aside)])


def test_explores_two_passes_share_one_spectrum(decomposed):
    question = Question.of(ExploreSettings(n=63, l=700, kmax=4, seed=41))
    assert answer(question, False).ancestry is not answer(question, True).ancestry and decomposed == [63]


def test_explores_final_pass_is_the_analysis_of_the_sample_as_it_is(analysis):
    explored = answer(Question.of(ExploreSettings(n=90, l=900, kmax=5, **FAMILIES)), True).ancestry
    assert explored.selection == analysis.selection
    assert explored.supported.ladder == analysis.answer.ladder
    assert all(np.array_equal(explored.q[k], fit.q) for k, fit in analysis.fits.items())
    families = [step for step in analysis.answer.ladder if step.verdict == "family" and step.k in explored.rows]
    assert families and all(explored.rows[step.k].clusters[step.sides[0].column].kind == "family" for step in families)


def test_a_sweeps_row_has_the_picks_of_that_analysis(analysis):
    assert fit_setting(Setting(n_samples=90, n_snps=900, **FAMILIES), 5, 3, 5).picks == analysis.selection.picks


def test_judging_more_ks_leaves_the_earlier_judgement_as_it_was():
    data = simulate(n_samples=45, n_snps=300)
    examination = examine(data)
    plan = make_plan(data, examination, Options(kmax=3))
    two, three = map(incremental_fit_for(plan, spectrum(plan.part)).up_to, (2, 3))
    earlier = judge(plan, examination, two)
    later = judge(plan, examination, three, earlier)
    assert list(earlier.fits) == list(earlier.fst) == [1, 2]
    assert later.answer == judge(plan, examination, three).answer
