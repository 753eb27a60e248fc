import re
from urllib.parse import urlsplit

import pytest
from driving import PLOT, press, settled, type_in, verdict_says
from playwright.sync_api import expect


def column(page, title, name):
    script = f"([title, name]) => ({PLOT})(title).model.renderers.flatMap(r => [...r.data_source.data[name] ?? []])"
    return page.evaluate(script, [title, name])


def test_lessons_set_the_page_and_a_copied_link_restores_it_all(visit, browse):
    page = visit("lesson=boundary")
    verdict_says(page, "ΔK picks K = 3")
    expect(page.locator("#scenario")).to_be_hidden()
    page.click("summary:has-text('Why')")
    page.click(".lesson a:has-text('= 0.2')")
    verdict_says(page, "ΔK picks K = 2")
    press(page, "Next ›")
    expect(page.locator(".lesson h1")).to_have_text("More data does not cure it")
    expect(page.locator("#f_root")).to_have_value("0.08")
    press(page, "New sample")
    expect(page).to_have_url(re.compile("seed=1"))
    page.context.grant_permissions(["clipboard-read"])
    press(page, "Copy link")
    other = settled(browse(page.evaluate("navigator.clipboard.readText()")))
    expect(other.locator(".lesson h1")).to_have_text("More data does not cure it")
    expect(other.locator("#seed")).to_have_value("1")
    press(other, "‹ Back")
    expect(other.locator("#f_root")).to_have_value("0.01")
    press(other, "Lessons")
    expect(other.locator("#scenario")).to_be_visible()


def test_play_leaves_a_trace_that_crosses_near_three_quarters(visit):
    page = settled(visit())
    press(page, "Play")
    page.wait_for_selector("button:text-is('Clear')")
    (crossing,) = set(column(page, "Δ(2) and Δ(3)", "text"))
    assert 0.55 < float(crossing.split()[-1]) < 0.8
    verdict_says(settled(page), "ΔK picks K = 2")
    press(page, "Clear")
    expect(page.locator("[data-slot=map]")).to_be_visible()


def test_pin_keeps_a_result_beside_the_next(visit):
    page = settled(visit())
    press(page, "Pin")
    page.wait_for_selector("button:text-is('Unpin')")
    pinned = set(column(page, "Gain per", "y"))
    type_in(page, "f_root", 0.005)
    verdict_says(page, "ΔK picks K = 3")
    now = set(column(page, "Gain per", "y"))
    assert len({y for y in pinned & now if round(y) != 1623}) == 4  # the gains, without the noise floor
    assert now - pinned


@pytest.mark.parametrize("name", ["explore", "phase&ratios=5", "drift", "data"])
@pytest.mark.parametrize(("width", "height", "view"), [(390, 844, "theme=dark"), (1280, 720, "present=1")])
def test_nothing_scrolls_sideways(visit, name, width, height, view):
    page = visit(f"page={name}&{view}", width=width, height=height)
    page.wait_for_selector(".drop" if name == "data" else ".status.final", state="attached")
    overflowing = (
        "[...document.querySelectorAll('html, main, aside')].filter(e => e.scrollWidth > e.clientWidth + 1).length"
    )
    assert page.evaluate(overflowing) == 0


def test_the_theme_and_the_large_type_reach_the_plots(visit):
    page = settled(visit())
    press(page, "Dark")
    press(page, "Present")
    page.wait_for_function(f"({PLOT})('Gain per').model.title.text_font_size == '17px'")
    assert page.evaluate(f"({PLOT})('Gain per').model.background_fill_color") == "#1b2029"
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 29)")


def test_a_dropped_connection_comes_back_to_the_same_settings(serve, browse):
    with serve() as (url, _):
        page = settled(browse(url))
        type_in(page, "f_root", 0.005)
        expect(page).to_have_url(re.compile("f_root=0.005"))
    expect(page.locator("#notices")).to_contain_text("connection to whichk was lost")
    with serve(port=urlsplit(url).port):
        expect(page.locator("#notices")).to_be_empty()
        verdict_says(settled(page), "ΔK picks K = 3")
        page.close()
