"""The plots that name groups, in a report that has no server."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from crowds import fitted, write_page
from driving import PLOT, download, place
from playwright.sync_api import expect

from whichk.app.figures.palette import colour

POPS = [f"Pop{i + 1}" for i in range(200)]
AWKWARD = ["Lake $$x^2$$", "<img src=x onerror=fail()></script>", "W" * 500, "湖北"]
BOXES = "texts => texts.map(text => [text.textContent, text.getBoundingClientRect().toJSON()])"


@pytest.fixture
def crowd(browse, tmp_path):
    def opening(names, **size):
        page = browse(write_page(tmp_path / "report.html", names), **size)
        expect(page.locator("#pca .plot-key li")).to_have_count(len(names))
        return at_rest(page)

    return opening


def at_rest(page):
    """Waits until every plot is drawn, and has kept its size for a dozen frames."""
    page.evaluate("""async () => {
      const views = [...Bokeh.index.query(view => view.model.toolbar)]
      for (let still = 0, frames = 0, before; still < 12; frames++) {
        if (frames > 1000) throw Error("The plots never come to rest")
        await new Promise(requestAnimationFrame)
        const now = String(views.map(view => view.frame.bbox))
        still = now === before && views.every(view => view.is_idle) ? still + 1 : 0
        before = now
      }
    }""")
    return page


def overlap(a, b):
    """A text's box has some empty room above and below the letters."""
    return all(
        min(a[end], b[end]) - max(a[start], b[start]) > 2 for start, end in (("left", "right"), ("top", "bottom"))
    )


@pytest.mark.parametrize("names", [AWKWARD, POPS[:27], POPS], ids=["awkward", "27", "200"])
def test_every_name_is_whole_and_clear_of_the_others_at_any_width(crowd, names):
    page = crowd(names)
    for width in (1440, 760, 380):
        page.set_viewport_size({"width": width, "height": 900})
        assert at_rest(page).evaluate("document.documentElement.scrollWidth") <= width
        for plot in ("bars", "pca", "residuals", "loadings"):
            card = page.locator(f"#{plot}")
            frame, drawn = card.bounding_box(), card.locator("svg text:not([fill=none])").evaluate_all(BOXES)
            listed = [text.split("] ", 1)[-1] for text in card.locator(".plot-key li").all_text_contents()]
            assert set(names) <= {*listed, *(text for text, _ in drawn)}, (plot, width)
            boxes = [box for text, box in drawn if text in names or text.startswith("[")]
            assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2)), (plot, width)
            floor = card.locator(".plot-footer").bounding_box()["y"]
            assert all(box["left"] >= frame["x"] and box["bottom"] <= floor + 1 for box in boxes), (plot, width)


def test_a_long_name_stays_text_in_its_tooltip_and_in_the_downloaded_plot(crowd):
    page = crowd(AWKWARD)
    for x, name in ((0.4, AWKWARD[1]), (0.6, AWKWARD[2])):
        page.mouse.move(*place(page, "Ancestry", x, 0.5))
        tooltip = page.locator(".bk-Tooltip", has_text=name)
        assert tooltip.bounding_box()["width"] < 400
    for plot in ("bars", "pca"):
        words = "".join(ElementTree.parse(download(page, f"[data-save={plot}]")).getroot().itertext())
        assert all(name in words for name in AWKWARD)


def column(page, title, kind, name):
    return page.evaluate(
        f"""([title, kind, name]) => {{
          const glyph = ({PLOT})(title).model.renderers.find(each => each.glyph.type === kind)
          return [...glyph.data_source.get_column(name)]
        }}""",
        [title, kind, name],
    )


def painted(page):
    """The colour of each point, as it is on the screen."""
    points = at_rest(page).locator("#pca .bk-Canvas path[fill-opacity^='0.8']")
    fills = points.evaluate_all("points => points.map(point => point.getAttribute('fill'))")
    return ["#{:02x}{:02x}{:02x}".format(*map(int, re.findall(r"\d+", fill)[:3])) for fill in fills]


def test_a_row_of_the_ladder_frames_and_colours_its_k(crowd):
    page, fits = crowd(POPS[:4]), fitted()[1]
    assert column(page, "Ancestry", "Rect", "y") == [1.5]
    for choose, k, y in (
        (lambda: page.click("text=two"), 2, 0.5),
        (lambda: page.press("tr[data-k='3']", "Enter"), 3, 1.5),
    ):
        choose()
        expect(page.locator("tr[aria-selected=true]")).to_have_attribute("data-k", str(k))
        expect(page.locator("[data-for-k]:visible")).to_have_attribute("data-for-k", str(k))
        expect(page.locator("select[name=colour]")).to_have_value(f"main cluster at K = {k}")
        assert column(at_rest(page), "Ancestry", "Rect", "y") == [y]
        mains = [colour(fits[k].clusters[main]) for main in fits[k].q.argmax(1)]
        assert painted(page) == mains
    page.select_option("select[name=colour]", "group")
    assert set(painted(page)) == set(map(colour, range(4)))
    page.click("text=three")
    expect(page.locator("select[name=colour]")).to_have_value("main cluster at K = 3")


def test_any_pair_of_components_can_be_shown(crowd):
    page, vectors = crowd(POPS[:4]), fitted()[1].spectrum.vectors
    for axis, name, pair in (("y", "PC4", (0, 3)), ("x", "PC4", (3, 0))):
        page.select_option(f"select[name={axis}]", name)
        shown = [column(at_rest(page), "Principal", "Scatter", each) for each in "xy"]
        np.testing.assert_allclose(np.transpose(shown), vectors[:, pair], atol=1e-6)
    assert page.evaluate(f"({PLOT})('Principal').model.below[0].axis_label").startswith("PC4 (")


def test_a_plot_that_was_hidden_has_its_names_once_its_k_is_chosen(browse, tmp_path):
    page = browse(write_page(tmp_path / "report.html", POPS[:27], hidden="residuals"))
    expect(page.locator("#pca .plot-key li")).to_have_count(27)
    page.click("text=two")
    expect(page.locator("#residuals svg text", has_text="Pop27").first).to_be_visible()
