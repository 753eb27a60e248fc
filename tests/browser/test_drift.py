import re

import pytest
from driving import PLOT, press, settled, type_in, verdict_says
from playwright.sync_api import expect

from whichk.app.figures.tree import tree_svg
from whichk.app.reports.markup import styles
from whichk.core.gaussian import gaussian_scenario
from whichk.core.simulation.scenario import Branch, Group, Scenario

# The words of a tree that leave its picture, or that touch other words, a dot or a line.
CLASHES = """svg => {
  const frame = svg.getBoundingClientRect(), words = [...svg.querySelectorAll("text")]
  const inside = (box, x, y) => box.left < x && x < box.right && box.top + 2 < y && y < box.bottom - 2
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom - 2 && b.top + 2 < a.bottom - 2
  const points = [...svg.querySelectorAll("path")].flatMap(path => Array.from(
    {length: path.getTotalLength() / 2}, (_, i) => path.getPointAtLength(2 * i).matrixTransform(path.getScreenCTM())
  ))
  return words.filter(word => {
    const box = word.getBoundingClientRect(), others = [...words, ...svg.querySelectorAll("circle")]
    return box.left < frame.left || box.right > frame.right || points.some(({x, y}) => inside(box, x, y))
      || others.some(other => other !== word && meet(box, other.getBoundingClientRect()))
  }).map(word => word.textContent)
}"""


def lead_says(page, text):
    expect(page.locator(".lead")).to_contain_text(text)


def test_the_admixture_slider_is_there_only_with_an_admixed_group(visit):
    page = settled(visit("page=drift&problem=tree"))
    expect(page.locator("#admixture")).to_be_hidden()
    page.select_option("#problem", "admixed_tree")
    expect(page.locator("#admixture")).to_be_visible()


def test_one_click_plays_the_story_and_the_table_keeps_penalties_apart(visit):
    page = settled(visit("page=drift&start_b=greedy"))
    press(page, "Play the five steps")
    verdict_says(page, "cannot be compared")
    lead_says(page, "Step 5 of 5")
    expect(page.locator(".finding")).to_have_text(["C sits at the root.", "C is a 50:50 mixture of A and B."])
    plain, penalised = page.locator(".history table").all()
    expect(plain.locator("td:nth-child(2)")).to_have_text(["0", "0", "1 → 10 → 0"])
    expect(penalised.locator("td:nth-child(2)")).to_have_text(["10", "1 → 10"])
    expect(page.locator("[data-slot=b] .tree .arrow")).to_have_count(2)
    expect(page.locator("[data-slot=a] .tree .arrow")).to_have_count(0)


def test_back_and_next_keep_the_focus_and_the_caption_stays(visit):
    page = settled(visit("page=drift"))
    back, forward = (page.locator(".story").get_by_role("button", name=name) for name in ("Back", "Next"))
    forward.focus()
    for step in (1, 2, 3, 4, 5, 5):
        page.keyboard.press("Enter")
        lead_says(page, f"Step {step} of 5")
        expect(forward).to_be_focused()
    back.focus()
    for step in (4, 3):
        page.keyboard.press("Enter")
        lead_says(page, f"Step {step} of 5")
        expect(back).to_be_focused()

    expect(page.locator("[data-slot=b] .limits")).to_contain_text("stopped before its objective had settled")
    page.wait_for_function(f"({PLOT})('The ELBO has not settled')")
    before = page.locator(".elbo").first.inner_text()
    type_in(page, "noise", 0.2)
    expect(page.locator(".elbo").first).not_to_have_text(before)
    lead_says(page, "Step 3 of 5")
    expect(page).to_have_url(re.compile("noise=0.2"))
    page.reload()
    lead_says(page, "Step 3 of 5")
    page.select_option("#start_b", "tree")
    lead_says(page, "Two fits of the same data")


def test_the_fits_have_names_and_a_lost_tree_is_explained(visit):
    page = settled(visit("page=drift&problem=tree&group_size=20&penalty_a=1&penalty_b=1", width=390, height=844))
    expect(page.locator(".side h2:has(+ .recipe)")).to_have_text(["Fit 1", "Fit 2"])
    expect(page.locator(".verdict")).to_have_text(re.compile("^Fit [12] is better"))
    expect(page.locator("[data-slot=a] .lost")).to_contain_text("The penalty itself works against a tree")
    expect(page.locator("[data-slot=b] .finding")).to_have_text("The loadings form the tree ((A, B), (C, D)).")
    expect(page.locator("[data-slot=b] .lost")).to_have_count(0)
    assert not re.search(r"\b(left|right)\b", " ".join(page.locator("main :is(h1, h2, p, li)").all_inner_texts()))


@pytest.mark.parametrize("query", ["&features=20000", "&noise=2"])
def test_implied_trees_do_not_overprint(visit, query):
    trees = settled(visit(f"page=drift&problem=admixed_tree{query}")).locator("svg.tree")
    expect(trees).to_have_count(3)
    assert [tree.evaluate(CLASHES) for tree in trees.all()] == [[], [], []]


@pytest.mark.parametrize("mixtures", [1, 5])
def test_many_long_names_are_whole_and_apart(chromium, mixtures):
    branches = (*gaussian_scenario("tree").branches, Branch("short", "D", 0.001))
    names = [f"Pop{i}" for i in range(1, 22)] + [
        "W" * 500,
        "Upper Yukon <b>River</b> & creeks",
        "北海道" * 12,
    ]
    groups = [Group(name, {branches[i % len(branches)].name: 1}) for i, name in enumerate(names)]
    groups += [Group(f"Hybrid zone of the north-east, {i}", {"root": 0.2, "A": 0.5, "C": 0.3}) for i in range(mixtures)]
    with chromium.new_page() as page:
        page.set_content(f"<style>{styles()}</style>{tree_svg(Scenario(branches, tuple(groups)), {})}")
        assert page.locator("svg").evaluate(CLASHES) == []
        assert set(page.locator(".name, li b").all_text_contents()) == {group.name for group in groups}


def test_on_a_projector_the_small_cards_take_a_fits_whole_width(visit):
    page = visit("page=drift&present=1&features=500", width=1280, height=720)
    expect(page.locator("[data-slot=b] .finding")).to_be_visible()
    widths = page.locator("[data-slot=b] .side .card").evaluate_all("cards => cards.map(card => card.offsetWidth)")
    assert len(widths) == 6 and len(set(widths)) == 1
