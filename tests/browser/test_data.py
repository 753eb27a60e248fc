import json
import re
import time
import zipfile

import pytest
from driving import download, place, press, settled, type_in, verdict_says
from playwright.sync_api import expect

from whichk.core import simulate
from whichk.core.data.genotypes import as_genotypes
from whichk.core.io import write_plink

ODD = ["<b>x</b>", "$$x$$", "=1+1</script>"]


def drop(page, files):
    page.set_input_files("input[type=file]", list(files))


@pytest.fixture
def files(tmp_path):
    data = simulate(f_root=0.2, f_sub=0.1, n_samples=60, n_snps=900)
    *plink, labels = write_plink(data, tmp_path / "mine")
    labels.write_text("".join(f"{name}\t{ODD[i // 20]}\n" for i, name in enumerate(data.samples)))
    return [*plink, labels]


def test_hapmap3(visit, outside):
    page = visit("page=data")
    drop(page, (outside / "hapmap3" / name for name in ("hapmap3.bed", "hapmap3.bim", "hapmap3.fam", "popmap.txt")))
    expect(page.locator(".understood")).to_contain_text("324 individuals × 13,928 SNPs, diploid")
    verdict_says(page, "ΔK picks K = 2, where cross-validation and the eigen-gap pick K = 3")
    page.click("text=Simulate data like mine")
    expect(page.locator("#n")).to_have_value("324")
    verdict_says(page, "True K = 3. ΔK picks K = 2")


def test_structure_runs(visit, outside):
    page = visit("page=data")
    drop(page, (outside / "structure-runs/harvester").iterdir())
    verdict_says(page, "ΔK = 1597.095 at K = 3")


def test_odd_labels_stay_text_on_the_page_and_in_the_offline_report(visit, browse, files, tmp_path):
    page = visit("page=data")
    drop(page, files[:3])
    verdict_says(page, "ΔK picks K = 2")
    drop(page, files[3:])
    expect(page.locator(".card.double").first).to_contain_text(f"K = 2 merges {ODD[1]} and {ODD[2]}")
    with zipfile.ZipFile(download(page, "text=Download zip")) as archive:
        archive.extractall(tmp_path / "out")
    assert json.loads((tmp_path / "out/summary.json").read_text())["picks"]["eigen_gap"] == 3
    assert f"'{ODD[2]}" in (tmp_path / "out/samples.csv").read_text()
    for each in (page, browse((tmp_path / "out/report.html").as_uri())):
        expect(each.locator(".understood")).to_contain_text(f"{ODD[0]} (20)")
        each.mouse.move(*place(each, "Ancestry of", 0.11, 0.5), steps=2)
        expect(each.locator(".bk-tooltip-content")).to_contain_text(re.compile(r"Pop1_\d+.*<b>x</b>.*100 %", re.DOTALL))
        assert "$$x$$" in download(each, "[data-save=ancestry]").read_text(encoding="utf-8")


def test_a_refused_upload_leaves_the_earlier_result(visit, files):
    page = visit("page=data")
    drop(page, files)
    verdict_says(page, "ΔK picks K = 2")
    drop(page, files[:1])
    expect(page.locator(".status.failed")).to_contain_text("mine.bed cannot be read without")
    verdict_says(page, "ΔK picks K = 2")
    type_in(page, "thin", 3)
    expect(page.locator(".understood")).to_contain_text("× 300 SNPs")


def test_a_result_that_no_longer_fits_the_settings_fades_and_cannot_be_downloaded(visit, tmp_path):
    page = visit("page=data")
    drop(page, write_plink(simulate(n_samples=9, n_snps=200), tmp_path / "few"))
    settled(page)
    type_in(page, "max_k", 12)
    expect(page.locator(".status.failed")).to_contain_text("only 9 individuals")
    expect(page.locator("[data-slot=body]")).to_have_css("opacity", "0.35")
    expect(page.locator("text=Download zip")).to_have_count(0)


def test_a_layout_override_belongs_to_one_upload(visit, tmp_path, files):
    homozygotes = as_genotypes(2 * simulate(n_samples=12, n_snps=200, ploidy=1).calls)
    page = visit("page=data")
    drop(page, write_plink(homozygotes, tmp_path / "inbred"))
    expect(page.locator(".understood")).to_contain_text("diploid,")
    page.click("text=Override the layout")
    page.select_option("#ploidy", "1")
    expect(page.locator(".understood")).to_contain_text("haploid,")
    drop(page, files)
    expect(page.locator(".understood")).to_contain_text("900 SNPs, diploid")
    expect(page.locator("#ploidy")).to_have_value("None")


def test_large_data_wait_for_the_fit_button_and_a_fit_can_be_stopped(visit, tmp_path):
    page = visit("page=data")
    drop(page, write_plink(simulate(n_samples=1100, n_snps=20_000), tmp_path / "large"))
    expect(page.locator(".status")).to_contain_text("press Fit")
    expect(page.locator(".understood")).to_contain_text("1,100 individuals")
    press(page, "Fit")
    press(page, "Stop")
    expect(page.locator(".status")).to_contain_text("Stopped")


def test_uploads_belong_to_one_tab_and_go_with_it(serve, browse, files):
    with serve() as (url, scratch):
        mine = browse(f"{url}?page=data")
        drop(mine, files)
        settled(mine)
        yours = browse(mine.url)
        expect(yours.locator("h1")).to_have_text("Is my K = 2 real?")
        assert list(scratch.rglob("mine.bed"))
        mine.close()
        yours.close()
        deadline = time.monotonic() + 120
        while list(scratch.iterdir()):
            assert time.monotonic() < deadline
            time.sleep(0.5)
