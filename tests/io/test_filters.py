import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from samples import children, linked

from whichk.core import simulate
from whichk.core.checks import check
from whichk.core.data.alleles import from_alleles
from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.loci import TEXT
from whichk.core.errors import InputError
from whichk.core.filters import filter_genotypes, filter_with_index
from whichk.core.io import write_plink

CALLS = [[2, 1, 0, -1, 1], [2, 2, 1, -1, 1], [2, 2, 1, 0, 1], [2, 2, 0, 1, 0], [-1, -1, -1, -1, 2]]
DATA = replace(as_genotypes(np.array(CALLS)), labels=tuple("abcde"))


def test_nothing_is_filtered_unasked():
    assert filter_genotypes(DATA) is DATA


@pytest.mark.parametrize(
    ("options", "snps", "labels"),
    [
        ({"min_maf": 0.125}, [1, 2, 3, 4], "abcde"),
        ({"min_maf": 0.2}, [2, 3, 4], "abcde"),
        ({"max_snp_missing": 0.2}, [0, 1, 2, 4], "abcde"),
        ({"max_sample_missing": 0.2, "max_snp_missing": 0}, [0, 1, 2, 4], "abcd"),
        ({"min_maf": 0.1, "thin": 2}, [1, 3], "abcd"),
    ],
)
def test_filters(options, snps, labels):
    data, index = filter_with_index(DATA, **options)
    assert index.tolist() == snps and data.labels == tuple(labels) and data.calls.flags.c_contiguous
    np.testing.assert_array_equal(data.calls, DATA.calls[: len(labels), snps])
    assert any("1 individual" in note for note in data.notes) == (len(labels) == 4)
    assert sum(int(note.split()[1]) for note in data.notes if "individual" not in note) == 5 - len(snps)


@pytest.mark.parametrize("options", [{"min_maf": 5}, {"thin": 0}, {"max_snp_missing": float("nan")}])
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        filter_genotypes(DATA, **options)


def test_filters_that_leave_nothing():
    with pytest.raises(InputError, match="leave no SNP"):
        filter_genotypes(as_genotypes([[2, 0], [2, 0]]), min_maf=0.1)


def mapped(data, chromosome=None, position=None, id=None):
    text = {name: np.array(v).astype(TEXT) for name, v in (("chromosome", chromosome), ("id", id)) if v is not None}
    return replace(data, loci=replace(data.loci, position=position and np.array(position), **text))


def test_a_least_count_goes_by_the_copies_that_were_called():
    assert filter_with_index(DATA, min_count=2)[1].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("known", "kept"),
    [
        ({"chromosome": list("aabab")}, [1, 4]),
        ({"chromosome": [1] * 5, "position": [10, 90, 5000, 5100, 9000]}, [1, 2, 4]),
        ({"chromosome": ["un"] * 5, "position": [1, 2, 3, 4, 5], "id": ["7_1", "7_2", "8_3", "8_4", "9_1"]}, [1, 2, 4]),
        ({"chromosome": [1] * 5, "position": [1, 2000, 4000, 6000, 6001], "id": ["1:x"] * 5}, [0, 1, 2, 4]),
        ({"id": ["loc1_pos3", "loc1_pos9", "loc1_pos20", "loc2_pos1", "loc3_pos1"]}, [2, 3, 4]),
    ],
)
def test_each_locus_keeps_its_best_called_variable_snp(known, kept):
    assert filter_with_index(mapped(DATA, **known), one_per_locus=True)[1].tolist() == kept


def test_one_per_locus_refuses_where_loci_cannot_be_told():
    with pytest.raises(InputError, match="contig"):
        filter_genotypes(DATA, one_per_locus=True)
    with pytest.raises(InputError, match="needs positions"):
        filter_genotypes(mapped(simulate(n_snps=300), [1] * 300), one_per_locus=True)


def test_pruning_keeps_the_first_of_linked_snps_on_each_chromosome():
    calls = simulate(scenario="one", n_snps=3).calls[:, [0, 1, 0, 2, 0, 1]]
    data = mapped(as_genotypes(calls), list("aaaabb"), [5, 6, 1, 8, 1, 2])
    assert filter_with_index(data, prune=0.5)[1].tolist() == [1, 2, 3, 4, 5]
    pruned, index = filter_with_index(as_genotypes(calls), prune=0.5)
    assert index.tolist() == [0, 1, 3] and "neighbours in the file" in pruned.notes[0]
    assert filter_genotypes(data, prune=1).n_snps == 6


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs PLINK 1.9")
@pytest.mark.parametrize("limit", [0.1, 0.5])
def test_pruning_leaves_no_pair_above_the_threshold_by_plinks_r2(tmp_path, limit):
    data = linked(np.random.default_rng(0), 120, 1500, missing=0.1)

    def highest(data):
        write_plink(data, tmp_path / "x")
        options = "--r2 --ld-window 99999 --ld-window-kb 1000 --ld-window-r2 0.05 --bfile x --threads 1 --memory 256"
        subprocess.run(["plink1.9", *options.split()], cwd=tmp_path, check=True, capture_output=True)
        return np.loadtxt(tmp_path / "plink.ld", skiprows=1, usecols=6).max()

    assert highest(data) > 0.9
    assert 0.9 * limit < highest(filter_genotypes(data, prune=limit)) <= limit


def test_dropping_relatives_leaves_one_of_each_family():
    rng = np.random.default_rng(0)
    calls = simulate(n_samples=60).calls
    data = as_genotypes(np.vstack([calls[2:], children(rng, calls[0], calls[1], 4), calls[-1]]))
    kept = filter_genotypes(data, drop_relatives=True)
    assert kept.n_samples == 59 and len(kept.removed) == 4 and not check(kept).pairs
    assert "relative" in kept.notes[-1]


def test_loci_with_many_alleles_are_filtered_whole():
    codes = np.array([[[1, 2], [1, 1], [1, 2]], [[3, 3], [1, 1], [-1, -1]], [[1, 2], [1, 2], [3, 1]]])
    data = from_alleles(codes)
    assert filter_with_index(data, min_count=2)[1].tolist() == [0, 2]
    assert filter_with_index(data, min_maf=0.1, max_snp_missing=0)[1].tolist() == [0, 1]
    assert filter_genotypes(data, max_sample_missing=0.3).n_samples == 2
    assert filter_genotypes(data, thin=2).n_columns == 6
    for options in ({"prune": 0.2}, {"one_per_locus": True}):
        with pytest.raises(InputError, match="two alleles"):
            filter_genotypes(data, **options)
