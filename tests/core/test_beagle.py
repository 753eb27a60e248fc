"""Beagle files of genotype likelihoods."""

import gzip
from contextlib import nullcontext

import numpy as np
import pytest

from whichk.core import InputError, read_genotypes
from whichk.core.io import limits

TEXT = (
    "marker\tallele1\tallele2\tInd0\tInd0\tInd0\tInd1\tInd1\tInd1\n"
    "scaffold_1_100\t2\t0\t0.000070\t0.333333\t0.666596\t1.000000\t0.000000\t0.000000\n"
    "scaffold_1_250\t3\t1\t0.333333\t0.333333\t0.333333\t2e-1\t8.0E-01\t0\n"
)


def read(tmp_path, text, name="a.beagle", **more):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_genotypes(tmp_path / name, **more)


@pytest.mark.parametrize(
    "text",
    [TEXT, TEXT.replace("\n", "\r\n\r\n"), "\ufeff" + TEXT.replace("\t", " ").strip(), gzip.compress(TEXT.encode())],
)
def test_likelihoods_and_loci_are_read(tmp_path, text):
    data = read(tmp_path, text, "genolike.txt")
    expected = [[[0.666596, 0.333333, 0.00007], [1 / 3] * 3], [[0, 0, 1], [0, 0.8, 0.2]]]
    assert data.doses.decoded() == pytest.approx(np.array(expected), abs=2e-5)
    assert (data.format, data.kind, data.calls.tolist()) == ("Beagle", "likelihoods", [[0, -1], [2, 1]])
    loci = data.loci
    assert (loci.chromosome.tolist(), loci.position.tolist()) == (["scaffold_1"] * 2, [100, 250])
    assert (loci.allele.tolist(), loci.other.tolist()) == (["G", "T"], ["A", "C"])


@pytest.mark.parametrize("labels", ["Ind1 south\nInd0 north\n", "north\nsouth\n", "north a\nsouth b\n"])
def test_labels_go_by_angsds_names_or_by_order(tmp_path, labels):
    (tmp_path / "pop").write_text(labels.replace("north a\nsouth b", "a north\nb south"))
    assert read(tmp_path, TEXT, labels=tmp_path / "pop").labels == ("north", "south")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:-12], "Line 3 .* 7 columns, but the header has 9. The file is cut off"),
        (gzip.compress(TEXT.encode())[:-20], "cut-off or damaged gzip"),
        (TEXT.replace("2e-1", "-0.7"), "Line 3 .* gives Ind1 the likelihood .-0.7.*not a logarithm"),
        (TEXT.replace("0.000070", "0,00007"), "Line 2 .* gives Ind0 the likelihood .0,00007"),
        (TEXT.replace("2e-1", "nan"), "the likelihood .nan"),
        (TEXT.replace("\t0\n", "\t0\t0\n"), "10 columns"),
        (TEXT + TEXT, "Line 4 .* second header"),
        (TEXT.replace("Ind1\n", "Ind2\n"), "each individual three times"),
        (TEXT.split("\n")[0], "no sites"),
        ("I id a a\nM rs1 A C\n", "does not begin as a Beagle file of likelihoods"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_file_far_past_the_limit_is_refused_from_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOSES", 100_000)
    header, line, _ = TEXT.splitlines(keepends=True)
    seen = []
    with pytest.raises(InputError, match=r"about 400,\d+ calls, and the limit .* is 100,000|about 399"):
        read(tmp_path, header + line * 200_000, check=lambda _, n_snps: seen.append(n_snps))
    assert len(seen) == 1


@pytest.mark.parametrize(("limit", "refused"), [(1_600_000, True), (2_000_000, False)])
def test_a_file_near_the_limit_is_refused_early_or_read_whole(tmp_path, monkeypatch, limit, refused):
    monkeypatch.setattr(limits, "DOSES", limit)
    header, seen = "marker\tallele1\tallele2" + "".join(f"\tInd{i // 3}" for i in range(600)) + "\n", []
    with pytest.raises(InputError, match="the limit for likelihoods") if refused else nullcontext():
        read(
            tmp_path, header + ("m\t0\t1" + "\t0.9\t0.1\t0.0" * 200 + "\n") * 10_000, check=lambda _, n: seen.append(n)
        )
    assert seen[-1] < 4000 if refused else seen[-1] == 10_000
