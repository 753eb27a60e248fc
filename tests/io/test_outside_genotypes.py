"""Other people's genotype files, with the results that their own tools give."""

from collections import Counter

import numpy as np
import pytest

from whichk.core.errors import InputError
from whichk.core.io import read_genotypes


def test_hapmap3_counts_the_allele_that_admixture_does(outside):
    data = read_genotypes(outside / "hapmap3/hapmap3.bed", labels=outside / "hapmap3/popmap.txt", all_chromosomes=True)
    assert data.calls.shape == (324, 13_928) and (data.calls < 0).sum() == 11_894
    assert np.isin(data.frequency, [0, 1]).sum() == 169 and len(set(data.labels)) == 4
    np.testing.assert_allclose(data.frequency, np.loadtxt(outside / "hapmap3/hapmap3.1.P"), atol=2e-5)
    assert read_genotypes(outside / "hapmap3/hapmap3").labels is None


@pytest.mark.parametrize("ending", ["pgen", "vcf.gz"])
def test_one_set_in_several_formats(outside, ending):
    if ending == "pgen":
        pytest.importorskip("pgenlib")
    bed, other = (read_genotypes(outside / f"genotypes/four-formats/demo_data.{e}") for e in ("bed", ending))
    assert bed.calls.shape == (105, 8451) and bed.samples == other.samples
    np.testing.assert_array_equal(bed.calls, other.calls)


def test_eigensoft_formats_agree_up_to_the_counted_allele(outside):
    paths = [outside / f"genotypes/eigensoft/example.{ending}" for ending in ("eigenstratgeno", "ped", "bed")]
    first, *others = (read_genotypes(path).calls for path in paths)
    assert first.shape == (5, 7)
    for calls in others:
        assert ((calls == first).all(0) | (calls == 2 - first).all(0)).all()


def test_anolis_agrees_with_cyvcf2(outside):
    folder = outside / "genotypes/anolis"
    path = next(folder.glob("*.vcf.gz"))
    data = read_genotypes(path, labels=folder / "punctatus_n46_meta.csv")
    assert data.calls.shape == (46, 3249) and Counter(data.labels) == {"Eam": 18, "AF": 16, "Wam": 12}
    sites = pytest.importorskip("cyvcf2").VCF(str(path), gts012=True, strict_gt=True)
    np.testing.assert_array_equal(data.calls.T, [2 - site.gt_types for site in sites])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("toys/pop_a.bed", (5, 16)),
        ("toys/pop_a.ped", (5, 16)),
        ("toys/haploid_first_pop_a.vcf", (5, 15)),
        ("toys/haploid_middle_pop_a.vcf", (5, 15)),
        ("structure/SmallTestData.structure", (100, 80)),
        ("structure/BigTestData.str.gz", (1000, 1000)),
    ],
)
def test_shapes(outside, name, shape):
    data = read_genotypes(outside / "genotypes" / name)
    assert data.calls.shape == shape and data.ploidy == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("four-formats/demo_data.bcf", "bcftools view"),
        ("toys/pop_a.geno", "convertf"),
        ("toys/ploidy_test.vcf.gz", "BAL_01ta"),
        ("nancycats/nancycats.gtx", "Genetix"),
    ],
)
def test_refusals(outside, name, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(outside / "genotypes" / name)
