"""Reading any ploidy, a VCF's likelihoods and depths, and dominant markers."""

import numpy as np
import pytest

from whichk.app.reports.check_words import what_was_read
from whichk.app.reports.methods import methods
from whichk.core import InputError, analyse, fit_k, read_genotypes
from whichk.core.analysis.result import Cohort
from whichk.core.io import Layout
from whichk.core.io.genotypes.write import write_genotypes


def vcf(rows, fields="GT", alt="G", chrom="1"):
    names = "\t".join(f"s{i}" for i in range(len(rows[0])))
    lines = ["##fileformat=VCFv4.2", f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{names}"]
    lines += [
        "\t".join([chrom, str(at + 1), ".", "A", alt, ".", ".", ".", fields, *row]) for at, row in enumerate(rows)
    ]
    return "\n".join(lines) + "\n"


def genotypes(counts, ploidies):
    return [
        ["." if n < 0 else "/".join("0" * n + "1" * (m - n)) for n, m in zip(site, ploidies, strict=True)]
        for site in counts.T
    ]


def table(counts, ploidies=None):
    extra = [[f"{m}x"] for m in ploidies] if ploidies is not None else [[]] * len(counts)
    header = ["id", *["Ploidy"] * len(extra[0]), *(f"snp{at}" for at in range(counts.shape[1]))]
    rows = [[f"s{i}", *extra[i], *("NA" if n < 0 else str(n) for n in row)] for i, row in enumerate(counts)]
    return "\n".join(",".join(row) for row in [header, *rows]) + "\n"


def draw(ploidies, n_snps=200):
    rng = np.random.default_rng(0)
    counts = rng.binomial(np.array(ploidies)[:, None], rng.uniform(0.2, 0.8, n_snps))
    return np.where(rng.random(counts.shape) < 0.05, -1, counts)


@pytest.mark.parametrize("ploidies", [[4] * 6, [2, 4] * 3, [1, 2, 2] * 2, [1, 1, 2] * 2, [8, 3, 6, 1, 5, 7]])
def test_each_individual_has_its_own_ploidy(write, ploidies):
    counts = draw(ploidies)
    for path in (write("a.vcf", vcf(genotypes(counts, ploidies))), write("a.csv", table(counts, ploidies))):
        data = read_genotypes(path)
        assert (data.ploidies.tolist(), data.ploidy) == (ploidies, max(ploidies))
        assert np.array_equal(data.calls, counts) and "ploid" in data.notes[-1]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("ploidies", [[4] * 6, [2, 4] * 3, [2, 4, 6] * 2])
def test_a_table_shows_its_ploidies_by_its_highest_counts(write, name, ploidies):
    text = table(draw(ploidies, 600))
    data = read_genotypes(write(name, text.replace(",", "\t") if name == "a.txt" else text))
    assert data.ploidies.tolist() == ploidies and "from the highest counts" in " ".join(data.notes)


def test_a_three_may_be_a_missing_code_so_the_user_is_asked(write):
    path = write("a.csv", table(draw([3] * 6)))
    with pytest.raises(InputError, match=r"diploid: line 2 has a count of 3 .* set the ploidy"):
        read_genotypes(path)
    assert read_genotypes(path, layout=Layout(ploidy=3)).ploidies.tolist() == [3] * 6
    assert read_genotypes(path, layout=Layout(missing="3")).kind == "calls"


def test_ploidies_that_cannot_be_are_named(write):
    with pytest.raises(InputError, match=r"Line 3 .* gives s1 .* highest ploidy that can be fitted is 8"):
        read_genotypes(write("a.vcf", vcf([["0/1", "/".join("0" * 9)]])))
    with pytest.raises(InputError, match="cannot be read as diploid: its calls are diploid and tetraploid"):
        read_genotypes(write("a.vcf", vcf([["0/1", "0/0/1/1"]])), layout=Layout(ploidy=2))
    with pytest.raises(InputError, match=r"ploidy .12x"):
        read_genotypes(write("a.csv", table(draw([2, 2]), [2, 12])))
    odd = read_genotypes(write("a.vcf", vcf([["0/1", "0/0/1/1"]] * 2 + [["0", "0/0/0/1"]])))
    assert odd.calls.tolist() == [[1, 1, -1], [2, 2, 3]] and "Treated 1 call as missing" in odd.notes[0]


def test_pseudo_haploids_count_once_unless_the_user_says_otherwise(write):
    ploidies = np.array([1, 2, 2] * 4)
    counts = draw(ploidies)
    path = write("a.vcf", vcf(genotypes(np.where(counts < 0, -1, counts * (3 - ploidies[:, None])), [2] * 12)))
    data = read_genotypes(path)
    assert np.array_equal(data.ploidies, ploidies) and np.array_equal(data.calls, counts)
    assert all(word in data.notes[-1] for word in ("4 individuals", "s0, s3", "inbred", "set the ploidy to 2"))
    diploid = read_genotypes(path, layout=Layout(ploidy=2))
    assert diploid.kind == "calls" and diploid.notes == ()
    assert "haploid" in write_genotypes(data, path.with_name("b.vcf"))[0]
    assert np.array_equal(read_genotypes(path.with_name("b.vcf")).calls, counts)


@pytest.mark.slow
def test_haploid_males_at_loci_with_many_alleles(write):
    rng = np.random.default_rng(0)
    alleles = rng.integers(0, 4, (24, 12, 2))
    alleles[:12] //= 2
    male = np.arange(24) % 3 == 0
    rows = [[f"{a}" if male[i] else f"{a}/{b}" for i, (a, b) in enumerate(site)] for site in alleles.swapaxes(0, 1)]
    sizes = 100 + 2 * alleles
    sizes[male, :, 1] = 0
    genalex = ["12,24,1,24", "Bees,,,all", "Ind,Pop," + ",".join(f"L{at}," for at in range(12))]
    genalex += [",".join([f"s{i}", "all", *map(str, row.ravel())]) for i, row in enumerate(sizes)]
    for path in (write("a.vcf", vcf(rows, alt="C,G,T")), write("a.csv", "\n".join(genalex))):
        data = read_genotypes(path)
        assert data.ploidies.tolist() == (2 - male).tolist() and data.loci.by_allele
        fit, calls = fit_k(data, 2), data.calls
        assert fit.loglik == pytest.approx((calls * np.log(fit.q @ fit.p)).sum(), abs=0.01)
    result = analyse(data, kmax=3)
    assert result.options.model == "admixture" and min(result.selection.choices["cv"].values.values()) > 0
    assert "24 individuals (8 haploid and 16 diploid)" in methods(result).paragraph


ONE_READ = [0.99 / 1.5, 0.5 / 1.5, 0.01 / 1.5]


@pytest.mark.parametrize(
    ("fields", "calls"),
    [
        ("GT:PL", ["1/1:0,0,0", "1/1:19.9564,2.9667,0", "./.:."]),
        ("GT:DP:GL", ["./.:0:0,0,0", "1/1:1:-2,-0.30103,-0.0043648", "./."]),
        ("GL", ["nan,nan,nan", "-3,-1.30103,-1.0043648", "."]),
        ("GT:AD:PL", ["./.:0,0", "1/1:0,1:.", "./.:.:."]),
    ],
)
def test_likelihoods_come_from_pl_gl_or_ad(write, fields, calls):
    data = read_genotypes(write("a.vcf", vcf([np.roll(calls, by).tolist() for by in range(3)], fields)))
    assert data.doses.decoded()[1] == pytest.approx(np.array([ONE_READ, [1 / 3] * 3, [1 / 3] * 3]), abs=3e-4)
    assert "likelihoods from" in data.notes[0] and "--calls" in data.notes[0]
    assert "as likelihoods" in what_was_read(Cohort.of(data))


def test_certain_calls_stay_calls_unless_likelihoods_are_asked_for(write):
    path = write("a.vcf", vcf([["0/0:0,60,255", "0/1:99,0,99", "1/1:255,45,0"]] * 3, "GT:PL"))
    assert (read_genotypes(path).kind, read_genotypes(path).notes) == ("calls", ())
    forced = read_genotypes(path, layout=Layout(calls=False))
    assert forced.kind == "likelihoods" and np.array_equal(forced.calls, read_genotypes(path).calls)
    with pytest.raises(InputError, match="no PL, GL or AD"):
        read_genotypes(write("b.vcf", vcf([["0/0", "0/1"]])), layout=Layout(calls=False))


def test_haploids_and_calls_without_likelihoods_join_in(write):
    data = read_genotypes(write("a.vcf", vcf([["0:0,10", "0/1", "0/0:0,3,30"]] * 2, "GT:PL")))
    assert data.ploidies.tolist() == [1, 2, 2] and data.calls[:, 0].tolist() == [1, 1, 2]
    assert data.doses.decoded()[:2, 0] == pytest.approx(np.array([[0.1 / 1.65, 1 / 3, 1 / 1.65], [0, 1, 0]]), abs=3e-4)
    assert "Took 2 calls without likelihoods as certain." in data.notes


def test_calls_can_be_kept_and_filtered_by_depth(write):
    rows = [["0/0:1,0:1", "0/1:2,3:.", "1/1:0,2"], ["0|1:4,4:8", "0/0:3,0:3", "1/1:0,9:9"]]
    path = write("a.vcf", vcf(rows, "GT:AD:DP"))
    assert read_genotypes(path).kind == "likelihoods"
    assert read_genotypes(path, layout=Layout(calls=True)).calls.T.tolist() == [[2, 1, 0], [1, 2, 0]]
    deep = read_genotypes(path, layout=Layout(min_depth=4))
    assert deep.calls.T.tolist() == [[-1, 1, -1], [1, -1, 0]]
    assert deep.notes == ("Treated 3 calls from fewer than 4 reads as missing.",)
    with pytest.raises(InputError, match="no DP or AD"):
        read_genotypes(write("b.vcf", vcf([["0/0", "0/1"]])), layout=Layout(min_depth=4))


def test_polyploids_keep_their_calls_and_say_so(write):
    data = read_genotypes(write("a.vcf", vcf([["0/0/0/1:2,1", "0/1/1/1:1,3"]], "GT:AD")))
    assert data.calls.tolist() == [[3], [1]] and "likelihoods and read counts of polyploids" in data.notes[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [("0/0:0,x,9", "s1 the call .* not numbers"), ("0/2:0,3,9", "no genotype"), ("0/0:0,3,9\t0/0", "12 columns")],
)
def test_faults_among_likelihoods_are_named(write, call, cause):
    with pytest.raises(InputError, match=f"Line 4 .*{cause}"):
        read_genotypes(write("a.vcf", vcf([["0/0:0,3,9"] * 2, ["0/0:0,3,9", call]], "GT:PL")))


BANDS = draw([1] * 12, 40)


def genalex_bands():
    rows = [f"s{i},all,{','.join(map(str, row))}" for i, row in enumerate(BANDS)]
    return "\n".join(["40,12,1,12", "AFLP,,,all", "Ind,Pop," + ",".join(f"b{at}" for at in range(40)), *rows])


def test_bands_in_every_coding(write):
    names = " ".join(f"b{at}" for at in range(40))

    def structure(words):
        return "".join(2 * f"s{i} {' '.join(words[n] for n in row)}\n" for i, row in enumerate(BANDS))

    silico = ["*,*,*" + ",1" * 12, "CloneID,CallRate,Reproducibility," + ",".join(f"s{i}" for i in range(12))]
    silico += [f"{at},1,1,{','.join('01-'[n] for n in row)}" for at, row in enumerate(BANDS.T)]
    params = {"NUMLOCI": 40, "LABEL": 1, "MARKERNAMES": 1, "RECESSIVEALLELES": 1, "MISSING": -9}
    write("stated/mainparams", "".join(f"#define {name} {value}\n" for name, value in params.items()))
    for path, dominant in (
        (write("genalex.csv", genalex_bands()), True),
        (write("table.csv", table(BANDS)), True),
        (write("a.str", f"{names}\n{structure(['0', '1', '-9'])}"), True),
        (write("b.str", f"{names}\n{'0 ' * 40}\n{structure(['0', '1', '-9'])}"), True),
        (write("stated/a.str", f"{names}\n{'2 ' * 40}\n{structure(['2', '1', '-9'])}"), None),
        (write("silico.csv", "\n".join(silico)), None),
    ):
        data = read_genotypes(path, layout=Layout(dominant=dominant))
        assert data.kind == "bands" and np.array_equal(data.calls, BANDS), path.name
        assert "read as dominant" in data.notes[-1]
    assert 1 - (1 - data.frequency) ** 2 == pytest.approx((BANDS == 1).sum(0) / (BANDS >= 0).sum(0), abs=1e-4)
    assert "40 dominant markers" in methods(analyse(data, kmax=2)).paragraph
    assert read_genotypes(path, layout=Layout(dominant=False)).ploidy == 1


def test_calls_that_may_be_bands_are_haploid_and_the_user_is_told(write):
    data = read_genotypes(write("a.csv", genalex_bands()))
    assert (data.kind, data.ploidy) == ("calls", 1) and sum("--dominant" in note for note in data.notes) == 1
    with pytest.raises(InputError, match="cannot be read as dominant markers"):
        read_genotypes(write("b.csv", table(draw([2] * 6))), layout=Layout(dominant=True))


def test_what_no_format_can_hold_is_not_converted(write):
    for path, cause in (
        (write("a.vcf", vcf([["0/0:0,3,9"] * 2], "GT:PL")), "--calls"),
        (write("b.vcf", vcf([["0/0/0/1"] * 2])), "Polyploid"),
    ):
        with pytest.raises(InputError, match=cause):
            write_genotypes(read_genotypes(path), path.with_name("out.bed"))
