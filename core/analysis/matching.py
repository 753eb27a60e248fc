"""New genotypes in the terms of a fit: its loci, counting its alleles.

A/T and C/G SNPs are dropped unless 20 other SNPs show one strand and none the other. So are mismatched alleles,
duplicates and regions that the fit set aside. A call with an allele that the fit never saw is missing.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import Bits
from whichk.core.data.doses import Dosages
from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.data.loci import TEXT, Loci
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.wording import listed

Indices = NDArray[np.intp]
Key = Literal["position", "ID", "order"]

FEWEST_SNPS, FEWEST_LOCI = 100, 5  # loci that must match, or half of the fit's if that is fewer
AGREEMENT = 0.75  # the share of paired loci that must have the same alleles. By chance a third would, on either strand
FEWEST_ON_ONE_STRAND = 20  # SNPs that must show the same strand, with none against, for A/T and C/G SNPs to be trusted
FLIPPED = 0.02  # if a larger share of the SNPs match only as complements, the strands differ
ENOUGH_PAIRED = 0.9  # once this share of the loci are paired by position, IDs are not tried
NAMELESS = ("", "0", ".", "N", "-9")
PLINK_NUMBERS = {"X": "23", "Y": "24", "XY": "25", "PAR1": "25", "PAR2": "25", "M": "26", "MT": "26"}
BASES = ("A", "C", "G", "T")  # coded 1 to 4, so that a base and its complement sum to 5


@dataclass(frozen=True)
class Matching:
    """Counts of the fit's loci. Those that are `used`, `ambiguous`, `duplicated` or `different` have a partner."""

    by: Key
    n_fitted: int
    used: int
    swapped: int = 0  # of those used: the data counted the other allele
    flipped: int = 0  # of those used: the data were on the other strand
    ambiguous: int = 0  # A/T and C/G, where strands may differ
    duplicated: int = 0
    different: int = 0  # in their alleles
    foreign_calls: int = 0  # with an allele that the fit never saw, which are taken as missing

    @property
    def absent(self) -> int:
        return self.n_fitted - self.used - self.ambiguous - self.duplicated - self.different


class Matched(NamedTuple):
    """The new genotypes at the matched loci, counting the fit's alleles."""

    data: Genotypes
    columns: Indices  # for each of their columns, the column of the fit's P
    matching: Matching


def match_loci(fitted: Loci, data: Genotypes) -> Matched:
    """Match `data` to the `fitted` loci by position or by ID, whichever pairs more loci with the same alleles.

    Raises InputError if too few match.
    """
    if fitted.allele is None:
        raise InputError(
            "This fit stored no alleles, so there is no telling which allele its frequencies are for. That is so of "
            "tables of counts, and of whichk 0.1.0's results. Fit the references again, from a file that names alleles."
        )
    if data.loci.allele is None:
        raise InputError("The new genotypes name no alleles, so they cannot be matched. Bring them as VCF or PLINK.")
    compare = _by_allele if fitted.by_allele or data.loci.by_allele else _as_snps
    tried: list[tuple[Matched, bool]] = []
    for by in _keys(fitted, data.loci):
        ours, theirs, duplicated = _pair(fitted, data.loci, by)
        matched, agree = compare(fitted, data, ours, theirs, Matching(by, len(fitted), 0, duplicated=duplicated))
        tried.append((matched, agree))
        if agree and len(ours) > ENOUGH_PAIRED * min(len(fitted), data.n_snps):
            break
    best, agree = max(tried, key=lambda each: each[0].matching.used * (1 if each[1] else 1e-9))
    counts, least = best.matching, min(FEWEST_LOCI if fitted.by_allele else FEWEST_SNPS, -(-len(fitted) // 2))
    if not agree:
        raise InputError(
            f"The loci that match the fit's by {counts.by} have other alleles too often to be the same loci. Were both "
            "called on the same reference, with alleles coded alike?"
        )
    if counts.used < least:
        lost = f", once {counts.ambiguous:,} A/T and C/G SNPs are dropped" if counts.ambiguous else ""
        raise InputError(
            f"Only {counts.used:,} of the fit's {len(fitted):,} loci can be matched{lost}, and at least {least} are "
            f"needed. The fit's begin {_examples(fitted)}, and the new ones {_examples(data.loci)}."
        )
    return best


def _examples(loci: Loci) -> str:
    """The first two loci in words, for an error message."""

    def name(column: int) -> str:
        words = [] if loci.id is None else [loci.id[column]]
        if loci.chromosome is not None and loci.position is not None:
            words.append(f"at {loci.chromosome[column]}:{loci.position[column]}")
        return " ".join(words)

    return listed([name(column) for column in _first_columns(loci)[:2]])


def _first_columns(loci: Loci) -> Indices:
    return loci.edges[:-1] if loci.by_allele else np.arange(len(loci))


def _keys(one: Loci, other: Loci) -> list[Key]:
    """The ways in which two sets of loci can be matched, in order of preference."""
    keys: list[Key] = []
    if all(each.position is not None and each.chromosome is not None for each in (one, other)):
        keys.append("position")
    if one.id is not None and other.id is not None:
        keys.append("ID")
    nameless = any(each.id is None and each.position is None for each in (one, other))
    if not keys and not (nameless and one.n_read == other.n_read):
        raise InputError(
            "The fit's loci and the new ones have neither positions nor IDs in common to be matched by, and are not "
            "the same list."
        )
    return keys or ["order"]


def _numbered(texts: np.ndarray) -> tuple[list[str], Indices]:
    """The distinct texts, and each one's place among them. A run of equal ones is looked up once."""
    if texts.dtype == "U1":
        points = np.ascontiguousarray(texts).view(np.uint32)
        seen = np.bincount(points) > 0
        return [chr(point).strip("\0") for point in np.flatnonzero(seen)], (np.cumsum(seen) - 1)[points]
    starts, places = np.flatnonzero(np.append(True, texts[1:] != texts[:-1])), dict[str, int]()
    runs = [places.setdefault(text, len(places)) for text in texts[starts].tolist()]
    return list(places), np.repeat(runs, np.diff(starts, append=len(texts)))


def _codes(
    texts: np.ndarray, known: dict[str, int], prefix: str = "", aliases: dict[str, str] | None = None
) -> Indices:
    """A number for each text, whatever its case, prefix and leading zeros. `known` gains the new ones."""
    names, places = _numbered(texts)
    bare = (name.upper().removeprefix(prefix) for name in names)
    plain = ((aliases or {}).get(name, name) for name in bare)
    return np.array([known.setdefault(name.lstrip("0") or "0", len(known)) for name in plain])[places]


def _alleles(*both: Loci) -> list[Indices]:
    """For each set of loci, the codes (2 × columns) of the counted allele and the other. 0 is an unknown allele."""
    known = dict.fromkeys(NAMELESS, 0) | {base: code for code, base in enumerate(BASES, 1)}
    return [
        np.array([np.zeros_like(loci.index) if a is None else _codes(a, known) for a in (loci.allele, loci.other)])
        for loci in both
    ]


def _pair(fitted: Loci, new: Loci, by: Key) -> tuple[Indices, Indices, int]:
    """The paired loci's indices in `fitted` and in `new`, and how many of the fit's stay unpaired as duplicates."""
    both, chromosomes, ids = (fitted, new), dict[str, int](), dict.fromkeys(NAMELESS[:3], -1)

    def keys(loci: Loci) -> NDArray[np.int64]:
        """Each locus's position, ID or index as one number, which is negative for a locus that has none."""
        first = _first_columns(loci)
        if by == "position" and loci.chromosome is not None and loci.position is not None:
            packed = (_codes(loci.chromosome, chromosomes, "CHR", PLINK_NUMBERS).astype(np.int64) << 40) + loci.position
            return np.where(loci.position > 0, packed, -1)[first]
        if by == "ID" and loci.id is not None:
            return np.array([ids.setdefault(name, len(ids)) for name in loci.id[first].tolist()])
        return loci.index[first]

    own, other = map(keys, both)
    (names, first, count), (their_names, their_first, their_count) = (
        np.unique(each, return_index=True, return_counts=True) for each in (own, other)
    )
    shared, a, b = np.intersect1d(names, their_names, assume_unique=True, return_indices=True)
    single = (count[a] == 1) & (their_count[b] == 1)
    partner = np.full(len(own), -1)
    partner[first[a[single & (shared >= 0)]]] = their_first[b[single & (shared >= 0)]]
    doubtful = [np.flatnonzero(np.isin(each, shared[~single & (shared >= 0)])) for each in (own, other)]
    if len(doubtful[0]):
        _tell_apart(both, (own, other), doubtful, partner)
    ours = np.flatnonzero(partner >= 0)
    return ours, partner[ours], int((partner[doubtful[0]] < 0).sum())


def _tell_apart(both: tuple[Loci, Loci], keys: tuple[np.ndarray, ...], rows: list[Indices], partner: Indices) -> None:
    """Loci that share a key, as the parts of a split site do, are paired by their alleles and then by their IDs."""
    sides = []
    for loci, key, among, alleles in zip(both, keys, rows, _alleles(*both), strict=True):
        columns = _first_columns(loci)[among]
        names = np.full(len(among), "", TEXT) if loci.id is None else loci.id[columns]
        marks = zip(key[among].tolist(), *np.sort(alleles[:, columns], axis=0).tolist(), names.tolist(), strict=True)
        sides.append(dict(zip(among.tolist(), marks, strict=True)))
    for length in (3, 4):
        counts = [Counter(mark[:length] for mark in side.values()) for side in sides]
        theirs = {mark[:length]: row for row, mark in sides[1].items()}
        for row, mark in sides[0].items():
            if counts[0][mark[:length]] == counts[1][mark[:length]] == 1:
                partner[row] = theirs[mark[:length]]


def _as_snps(fitted: Loci, data: Genotypes, ours: Indices, theirs: Indices, counts: Matching) -> tuple[Matched, bool]:
    """Align the alleles and strands of the paired SNPs `ours` and `theirs`. Also returns whether enough agree."""
    own, new = _alleles(fitted, data.loci)
    own, new = own[:, ours], new[:, theirs]

    def complement(codes: Indices) -> Indices:
        return np.where((codes > 0) & (codes <= len(BASES)), len(BASES) + 1 - codes, codes)

    def fits(codes: Indices) -> NDArray[np.bool_]:
        """Which SNPs have the fit's alleles in this order. A SNP that does not vary in a file may name only one."""
        same = (own == codes) & (own > 0)
        return same.any(0) & (same | (own == 0) | (codes == 0)).all(0)

    same, swapped, flipped, flipped_and_swapped = (
        fits(new),
        fits(new[::-1]),
        fits(complement(new)),
        fits(complement(new)[::-1]),
    )
    direct, opposite = same | swapped, flipped | flipped_and_swapped
    # A lone allele that is not the fit's may as well be a third one, so only whole pairs show another strand.
    both_named = (own > 0).all(0) & (new > 0).all(0)
    strands_differ = (
        (opposite & ~direct & both_named).any() or (opposite & ~direct).mean() > FLIPPED if len(ours) else False
    )
    trusted = not strands_differ and (direct & ~opposite).sum() >= min(FEWEST_ON_ONE_STRAND, len(ours) // 2 + 1)
    ambiguous = (same & flipped_and_swapped | swapped & flipped) & (not trusted)
    used = (direct | opposite & strands_differ) & ~ambiguous
    swap = np.where(direct, ~same, ~flipped)[used]
    counts = replace(
        counts,
        used=int(used.sum()),
        swapped=int(swap.sum()),
        flipped=int((used & ~direct).sum()),
        ambiguous=int(ambiguous.sum()),
        different=int((~used & ~ambiguous).sum()),
    )
    bits = data.bits
    if not np.array_equal(theirs[used], np.arange(data.n_columns)):
        bits = bits.take_columns(theirs[used])
    bits = bits.swapped(swap) if swap.any() else bits
    agree = counts.different <= (1 - AGREEMENT) * len(ours)
    return _matched(fitted, data, bits, ours[used], counts), agree


def _by_allele(fitted: Loci, data: Genotypes, ours: Indices, theirs: Indices, counts: Matching) -> tuple[Matched, bool]:
    """Like `_as_snps`, where either side has many alleles. Alleles are matched by name, such as their length."""
    if data.kind in ("likelihoods", "bands"):
        raise InputError("Genotype likelihoods and bands cannot be placed on a fit of loci with many alleles.")
    own, new = _alleles(fitted, data.loci)
    parts, columns, seen, foreign = [np.empty((data.n_samples, 0), np.int8)], [], 0, 0
    for locus, partner in zip(ours, theirs, strict=True):
        checkpoint()
        here, there = fitted.columns_of(np.array([locus])), data.loci.columns_of(np.array([partner]))
        calls, names = data.block(columns=there), new[0, there]
        called = calls[:, 0] >= 0
        if not data.loci.by_allele:
            calls, names = np.hstack([calls, data.ploidies[:, None] - calls]), new[:, there[0]]
        wanted = own[0, here] if fitted.by_allele else own[:, here[0]]
        copies = calls @ ((names[:, None] == wanted) & (wanted > 0)).astype(np.int8)
        known = called & (copies.sum(1) == data.ploidies)
        seen, foreign = seen + int(called.sum()), foreign + int((called & ~known).sum())
        if 2 * known.sum() >= called.sum() or called.sum() < 4:  # else its alleles are probably named otherwise
            parts.append(np.where(known[:, None], copies[:, : len(here)], np.int8(MISSING)))
            columns += here.tolist()
    used = len(parts) - 1
    counts = replace(counts, used=used, different=len(ours) - used, foreign_calls=foreign)
    calls = np.hstack(parts)
    bits = Dosages.of_counts(calls, data.ploidies) if data.doses else Bits.of(calls, data.ploidy)
    matched = _matched(fitted, data, bits, np.array(columns, np.intp), counts)
    return matched, foreign <= seen / 2


def _matched(fitted: Loci, data: Genotypes, bits: Bits, columns: Indices, counts: Matching) -> Matched:
    loci = fitted if len(columns) == len(fitted.index) else fitted.take(columns)
    return Matched(replace(data, bits=bits, loci=loci, truth=None), columns, counts)
