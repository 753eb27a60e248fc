"""The link "Simulate data like mine", from simulations whose settings it should give back."""

import pytest

from whichk.app.pages.explore_question import Question
from whichk.app.pages.likeness import likeness
from whichk.app.server.link import parse_link
from whichk.app.server.settings import ExploreSettings
from whichk.core import simulate
from whichk.core.analysis.run import analyse


def linked(options=None, **truth):
    found, settings = likeness(analyse(simulate(**truth), kmax=4, **options or {"cv": 0})), ExploreSettings()
    assert settings.load(parse_link(found.link)) == []
    return Question.of(settings), found.description


def test_a_clean_sample_brings_no_flaws():
    question, said = linked()
    assert question.sample.is_papers_scenario and question.model == "admixture"
    assert said.endswith("N = 150, L = 2,000, in three equal groups")


def test_sizes_and_flaws_carry_over():
    question, said = linked(sizes=(3, 1, 2), relatives=0.2, missing=0.25, f_sub=0.1, f_root=0.15)
    sample = question.sample
    first, *sisters = sample.tree().sizes(sample.n_samples)
    assert (first, sorted(sisters)) == (75, [25, 50])
    assert (sample.linkage, sample.relatives, sample.missing) == pytest.approx((0, 0.2, 0.25), abs=0.03)
    assert (sample.f_root, sample.f_sub) == pytest.approx((0.15, 0.1), rel=0.3)
    assert f"with {sample.relatives * 100:.0f} % relatives and {sample.missing * 100:.0f} % of the calls" in said


def test_linked_regions_become_linkage():
    question, said = linked(linkage=0.8, f_sub=0.1)
    assert question.sample.flaws == ("linkage",) and "linked region" in said


def test_microsatellites_carry_over():
    question, said = linked({"model": "admixture", "cv": 0}, markers="microsatellites", n_snps=220, n_samples=90)
    sample = question.sample
    assert (sample.markers, sample.n_snps, question.model) == ("microsatellites", 200, "admixture")
    assert (sample.f_root, sample.f_sub) == pytest.approx((0.08, 0.05), rel=0.3)
    assert "200 microsatellites" in said and said.endswith("(the nearest that the sliders reach)")


def test_structures_model_carries_over():
    question, _ = linked({"burnin": 1000, "steps": 200}, markers="microsatellites", f_sub=0.15, n_samples=90)
    assert (question.model, question.sample.n_snps) == ("structure", 20)
    assert question.sample.f_sub == pytest.approx(0.15, rel=0.3)
