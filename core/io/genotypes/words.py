"""Shared by the readers of named alleles: numbering a file's distinct words, and telling missing codes from alleles."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.alleles import from_alleles
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.io.text import GAPS, as_number
from whichk.core.wording import quoted

BASES = frozenset("ACGTacgt")
# The two alleles that one letter stands for in a diploid.
IUPAC = dict(zip("ACGTRYSWKM", ("AA", "CC", "GG", "TT", "AG", "CT", "CG", "AT", "GT", "AC"), strict=True))
NO_ALLELE = GAPS | {"N", "n"}
NINES = ("9", "99", "999", "9999")
SPELT_OUT = re.compile(r"-?\d+[.,](0{1,2}|\d+[eE]\+\d\d?)")
ALLELE = re.compile(r"\d+(\.[1-3])?|[ACGTacgt]")  # 9.3 is nine repeats and three bases
Coded = NDArray[np.unsignedinteger]


class Codes(dict[str, int]):
    """Maps each distinct word of a file to a number, so that a cell takes one byte, or two if there are many words."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __missing__(self, word: str) -> int:
        if (plain := _without_decimals(word)) != word:
            return self[plain]
        if len(self) == 65_535:
            raise InputError(f"{self.name} has tens of thousands of different values, so they are no alleles.")
        self[word] = len(self)
        return self[word]

    def row(self, words: Sequence[str]) -> Coded:
        """The codes of a row's words. New words get new codes."""
        try:
            return np.frombuffer(bytes(map(self.__getitem__, words)), np.uint8)
        except ValueError:
            return np.fromiter(map(self.__getitem__, words), np.uint16)

    def split(self, genotypes: Coded, alleles_of: Callable[[str], Sequence[str]]) -> tuple[Coded, "Codes"]:
        """Split calls (N × L, coded by this object) into N × L × ploidy alleles, and give those their own `Codes`."""
        alleles = Codes(self.name)
        return np.stack([alleles.row(alleles_of(word)) for word in self])[genotypes], alleles


@lru_cache(4096)
def _without_decimals(word: str) -> str:
    """Turn 104.0 back into 104. pandas writes whole numbers so in a column with gaps."""
    value = as_number(word.replace(",", ".")) if SPELT_OUT.fullmatch(word) else None
    return str(int(value)) if value is not None and value.is_integer() else word


def is_allele(word: str) -> bool:
    """Whether a word could be an allele or a missing code."""
    return word.removeprefix("-").isdecimal() or word in BASES or word in NO_ALLELE


def polyploid(name: str, sign: str) -> InputError:
    """The error for polyploids in a format that cannot hold them. `sign` says how they were recognised."""
    return InputError(f"{name} is polyploid: {sign}. Polyploids are read only from a VCF or a table of dosages.")


def missing_codes(alleles: Coded, codes: Codes, given: str | None = None, usual: Collection[str] = ()) -> list[str]:
    """The words that mean a missing allele: gaps, negative numbers, and 0 or nines if they do not behave as alleles.

    A code that the user has `given` replaces these guesses. The format's `usual` codes count as missing unless they
    must be alleles.
    """
    missing = [word for word in codes if word == given or word in NO_ALLELE]
    if given is not None:
        return missing
    missing += [word for word in codes if word[:1] == "-" and word[1:].isdecimal()]
    block = _first_loci(alleles)

    def real(*but: str) -> list[str]:
        return [word for word in codes if word not in (*missing, *but)]

    for word in filter(codes.__contains__, reversed(NINES)):
        others = real(word)
        calls, mixed = _count_mixed_calls(block, codes[word], [codes[other] for other in others])
        is_far_above_others = len(others) > 1 and all(
            2 * int(other) < int(word) for other in others if other.isdecimal()
        )
        if is_far_above_others and 4 * mixed <= calls:
            missing.append(word)
    if "0" not in codes or set(real()) <= {"0", "1"}:
        return missing
    if "0" in usual:
        return [*missing, "0"]
    # 0 is the missing code of PLINK, Stacks and GenAlEx, but an allele for ipyrad and for some simulators.
    other = np.isin(block, [codes[word] for word in real("0")])
    calls, mixed = _count_mixed_calls(block, codes["0"], [codes[word] for word in real("0")])
    varied = np.where(other, block, 0).max((0, 2)) > np.where(other, block, np.iinfo(block.dtype).max).min((0, 2))
    is_third_allele = varied[(block == codes["0"]).any((0, 2))]
    is_snp_allele = (alleles.shape[2] == 1 or mixed > 0) and 4 * is_third_allele.sum() < len(is_third_allele)
    is_one_of_many = "1" in codes and 2 * mixed > calls >= 20
    return missing if is_snp_allele or is_one_of_many else [*missing, "0"]


def check_no_hidden_code(alleles: Coded, codes: Codes, missing: Collection[str]) -> None:
    """Raise if an allele behaves like a missing code: it occurs at many loci, but never in a heterozygote."""
    block = _first_loci(alleles)
    real = [code for word, code in codes.items() if word not in missing]
    if len(real) < 3 or alleles.shape[2] == 1:
        return
    called = np.isin(block, real).all(2)
    heterozygous = called & (block[..., 0] != block[..., 1])
    if 10 * heterozygous.sum() < called.sum():
        return
    for word in set(codes).difference(missing, (list(codes)[code] for code in np.unique(block[heterozygous]))):
        where = called & (block[..., 0] == codes[word])
        if where.sum() >= 5 and (where.any(0) & heterozygous.any(0)).sum() >= 3:
            raise InputError(
                f"In {codes.name}, {quoted(word)} comes at many loci but never beside another allele. If it stands "
                "for a missing call, set it as the missing code. If it is an allele, set that code to -9."
            )


def as_calls(
    alleles: Coded,
    codes: Codes,
    missing: Collection[str],
    samples: Sequence[str] | None,
    labels: Sequence[str] | None,
    ids: Sequence[str] | None,
) -> Genotypes:
    """Make genotypes from coded alleles (N × L × ploidy).

    If the data look like SNPs (100 or more loci, with at most four alleles in all), a few loci with a third allele are
    skipped. Otherwise every allele gets a column.
    """
    names = [None if word in missing else str(int(word)) if word.isdecimal() else word for word in codes]
    if len({name.upper() for name in names if name}) > 1:  # else A and a are a locus's two alleles, as Mendel wrote
        names = [name and name.upper() for name in names]
    snps = len(set(names) - {None}) <= 4 and alleles.shape[1] >= 100
    sites = Loci.of(id=as_text(ids)) if ids else None
    return from_alleles(alleles, names, samples=samples, labels=labels, sites=sites, spare=0.1 if snps else 0)


def stacked(rows: list[Coded]) -> Coded:
    """Stack the rows, and empty the list to free their memory."""
    table = np.stack(rows)
    rows.clear()
    return table


def first_non_allele(codes: Iterable[str], missing: Collection[str]) -> str | None:
    """The first word that is neither an allele nor a missing code."""
    return next((word for word in codes if word not in missing and not ALLELE.fullmatch(word)), None)


def _first_loci(alleles: Coded) -> Coded:
    """The first loci, enough to see how a code behaves."""
    return alleles[:, : max(50_000 // len(alleles), 100)]


def _count_mixed_calls(block: Coded, code: int, others: list[int]) -> tuple[int, int]:
    """The number of calls that contain `code`, and how many of them also contain one of `others`."""
    calls = block[(block == code).any(2)]
    return len(calls), int(np.isin(calls, others).any(1).sum())
