"""Explore's landscape: its words and its map, held to the fits and to the settings."""

import re

import numpy as np
import pytest

from whichk.app.figures.map_plot import MapPlot
from whichk.app.figures.paper.site_map import map_on_paper
from whichk.app.pages.explore_landscape import habitat, habitat_svg
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.pages.explore_verdict import explanation, headline
from whichk.app.server.settings import ExploreSettings
from whichk.core.analysis.figure import FigureChoices

VERDICTS = {"break": "is a break.", "distance": "Distance explains", "unknown": "cannot tell", None: "none is tested"}


def question(**settings):
    return Question.of(ExploreSettings(scenario="landscape", restarts=1, **settings))


def over_the_ranges(seed):
    rng = np.random.default_rng(seed)
    n = 1500 if seed == 7 else int(rng.choice([15, 72, 150]))
    return {
        "barrier": float(rng.choice([1, 1, 1.5, 4, 30])),
        "neighbours": float(rng.choice([0.001, 0.01, 0.03, 0.03])),
        "sites": ("even", "patchy")[seed % 2],
        "n": n,
        "l": 100 if n > 150 else int(rng.choice([100, 600, 1200])),
        "ploidy": 2 if seed % 5 else 1,
        "kmax": 4,
        "seed": seed,
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"model": "structure", "n": 24, "l": 100, "kmax": 4}, *map(over_the_ranges, range(24))]
)
def test_every_sentence_and_pie_agrees_with_the_numbers(settings):
    asked = question(**settings)
    sample, xy = asked.sample, asked.sample.draw().coordinates.xy
    for final in (False, True):
        result = answer(asked, final)
        ancestry, title, text = result.ancestry, headline(result), explanation(result, "delta")
        pick, geography = ancestry.selection.delta_k.pick, ancestry.mapped.geography
        assert title.startswith("No barrier." if sample.barrier == 1 else f"A barrier of ×{sample.barrier:g}.")
        assert re.findall(r"K = (\d+)", title) == [str(pick)] * bool(pick)
        step = geography and geography.step(2)
        assert [each for each, words in VERDICTS.items() if words in text] == [step.verdict if step else None] * final
        later = re.search(r"There is a break at K = ([^.]*)", text)
        assert re.findall(r"\d+", later[1] if later else "") == [
            str(k) for k in (geography.breaks if geography else ()) if k > 2
        ]
        pies = ancestry.mapped.site_map
        for site, shares in zip(pies.sites, pies.mean_q[2], strict=True):
            assert shares == pytest.approx(ancestry.q[2][np.isclose(xy, site).all(1)].mean(0))
        assert ancestry.labels == tuple("East" if x > 3 else "West" for x in xy[:, 0])


def test_the_picture_names_the_fst_that_the_genotypes_have():
    sample = question(barrier=4, n=720, l=3000).sample
    said = re.search(r"([\d.]+) between neighbours, ([\d.]+) across", habitat_svg(habitat("even", 0), 4, 0.01))
    p = sample.draw().calls.reshape(6, 4, 30, -1).mean(2) / 2  # columns of sites × rows × SNPs

    def hudson(a, b):
        return ((a - b) ** 2 - (a * (1 - a) + b * (1 - b)) / 59).sum() / (a * (1 - b) + b * (1 - a)).sum()

    assert [hudson(p[1], p[2]), hudson(p[2], p[3])] == pytest.approx([float(said[1]), float(said[2])], rel=0.2)


def test_the_west_keeps_its_colour_as_the_barrier_rises():
    for barrier in (1, 1.3, 2, 5, 30):
        ancestry = answer(question(barrier=barrier, l=1000), False).ancestry
        assert ancestry.clusters[2][ancestry.q[2][:50].mean(0).argmax()] == 0


@pytest.mark.parametrize("barrier", [1, 4])
def test_the_printed_map_has_a_dashed_line_where_there_is_a_barrier(barrier):
    (plot := MapPlot(degrees=False)).show(answer(question(barrier=barrier, l=300), False).ancestry.mapped.site_map, 2)
    svg = map_on_paper(*plot.for_print().site_map, FigureChoices()).file("svg").decode()
    assert ("stroke-dasharray" in svg) == (barrier > 1)
    assert list(plot._barrier.data["x"]) == [3, 3] * (barrier > 1)


def test_settings_that_a_landscape_hides_do_not_change_it():
    assert question(markers="microsatellites", relatives=0.5, missing=0.5, linkage=0.5) == question()
