import re

import pytest
from driving import PLOT, place, settled, type_in, verdict_says
from playwright.sync_api import expect

from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.server.settings import ExploreSettings
from whichk.core.choose import CRITERIA


def test_panel_serve_on_a_first_start_says_that_it_compiles_and_then_flips(serve, browse, tmp_path):
    with serve("panel", "app", "--address", "127.0.0.1", env={"NUMBA_CACHE_DIR": str(tmp_path)}) as (url, _):
        page = browse(f"{url}?f_root=0.2")
        expect(page.locator(".status")).to_contain_text("Compiling the kernels")
        verdict_says(page, "ΔK picks K = 2")
        type_in(page, "f_root", 0.005)
        verdict_says(page, "ΔK picks K = 3")


def test_a_first_start_shows_its_verdict_and_then_the_drift_fit(serve, browse, tmp_path):
    with serve(env={"NUMBA_CACHE_DIR": str(tmp_path)}) as (url, _):
        page = browse(f"{url}?f_root=0.2")
        expect(page.locator(".status")).to_contain_text("Compiling the kernels")
        verdict_says(page, "ΔK picks K = 2")
        settled(page)
        page.wait_for_function(f"({PLOT})('Factor covariance').model.renderers[0].data_source.get_length() > 1")


@pytest.mark.parametrize(("query", "width", "height"), [("", 1440, 900), ("present=1", 1280, 720)])
def test_all_chips_and_plots_are_on_one_screen(visit, query, width, height):
    page = settled(visit(query, width=width, height=height))
    for name in ("gain", "curve", "map", "bars", "loadings", "covariance"):
        plot = page.locator(f"[data-slot={name}] canvas").first
        expect(plot).to_be_in_viewport(ratio=1)
        assert plot.bounding_box()["height"] > height / 6
    tops = [chip.bounding_box()["y"] for chip in page.locator(".chip").all()]
    assert tops == [tops[0]] * len(CRITERIA)


def test_a_finger_scrolls_past_a_slider_and_can_still_tap_or_drag_it(visit):
    page = settled(visit(width=390, height=844, has_touch=True, is_mobile=True))
    screen = page.context.new_cdp_session(page)

    def touch(share, right=0, up=0):
        page.locator(".sidebar").evaluate("tray => tray.scrollTop = 0")
        box = page.get_by_role("slider", name="F_sub").bounding_box()
        x, y = box["x"] + share * box["width"], box["y"] + box["height"] / 2
        for i in range(11 if right or up else 1):
            points = [{"x": x + right * i / 10, "y": y - up * i / 10}]
            screen.send("Input.dispatchTouchEvent", {"type": "touchMove" if i else "touchStart", "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch(0.5)
    expect(page).to_have_url(re.compile(r"f_sub=0\.02\d*$"))
    touch(0.5, right=150)
    expect(page).to_have_url(re.compile(r"f_sub=0\.[23]\d*$"))
    dragged = page.input_value("#f_sub")
    touch(0.1, right=6, up=80)
    page.wait_for_function("document.querySelector('.sidebar').scrollTop > 0")
    assert page.input_value("#f_sub") == dragged


def test_a_drag_ends_on_the_last_settings_and_adds_no_history(visit):
    page = settled(visit())
    history = page.evaluate("history.length")
    box = page.get_by_role("slider", name="F_root").bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.74 * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] - 5, y, steps=60)
    page.mouse.up()
    expect(page.locator(".lead")).to_contain_text("= 0.002 is below")
    expect(settled(page).locator("#f_root")).to_have_value("0.0001")
    expect(page).to_have_url(re.compile(r"\?f_root=0.0001$"))
    assert page.evaluate("history.length") == history


def test_back_returns_to_a_setting_made_just_before_leaving(visit):
    page = settled(visit("page=drift"))
    page.click("nav >> text=Explore")
    expect(page).to_have_url(re.compile("/app$"))
    expect(page.locator(".verdict")).to_contain_text("ΔK picks")
    page.locator("#ploidy").evaluate(
        """(select, tab) => {
          select.value = "1"
          select.dispatchEvent(new Event("input", {bubbles: true}))
          tab.click()
        }""",
        page.locator("nav >> text=Drift").element_handle(),
    )
    expect(page).to_have_url(re.compile("page=drift"))
    page.go_back()
    expect(page).to_have_url(re.compile(r"/app\?ploidy=1$"))
    expect(page.locator("#ploidy")).to_have_value("1")


def test_hurried_backs_and_forwards_leave_the_history_whole(visit):
    page, addresses = settled(visit()), "navigation.entries().map(entry => new URL(entry.url).search)"
    for title, name in (("Drift", "drift"), ("Your data", "data")):
        page.click(f"nav >> text={title}")
        expect(page).to_have_url(re.compile(f"page={name}"))
    page.evaluate(
        """async () => {
          for (const step of [-1, -1, 1, -1, 1, 1, -1]) {
            await new Promise(done => { addEventListener("popstate", done, {once: true}); history.go(step) })
          }
        }"""
    )
    page.wait_for_timeout(1500)
    expect(page.locator("nav [aria-current]")).to_have_text("Drift")
    assert page.evaluate(addresses) == ["", "?page=drift", "?page=data"]
    assert page.url.endswith("?page=drift")


def test_sliders_work_by_keyboard(visit):
    page = settled(visit())
    for _ in range(3):
        page.get_by_role("slider", name="Kmax").press("ArrowRight")
    expect(page).to_have_url(re.compile("kmax=8"))


def test_slow_work_shows_progress_and_stale_results_and_gives_way(visit):
    page = settled(visit())
    for name, value in (("kmax", 10), ("n", 1500), ("l", 50_000)):
        type_in(page, name, value)
    expect(page.locator(".status progress")).to_be_visible()
    expect(page.locator(".verdict.stale")).to_be_visible()
    expect(page.locator(".bars .plot")).to_have_css("opacity", "0.35")
    for name, value in (("n", 30), ("l", 500)):
        type_in(page, name, value)
    expect(settled(page).locator(".verdict")).not_to_have_class(re.compile("stale"))


def test_clicking_the_phase_map_moves_the_sliders(visit):
    page = settled(visit())
    page.mouse.click(*place(page, "Phase map", 0.1, 0.01))
    verdict_says(page, "ΔK picks K = 3")
    assert float(page.input_value("#f_sub")) == pytest.approx(0.1, rel=0.1)
    assert float(page.input_value("#f_root")) == pytest.approx(0.01, rel=0.1)


def test_a_bad_value_is_named_and_the_others_hold(visit):
    page = settled(visit("f_root=<b>x</b>&f_sub=0.2&lesson=nope"))
    expect(page.locator("#notices")).to_contain_text("There is no lesson called")
    expect(page.locator("#notices")).to_contain_text("f_root must be a number from 0.0001 to 0.8, not “<b>x</b>”")
    expect(page.locator("#f_sub")).to_have_value("0.2")
    type_in(page, "n", 5)
    expect(page.locator("#notices")).to_contain_text("N must be a whole number from 15 to 1,500")
    expect(page.locator("#n")).to_have_value("150")


def test_a_criterion_shows_its_curve_and_what_it_assumes(visit):
    page = settled(visit())
    page.click(".chip:has-text('Cross-validation')")
    expect(page.locator(".assumes")).to_contain_text("masked genotypes")
    errors = answer(Question.of(ExploreSettings()), final=True).ancestry.selection.choices["cv"].values
    page.mouse.move(*place(page, "CV error", 3, errors[3]), steps=2)
    expect(page.locator(".bk-tooltip-content")).to_contain_text(f"{errors[3]:.5f}".rstrip("0") + " CV error")
    page.click(".chip:has-text('Evanno')")
    expect(page.locator(".assumes")).to_contain_text("sampler's replicates")


@pytest.mark.parametrize(
    "query",
    [
        "f_root=0.8&f_sub=0.5&n=15&l=100&kmax=10&ploidy=1&scenario=four&start=greedy&penalty=20",
        "f_root=0.0001&f_sub=0.001&n=15&l=100&scenario=one&start=truth&curve=eigen_gap",
        "scenario=admixed&sizes=1000,0.01,1,1&mix=1&n=300&l=100&curve=tracy_widom",
    ],
)
def test_extreme_settings_are_drawn(visit, query):
    page = settled(visit(query))
    verdict_says(page, "ΔK picks K = ")
    expect(page.locator("#notices")).to_be_empty()
