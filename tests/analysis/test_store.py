import json
import shutil
from dataclasses import astuple, replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from flaws import sample, with_inversion, with_siblings

from whichk.app.cli import main
from whichk.app.reports.results import describe, save_with_report
from whichk.core import InputError, analyse, compare, load, read_genotypes, read_runs, simulate
from whichk.core.analysis import store
from whichk.core.choose import CRITERIA, populations
from whichk.core.data.loci import as_text
from whichk.core.io import archive, loci_table, read_loci
from whichk.core.io.runs import q
from whichk.core.runtime import spill

RELEASED = Path(__file__).parents[1] / "release-0.1"


def everything(result):
    return json.dumps(msgspec.to_builtins(result, enc_hook=lambda value: value.tolist(), str_keys=True))


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def results():
    flawed = analyse(with_inversion(with_siblings(sample(f_sub=0.015, n_snps=3000))), thin=2, kmax=3)
    microsatellites = simulate(markers="microsatellites", n_samples=30, n_snps=8)
    sampled = analyse(microsatellites, kmax=3, replicates=2, burnin=50, steps=100)
    return {"flawed": flawed, "sampled": sampled, "runs": compare(read_runs(RELEASED / "fit"))}


@pytest.mark.parametrize("name", ["flawed", "sampled", "runs"])
def test_load_brings_back_everything_from_a_folder_or_its_zip(results, name, tmp_path):
    result = results[name]
    result.save(tmp_path / "out")
    assert summary(tmp_path / "out")["format"] == 3
    for path in (tmp_path / "out", shutil.make_archive(tmp_path / "all", "zip", tmp_path, "out")):
        again = load(path)
        assert everything(again) == everything(result) and again.selection == result.selection
        assert describe(again) == describe(result)
    with pytest.raises(InputError, match="already holds"):
        result.save(tmp_path / "out")


def test_the_chains_files_give_the_same_table_again(results, tmp_path):
    save_with_report(results["sampled"], tmp_path)
    again = compare(read_runs(tmp_path))
    assert again.selection.sampled and len(again.runs.runs) == 6
    assert again.selection.delta_k.values == pytest.approx(results["sampled"].selection.delta_k.values, rel=1e-3)


def test_what_is_no_whole_result_is_refused_with_its_cause(results, tmp_path):
    with pytest.raises(InputError, match="holds no result"):
        load(RELEASED / "sweep")
    results["runs"].save(tmp_path)
    file = tmp_path / "result.npz"
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut off or damaged"):
        load(tmp_path)
    file.unlink()
    with pytest.raises(InputError, match=r"result\.npz is missing"):
        load(tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps(summary(tmp_path) | {"format": 4}))
    with pytest.raises(InputError, match="format 4"):
        load(tmp_path)


def test_the_first_releases_genotypes_are_read():
    shapes = [(d.calls.shape, d.ploidy) for d in (read_genotypes(RELEASED / f"{n}.bed") for n in ("cohort", "haploid"))]
    assert shapes == [((45, 400), 2), ((30, 200), 1)]


def test_the_first_releases_fit_opens_whole_and_says_what_it_lacks(tmp_path):
    result, stored = load(RELEASED / "fit"), summary(RELEASED / "fit")
    assert result.selection.picks == dict.fromkeys(CRITERIA) | stored["picks"]
    assert [row | {"held_out": None} for row in stored["table"]] == result.selection.table(range(1, 6))
    np.testing.assert_array_equal(result.fits[3].p.T, np.loadtxt(RELEASED / "fit/cohort.3.P"))
    assert (result.cohort.labels[0], result.options.min_maf, result.answer) == ("Pop 1", 0.05, None)
    assert "absent" in result.selection.choices["held_out"].reason and "absent" in describe(result)[0]
    save_with_report(result, tmp_path)
    for name in ("cohort.4.Q", "snps.txt"):
        assert (tmp_path / name).read_text() == (RELEASED / "fit" / name).read_text()
    assert everything(load(tmp_path)) == everything(result)


def test_the_first_releases_fit_is_what_the_same_options_give_and_compare_reads_it(tmp_path):
    data = read_genotypes(RELEASED / "cohort.bed", labels=RELEASED / "cohort.labels.txt")
    now, then = analyse(data, min_maf=0.05, kmax=5), load(RELEASED / "fit")
    for k in (1, 2, 3):  # above the true K, another processor's rounding may lead to another optimum
        assert now.fits[k].loglik == pytest.approx(then.fits[k].loglik, abs=0.05)
    assert now.hierarchy.d32 == pytest.approx(then.hierarchy.d32, rel=1e-3)
    assert now.cohort.loci.index.tolist() == then.cohort.loci.index.tolist()
    assert main(["compare", str(RELEASED / "fit"), "--out", str(tmp_path)]) == 0
    assert summary(tmp_path)["diagnosis"][0].startswith("ΔK picks K = 2.")


def test_the_first_releases_comparison_opens(tmp_path):
    result = load(RELEASED / "compare")
    assert result.evanno_table() == summary(RELEASED / "compare")["evanno_table"]
    save_with_report(result, tmp_path)
    assert summary(tmp_path)["diagnosis"][0].startswith("Evanno's ΔK picks K = 3")


@pytest.mark.parametrize("name", ["0.2/fit", "0.2/sampled", "0.2/compare", "0.2/projection", "0.3/fit", "0.3/stopped"])
def test_later_releases_results_open_whole(name, tmp_path):
    stored = RELEASED.parent / f"release-{name}"
    save_with_report(load(stored), tmp_path)
    then, now = summary(stored), summary(tmp_path)
    anew = {"format": 0, "version": ""}
    assert as_far_as(then, now) | anew == then | anew


def as_far_as(then, now):
    """A summary of today without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: as_far_as(then[key], now[key]) for key in then}
    return [as_far_as(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def test_a_result_whose_arrays_wait_in_files_is_the_same(results, monkeypatch, tmp_path):
    for module, name, value in ((spill, "LARGE", 2000), (archive, "STRINGS_PER_LINE", 7), (populations, "BLOCK", 100)):
        monkeypatch.setattr(module, name, value)
    for module, name in ((q, "CELLS"), (loci_table, "ROWS"), (store, "ROWS")):
        monkeypatch.setattr(module, name, 33)
    data = with_inversion(with_siblings(sample(f_sub=0.015, n_snps=3000)))
    ids = as_text([f'é"{snp},\n' if snp % 500 == 0 else f"snp{snp}" for snp in range(data.n_snps)])
    result, held = analyse(replace(data, loci=replace(data.loci, id=ids)), thin=2, kmax=3), results["flawed"]
    assert result.answer.set_aside and result.fits[3].p is not result.fits[3].p
    assert astuple(result.hierarchy)[1:] == pytest.approx(astuple(held.hierarchy)[1:])
    result.save(tmp_path)
    assert everything(load(tmp_path)) == everything(result)
    assert read_loci(tmp_path / "loci.csv").id.tolist() == ids[::2].tolist()
    assert np.loadtxt(tmp_path / "snps.txt").tolist() == list(range(1, data.n_snps + 1, 2))
    written = (tmp_path / f"{result.name}.3.P").read_text().splitlines()
    assert np.abs(np.loadtxt(written) - held.fits[3].p.T).max() <= 5.001e-7 and set(map(len, written)) == {26}
