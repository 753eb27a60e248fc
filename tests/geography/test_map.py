"""The map's frame, pies, outlines and scale bar, and the plot of distances."""

import numpy as np
import pytest
from matplotlib.path import Path

from whichk.app.figures.map_plot import MapPlot
from whichk.app.figures.palette import colour
from whichk.app.figures.paper.site_map import map_on_paper
from whichk.app.figures.site_map import MOST_PIES, degrees_text, site_map
from whichk.core.analysis.figure import FigureChoices
from whichk.core.data.coordinates import Coordinates

RANDOM = np.random.default_rng(0)
SAMPLES = {
    "valley": RANDOM.normal((7.9, 46.6), 0.01, (30, 2)),
    "world": RANDOM.uniform((-180, -55), (180, 75), (500, 2)),
    "date line": (RANDOM.normal((180, -17), 2, (40, 2)) + 180) % 360 - 180,
    "crowd and outlier": np.vstack([RANDOM.normal((10, 50), 0.001, (300, 2)), [(-60, -5)]]),
    "pole": RANDOM.uniform((-180, 80), (180, 90), (40, 2)),
    "one site": np.array([[2.35, 48.85]]),
}


def mapped(xy, degrees=True):
    q = np.random.default_rng(1).dirichlet([1, 1, 1], len(xy))
    return site_map(Coordinates(xy, degrees), {3: (q, (2, 0, 1))}, [f"i{row}" for row in range(len(xy))]), q


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_pies_lie_in_the_frame_and_never_touch(name):
    xy = SAMPLES[name]
    chart, _ = mapped(np.repeat(xy, np.arange(len(xy)) % 5 + 1, axis=0))
    flat = chart.centres * (chart.x_scale, 1)
    gaps = np.linalg.norm(flat[:, None] - flat, axis=2) - chart.radii - chart.radii[:, None]
    assert (gaps[np.triu_indices(len(flat), 1)] > 0).all()
    assert ((chart.centres > chart.box[::2]) & (chart.centres < chart.box[1::2])).all()
    assert len(chart.sizes) == len(xy) and not chart.pooled


def test_a_map_across_the_date_line_is_narrow_and_has_fiji_on_both_sides():
    chart, _ = mapped(SAMPLES["date line"])
    assert chart.box[1] - chart.box[0] < 25
    for place, is_land in (((178, -17.8), True), ((180.05, -16.85), True), ((176, -17), False)):
        assert any(Path(each).contains_point(place) for each in chart.outlines.land) == is_land
    assert [degrees_text(value, "EW") for value in (175, 180, 185.5)] == ["175° E", "180°", "174.5° W"]


def test_a_valley_far_from_any_coast_is_on_land():
    chart, _ = mapped(SAMPLES["valley"])
    assert any(Path(each).contains_point((7.9, 46.6)) for each in chart.outlines.land)


@pytest.mark.parametrize("name", ["valley", "date line"])
def test_the_scale_bar_is_as_long_as_it_says(name):
    chart, _ = mapped(SAMPLES[name])
    middle = np.mean(chart.box[2:])
    ends = Coordinates(np.array([[chart.scale.left, middle], [chart.scale.right, middle]]))
    number, unit = chart.scale.text.split()[:2]
    said = float(number.replace(",", "")) / (1000 if unit == "m" else 1)
    assert ends.separation(np.array([0]), np.array([1]))[0][0] == pytest.approx(said, rel=0.01)


def test_wedges_are_each_sites_mean_ancestry_in_the_colours_of_the_bars():
    chart, q = mapped(np.array([[0.0, 0], [5, 5], [0, 0], [np.nan, np.nan]]), degrees=False)
    (plot := MapPlot(degrees=False)).show(chart, 3)
    drawn = plot._wedges.data
    assert (drawn["end"] - drawn["start"]) / (2 * np.pi) == pytest.approx([*q[[0, 2]].mean(0), *q[1]], abs=1e-5)
    assert drawn["colours"] == [colour(2), colour(0), colour(1)] * 2
    assert chart.names == ["i0, i2", "i1"] and not chart.outlines.land


def test_thousands_of_places_share_pies():
    chart, _ = mapped(RANDOM.uniform(0, 10, (3000, 2)))
    assert chart.pooled and MOST_PIES / 2 < len(chart.sizes) <= MOST_PIES and chart.sizes.sum() == 3000


def test_a_printed_map_keeps_its_proportions_and_takes_the_users_names_and_colours():
    chart, _ = mapped(SAMPLES["valley"])
    paper = map_on_paper(chart, 3, FigureChoices(), {0: "#123456"}, {1: "$x$ <b>"})
    (x, y), (east, north) = paper.axes[0].transData.transform([(7.9, 46.6), (7.91, 46.61)])
    assert (east - x) / (north - y) == pytest.approx(np.cos(np.radians(46.6)), rel=0.01)
    assert "#123456" in (svg := paper.file("svg").decode()) and "$x$ &lt;b&gt;" in svg
