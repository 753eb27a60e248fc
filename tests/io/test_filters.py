from dataclasses import replace

import numpy as np
import pytest

from whichk.core.data.genotypes import as_genotypes
from whichk.core.errors import InputError
from whichk.core.filters import filter_genotypes, filter_with_index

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
