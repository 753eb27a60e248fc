"""Every page shows its content. This also runs against an installed wheel."""

from driving import press, settled, verdict_says
from playwright.sync_api import expect


def test_every_page_works(visit):
    page = visit("f_root=0.2&f_sub=0.05")
    verdict_says(page, "ΔK picks K = 2")
    page.click("text=Phase boundary")
    verdict_says(page, "finds the true K = 3 in")
    expect(page.locator(".status")).to_contain_text("of 99 data sets, about")
    press(page, "Stop")
    page.click("a:text-is('Drift')")
    expect(page.locator(".finding")).to_have_text(["C sits at the root.", "C is a 50:50 mixture of A and B."])
    page.click("text=Your data")
    press(page, "Try an example")
    verdict_says(settled(page), "The data support K = 3. ΔK picks K = 2")
    press(page, "Lessons")
    expect(page.locator(".lesson h1")).to_contain_text("A bar plot shows K colours")
    verdict_says(page, "ΔK picks K = 3")
