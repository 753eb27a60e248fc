import csv
import math
from xml.etree import ElementTree

from driving import download, place, press, settled, type_in, verdict_says
from playwright.sync_api import expect


def test_a_sweep_fills_in_downloads_and_opens_its_points(visit):
    page = settled(visit("page=phase&f_subs=0.05&ratios=5&sweep_l=1000"))
    verdict_says(page, "ΔK finds the true K = 3 in 3 of 5 data sets")
    rows = list(csv.DictReader(download(page, "text=Download CSV").read_text().splitlines()))
    assert [row["pick_delta"] for row in rows] == list("33322")
    drawing = ElementTree.parse(download(page, "[data-save=ratio]")).getroot()
    assert "The K that ΔK picks" in "".join(drawing.itertext())
    page.select_option("#criterion", "eigen_gap")
    verdict_says(page, "Eigen-gap finds the true K = 3 in 5 of 5")
    page.mouse.click(*place(page, "A. The K that Eigen-gap", math.log10(4), 0.72))
    verdict_says(page, "ΔK picks K = 2")
    for name, column in (("f_root", "f_root"), ("l", "n_snps"), ("seed", "seed")):
        expect(page.locator(f"#{name}")).to_have_value(rows[-1][column])
    chips = settled(page).locator(".chip b").all_inner_texts()
    assert chips == [value or "–" for name, value in rows[-1].items() if name.startswith("pick_")]
    page.go_back()
    verdict_says(page, "Eigen-gap finds the true K = 3 in 5 of 5")


def test_a_sweep_stops_and_goes_on_and_its_boundary_moves_at_once(visit):
    page = visit("page=phase&f_subs=0.01&replicates=20&sweep_seed=5")
    expect(page.locator("tbody td").nth(3)).to_have_text("0.42")
    expect(page.locator(".status")).to_contain_text("left")
    press(page, "Stop")
    expect(page.locator(".status")).to_contain_text("Stopped at")
    press(page, "Continue")
    expect(page.locator(".status progress")).to_be_visible()
    type_in(page, "sweep_n", 1500)
    type_in(page, "sweep_l", 50_000)
    expect(page.locator("tbody td").nth(3)).to_have_text("0.72")
    press(page, "Stop")


def test_the_admixture_slider_is_there_only_with_an_admixed_group(visit):
    page = settled(visit("page=drift&problem=tree"))
    expect(page.locator("#admixture")).to_be_hidden()
    page.select_option("#problem", "admixed_tree")
    expect(page.locator("#admixture")).to_be_visible()


def test_one_click_plays_the_drift_story_and_the_table_keeps_penalties_apart(visit):
    page = settled(visit("page=drift&start_b=greedy"))
    press(page, "Play the five steps")
    verdict_says(page, "cannot be compared")
    expect(page.locator(".lead")).to_contain_text("Step 5 of 5")
    expect(page.locator(".finding")).to_have_text(["C sits at the root.", "C is a 50:50 mixture of A and B."])
    plain, penalised = page.locator(".history table").all()
    expect(plain.locator("td:nth-child(2)")).to_have_text(["0", "0", "1 → 10 → 0"])
    expect(penalised.locator("td:nth-child(2)")).to_have_text(["10", "1 → 10"])
    expect(page.locator("[data-slot=b] .tree .arrow")).to_have_count(2)
    expect(page.locator("[data-slot=a] .tree .arrow")).to_have_count(0)
