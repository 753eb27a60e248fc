"""The clusters' tree on the Your data page, and in Explore."""

import json
import zipfile

from driving import download, press, settled
from playwright.sync_api import expect


def test_the_tree_follows_the_ladder_and_takes_an_outgroup_without_a_fit(visit):
    page = visit("page=data")
    press(page, "Try an example")
    card = settled(page).locator(".cluster-tree [data-for-k]:visible")
    expect(card).to_contain_text("Rooted at its midpoint")
    expect(page.locator(".f3")).to_contain_text("Admixed is a mixture")
    page.click("tr[data-k='2']")
    expect(card).to_contain_text("at least three clusters")
    page.click("tr[data-k='3']")

    page.select_option(".outgroup select", "Pop 2")
    expect(card).to_contain_text("Rooted by Pop 2")
    assert "Pop 2" in download(page, "[data-save=tree-K3]").read_text("utf-8")
    with zipfile.ZipFile(download(page, "[data-action=zip]")) as folder:
        assert json.loads(folder.read("summary.json"))["tree"]["outgroup"] == "Pop 2"


def test_explores_two_trees_leave_play_and_pin_in_view_on_a_low_screen(visit):
    page = settled(visit("n=60&l=500", width=1280, height=720))
    expect(page.locator(".estimated .tree")).to_be_in_viewport(ratio=1)
    for name in ("Play", "Pin"):
        expect(page.get_by_role("button", name=name, exact=True)).to_be_in_viewport(ratio=1)
