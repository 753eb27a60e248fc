from driving import verdict_says
from flaws import without
from playwright.sync_api import expect

from whichk.core import simulate
from whichk.core.io import write_plink


def test_nested_fits_intervals_placing_and_supervised_fits(visit, tmp_path):
    data = simulate(scenario="admixed", f_root=0.2, f_sub=0.1, n_samples=80, n_snps=1500)
    data = without(data, (-1, slice(170, None)))
    page = visit("page=data")
    page.set_input_files("input[type=file]", write_plink(data, tmp_path / "old"))
    verdict_says(page, "The data support K = 3")
    page.check("#intervals")
    expect(page.get_by_text("from 1,000 resamples")).to_be_visible()

    page.click("tr[data-k='2']")
    page.click("[data-action='cluster:2_1']")
    expect(page.locator(".caveat")).to_contain_text("Nested in old: this is a fit of cluster 1 of K = 2")
    page.click("text=Back to all of old")
    for group in (1, 2):
        page.check(f"[data-choose='tick:'][value='{group}']")
    page.click("text=Fit the ticked groups")
    expect(page.locator(".caveat")).to_contain_text("alone, 40 of its 80 individuals")
    page.click("text=Back to all of old")

    page.click("text=Place new samples on this result")
    expect(page.locator(".way")).to_contain_text("Drop the files of the new samples")
    page.set_input_files("input[type=file]", write_plink(data.take(samples=[0, 30, 70, 79]), tmp_path / "new")[:3])
    verdict_says(page, "Placed 4 individuals on the fit of old")
    page.click("text=Back to all of old")

    page.check("#supervised")
    page.fill("#references", ", ".join(list(dict.fromkeys(data.labels))[:3]))
    page.press("#references", "Enter")
    verdict_says(page, "Placed 20 individuals among 60 references")
