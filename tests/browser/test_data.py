import json
import re
import shutil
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
    expect(page.locator(".understood")).to_contain_text("324 individuals × 13,205 SNPs, diploid")
    verdict_says(page, "The data support K = 3. No axis is near its threshold, so no other K is open. ΔK picks K = 2")
    page.click("text=Simulate data like mine")
    expect(page.locator("#n")).to_have_value("324")
    verdict_says(page, "True K = 3. ΔK picks K = 2")


def test_structure_runs(visit, outside):
    page = visit("page=data")
    drop(page, (outside / "structure-runs/harvester").iterdir())
    verdict_says(page, "K = 3, with ΔK = 1597.095")


def test_odd_labels_stay_text_on_the_page_and_in_the_offline_report(visit, browse, files, tmp_path):
    page = visit("page=data")
    drop(page, files[:3])
    verdict_says(page, "ΔK picks K = 2")
    drop(page, files[3:])
    expect(page.locator(".ladder")).to_contain_text(ODD[2])
    with zipfile.ZipFile(download(page, "text=Download zip")) as archive:
        archive.extractall(tmp_path / "out")
    assert json.loads((tmp_path / "out/summary.json").read_text())["picks"]["eigen_gap"] == 3
    assert f"'{ODD[2]}" in (tmp_path / "out/samples.csv").read_text()
    for each in (page, browse((tmp_path / "out/report.html").as_uri())):
        expect(each.locator(".understood")).to_contain_text(f"{ODD[0]} (20)")
        each.mouse.move(*place(each, "Ancestry of", 0.11, 0.5), steps=2)
        expect(each.locator(".bk-tooltip-content")).to_contain_text(re.compile(r"Pop1_\d+.*<b>x</b>.*100 %", re.DOTALL))
        assert "$$x$$" in download(each, "[data-save=ancestry]").read_text(encoding="utf-8")


def test_a_bad_file_and_the_example_leave_the_result_and_the_message_stays(visit, files, tmp_path):
    page = visit("page=data")
    drop(page, files)
    headline = settled(page).locator(".verdict").text_content()
    (tmp_path / "bad.vcf").write_text("nonsense")
    drop(page, [tmp_path / "bad.vcf"])
    expect(page.locator(".problem")).to_contain_text("bad.vcf")
    press(page, "Try an example")
    press(page, "Keep mine")
    verdict_says(page, headline)
    page.click("summary:text-is('Filters')")
    type_in(page, "thin", 3)
    expect(page.locator(".understood")).to_contain_text("× 300 SNPs")
    expect(page.locator(".problem")).to_contain_text("bad.vcf")
    press(page, "Dismiss")
    expect(page.locator(".problem")).to_have_count(0)


def test_a_result_outlasts_settings_that_fail_and_its_zip_reopens(visit, tmp_path):
    page = visit("page=data")
    drop(page, write_plink(simulate(n_samples=9, n_snps=200), tmp_path / "few"))
    headline = settled(page).locator(".verdict").text_content()
    type_in(page, "kmax", 12)
    expect(page.locator(".status.failed")).to_contain_text("only 9 individuals")
    expect(page.locator(".earlier")).to_have_text("Earlier results for few, with other settings")
    shutil.copy(download(page, "text=Download zip"), tmp_path / "few.zip")
    press(page, "Clear")
    press(page, "Clear all")
    expect(page.locator("h1")).to_have_text("Is my K = 2 real?")
    drop(page, [tmp_path / "few.zip"])
    expect(page.locator(".status")).to_have_text("Results for few, reopened")
    verdict_says(page, headline)
    expect(page.locator("#kmax")).to_be_hidden()


def test_a_drop_on_the_main_area_is_taken(visit, files):
    page = visit("page=data")
    carried = page.evaluate_handle(
        """files => {
          const carried = new DataTransfer()
          for (const [name, bytes] of files) carried.items.add(new File([new Uint8Array(bytes)], name))
          return carried
        }""",
        [[path.name, list(path.read_bytes())] for path in files],
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": carried})
    expect(page.locator(".understood")).to_contain_text(f"{ODD[0]} (20)")


def hold_the_next_piece(page):
    """Until `release()` is called in the page."""
    page.wait_for_selector(".drop")
    page.evaluate(
        """() => {
          const {arrayBuffer} = Blob.prototype, released = new Promise(done => { window.release = done })
          Blob.prototype.arrayBuffer = async function () { await released; return arrayBuffer.call(this) }
        }"""
    )


def test_drops_add_up_during_an_upload_which_outlasts_a_visit_to_another_page(visit, files, tmp_path):
    (tmp_path / "ballast.bin").write_bytes(bytes(9 << 20))
    page = visit("page=data")
    hold_the_next_piece(page)
    drop(page, [tmp_path / "ballast.bin", files[0]])
    expect(page.locator(".status")).to_contain_text("Uploading ballast.bin, mine.bed")
    for path in reversed(files[1:]):
        drop(page, [path])
    page.click("a:text-is('Explore')")
    expect(page.locator(".drop")).to_have_count(0)
    page.evaluate("release()")
    page.click("a:text-is('Your data')")
    expect(settled(page).locator(".understood")).to_contain_text(f"{ODD[0]} (20)")
    expect(page.locator(".problem")).to_have_count(0)


def test_stop_stops_an_upload(visit, files, tmp_path):
    page = visit("page=data")
    hold_the_next_piece(page)
    drop(page, files[:3])
    drop(page, files[3:])
    press(page, "Stop")
    expect(page.locator(".problem")).to_contain_text("Stopped before mine.bed")
    page.evaluate("release()")
    drop(page, write_plink(simulate(n_samples=9, n_snps=200), tmp_path / "few")[:3])
    expect(page.locator(".status.final")).to_have_text("Results for few")
    expect(page.locator(".files")).not_to_contain_text("mine")


def test_a_long_run_waits_then_shows_maximum_likelihood_bars_above_the_chains_estimates(visit, files):
    page = visit("page=data")
    drop(page, files)
    headline = settled(page).locator(".verdict").text_content()
    page.click("summary:text-is('The fit')")
    expect(page.locator("#burnin")).to_be_hidden()
    page.select_option("#model", "structure")
    expect(page.locator("#restarts")).to_be_hidden()
    type_in(page, "steps", "10,000,000")
    expect(page.locator(".status")).to_contain_text("press Fit")
    press(page, "Fit")
    expect(page.locator(".running .caveat")).to_contain_text("These bars are maximum-likelihood fits")
    expect(page.locator(".running .ladder tr.real")).to_have_count(2)
    expect(page.locator(".provisional")).to_contain_text("Provisional")
    assert page.locator(".running").bounding_box()["y"] < page.locator(".provisional").bounding_box()["y"]
    expect(page.locator(".status")).to_contain_text(re.compile(r"about [\d.,]+ (min|hours) left"))
    place(page, "Ancestry so far", 0.5, 0.5)
    press(page, "Stop")
    expect(page.locator(".status")).to_contain_text("go on from where the chains were")
    expect(page.locator(".verdict")).to_have_text(re.compile("support K = 3.* ΔK has no pick"))
    expect(page.locator(".ladder .tag", has_text="ML")).to_have_count(3)
    expect(page.locator(".way")).to_contain_text("The earlier, complete result")
    page.click("text=Show it")
    expect(page.locator(".verdict")).to_have_text(headline)
    expect(settled(page).locator(".provisional")).to_have_count(0)


def test_a_tab_that_lost_its_connection_says_what_is_gone_until_the_next_drop(visit, files):
    page = visit("page=data&lost=data")
    expect(page.locator("main .caveat")).to_contain_text("files, settings and results")
    drop(page, files[3:])
    expect(page.locator(".status")).to_contain_text("will be used when the rest comes")
    expect(page.locator("main .caveat")).to_have_count(0)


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
    expect(page.locator("#ploidy")).to_have_value("")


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


def test_the_chosen_row_of_the_ladder_outlasts_a_visit_to_another_page(visit, files):
    page = visit("page=data")
    drop(page, files)
    page.click("tr[data-k='4']")
    page.click("nav >> text=Explore")
    verdict_says(page, "True K = 3")
    page.click("nav >> text=Your data")
    expect(page.locator("tr[aria-selected=true]")).to_have_attribute("data-k", "4")
    expect(page.locator(".plot[data-for-k]:visible")).to_have_attribute("data-for-k", "4")
