"""Files that were rearranged or damaged are read as the clean ones, or refused for the true cause."""

import numpy as np
import pytest

from whichk.core.errors import InputError
from whichk.core.io import read_genotypes, read_runs, sort_files

PAIRS = "id,pop,A.1,A.2,B.1,B.2\na,N,104,106,90,92\nb,N,102,102,94,90\nc,S,106,106,92,92\nd,S,104,102,90,90\n"
GENALEX = "2,4,2,2,2,,\nTitle,,,N,S,,\nSample,Pop,A,,B,,\n" + "".join(f"{row},\n" for row in PAIRS.split()[1:])
DART = (
    "*,*,*,*,P,P,P,P\n*,*,*,*,1,1,1,1\n*,*,*,*,A1,A2,A3,A4\nAlleleID,SNP,CallRate,RepAvg,a,b,c,d\n"
    "1|F|0-5:A>G,5:A>G,1,1,0,1,2,0\n2|F|0-7:C>T,7:C>T,1,1,1,1,0,2\n"
)
VCF = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b\n1 1 . A G . . . GT 0/1 1/1\n"
TEXTS = {"pairs.csv": PAIRS, "genalex.csv": GENALEX, "dart.csv": DART, "a.vcf": VCF.replace(" ", "\t")}


def backwards(text):
    return "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("place", [0, -9, None])
def test_nul_bytes_are_named(write, name, place):
    text = TEXTS[name]
    assert read_genotypes(write(name, text)).n_samples > 1
    with pytest.raises(InputError, match="has NUL bytes"):
        read_genotypes(write(name, text + "\0" * 99 if place is None else text[:place] + "\0" + text[place:]))


def test_nul_bytes_make_no_group_and_are_named_in_an_upload(write):
    with pytest.raises(InputError, match=r"pops\.txt has NUL bytes"):
        read_genotypes(write("a.csv", PAIRS), labels=write("pops.txt", "a N\nb N\0\nc S\nd S\n"))
    with pytest.raises(InputError, match="has NUL bytes"):
        sort_files(write("a.csv", PAIRS + "\0"))


def test_two_columns_per_locus_may_run_backwards(write):
    clean, turned = read_genotypes(write("a.csv", PAIRS)), read_genotypes(write("b.csv", backwards(PAIRS)))
    assert (turned.samples, turned.labels) == (clean.samples, clean.labels)
    np.testing.assert_array_equal(turned.calls, np.roll(clean.calls, 3, axis=1))


def test_genalex_may_have_the_population_first(write):
    rows = [line.split(",") for line in GENALEX.splitlines()]
    text = "\n".join(",".join(row) for row in [*rows[:2], *([b, a, *rest] for a, b, *rest in rows[2:])])
    data = read_genotypes(write("a.csv", text))
    assert (data.samples, data.labels) == (tuple("abcd"), tuple("NNSS"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (backwards(DART), "DArT report whose columns were moved"),
        (backwards(GENALEX), "GenAlEx sheet with its columns backwards"),
        (GENALEX.replace("2,4,", "4,2,", 1), "number of loci first"),
    ],
)
def test_moved_columns_are_named(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_genotypes(write("a.csv", text))


@pytest.mark.parametrize("units", ["-,-,-", ",-,-", "units,-,-", ",%,%", "name,fraction,fraction"])
def test_a_row_of_units_under_a_q_tables_header(write, units):
    runs = read_runs(write("a.2.Q", f"id,c1,c2\n{units}\na,0.2,0.8\nb,0.5,0.5\n"))
    assert runs.samples == ("a", "b")
    assert "Passed over 1 line at the top of a.2.Q." in runs.notes


@pytest.mark.parametrize("first", ["z,-,-", "z,NA,NA", ",NA,NA"])
def test_an_individual_without_proportions_is_no_row_of_units(write, first):
    with pytest.raises(InputError, match="Line 2"):
        read_runs(write("a.2.Q", f"id,c1,c2\n{first}\na,0.2,0.8\nb,0.5,0.5\n"))


def test_labels_may_list_everybody_twice(write):
    data, twice = write("a.csv", PAIRS), "a x\na x\nb x\nb x\nc y\nc y\nd y\nd y\n"
    assert read_genotypes(data, labels=write("pops.txt", twice)).labels == tuple("xxyy")
    with pytest.raises(InputError, match="gives a two labels"):
        read_genotypes(data, labels=write("pops.txt", twice.replace("a x", "a y", 1)))
