import subprocess
import sys

import numpy as np
import pytest

from whichk.app.figures.names import LINE, place_names, tag, text_width


def test_names_are_level_then_turned_then_left_to_the_legend():
    names, edges = [f"Pop{i + 1}" for i in range(27)], range(28)
    wide, narrow, tiny = (place_names(names, edges, length) for length in (120, 40, 15))
    assert (wide.texts, wide.turned, wide.in_legend) == (names, False, [])
    assert (narrow.texts, narrow.turned, narrow.in_legend) == (names, True, [])
    assert tiny.in_legend and sorted(tiny.groups + tiny.in_legend) == list(range(27))


def test_a_very_long_name_goes_to_the_legend_and_leaves_the_others_level():
    found = place_names(["Lake", "W" * 500, "two\nlines"], range(4), 60)
    assert (found.texts, found.turned, found.in_legend) == (["Lake", "[2]", "two lines"], False, [1])


def test_no_walls_hide_the_data_of_many_small_groups():
    names = [str(g) for g in range(200)]
    assert place_names(names, range(201), 30).walls == []
    assert place_names(names[:3], [0, 1, 2, 200], 30).walls == [pytest.approx(0.01)]


@pytest.mark.parametrize("seed", range(40))
def test_no_name_is_cut_lost_or_overprinted_at_any_length(seed):
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 2, 4, 27, 200])
    names = ["".join(rng.choice(list("Wil0é湖"), rng.choice([1, 3, 8, 60]))) for _ in range(count)]
    edges = np.cumsum([0, *rng.choice([1, 2, 50], count)])
    for length in (4, 11, 30, 90, 250):
        found = place_names(names, edges, length)
        shown = dict(zip(found.groups, found.texts, strict=True))
        assert all(text in (names[g], tag(g)) for g, text in shown.items())
        assert all(shown.get(g) == name or g in found.in_legend for g, name in enumerate(names))
        halves = np.array([LINE if found.turned else text_width(text) for text in found.texts]) / 2
        at = np.array(found.at) * length
        assert (np.diff([0, *np.column_stack([at - halves, at + halves]).ravel(), length]) > -1e-9).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "import sys, whichk.app.figures.content, whichk.app.figures.names; assert 'bokeh' not in sys.modules",
        "from bokeh.settings import settings as s; before = s.perform_document_validation(); "
        "import whichk.app.reports.sweep, whichk.app.pages.shell; assert before and s.perform_document_validation()",
    ],
)
def test_what_to_draw_needs_no_bokeh_and_importing_the_rest_leaves_it_as_it_was(code):
    subprocess.run([sys.executable, "-c", code], check=True)
