"""Which sites lie on sex chromosomes or in organelles. Fitted as autosomes, they sort individuals by sex or lineage.

A name alone does not tell: 23 is X in people and an autosome in cattle, and sticklebacks number theirs I to XXI.

Y, W, M, MT and Pt are always skipped, and X and Z unless everyone shows two copies. PLINK's numbers for them are
skipped if over 5 % of individuals show one copy, by their lack of heterozygous calls. Haploid data are judged by name.
"""

import re
from collections.abc import Collection
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import EVERY, Bits
from whichk.core.data.blocks import lines_per_block, ranges
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci

PREFIX = re.compile(r"(chromosome|chrom|chr|group|linkage_?group|lg|super|scaffold)?[_.-]?")
# Marks an unplaced or alternative piece of a chromosome.
PIECE = re.compile(r"_(([a-z]{2}\d+(v\d+)?_)?(random|alt|fix)|unloc_\d+)$")
PAIRED = re.compile(r"[xz]|nc_000023\.\d+")  # X and Z: two copies in one sex
# Y, W and organelles: never two copies.
SINGLE = re.compile(r"[yw]|m|mt|mtdna|mito\w*|pt|pltd|chloroplast|nc_0(00024|12920)\.\d+")
ROMAN = re.compile(r"(?=[ivx])x{0,3}(ix|iv|v?i{0,3})")
MOST_SITES = 2000  # the most sites from which a chromosome is judged
FEWEST_EXPECTED = 8  # an individual is judged only if at least this many heterozygous calls are expected
# Fewer heterozygotes than this share of the expected mean one copy; errors and pseudo-autosomal sites leave some.
ONE_COPY = 0.2
NO_SECOND_COPY = 0.05  # below this share of its expected heterozygotes, a whole sample has one copy, as of Y or MT
# A numbered chromosome is taken for X if the share of individuals with one copy exceeds this, plus a multiple of the
# same share on the last few autosomes.
FEWEST_HEMIZYGOUS, OVER_AUTOSOMES = 0.05, 3


class Suspect(Enum):
    """Why a chromosome's name is in doubt."""

    SINGLE = auto()  # Y, W or an organelle: always skipped
    NAMED = auto()  # X or Z: skipped, unless the calls show two copies in everyone
    NUMBERED = auto()  # a number that may stand for a sex chromosome: kept, unless the calls show one copy in some


def suspects(names: Collection[str]) -> dict[str, Suspect]:
    """The chromosomes whose names leave room for doubt."""
    bare = {name: PIECE.sub("", PREFIX.sub("", name.lower(), count=1)) for name in names}
    roman = any(word != "x" and ROMAN.fullmatch(word) for word in bare.values())
    doubtful = {name: Suspect.SINGLE for name, word in bare.items() if SINGLE.fullmatch(word)}
    for name, word in bare.items():
        if PAIRED.fullmatch(word):
            doubtful[name] = Suspect.NUMBERED if roman and word == "x" else Suspect.NAMED
    numbers = {name: int(name) for name in names if name.isdecimal() and len(name) < 9}
    if 89 not in numbers.values():  # EIGENSOFT writes MT as 90 and XY as 91
        doubtful |= {name: Suspect.NUMBERED for name, number in numbers.items() if number == 90}
        numbers = {name: number for name, number in numbers.items() if number not in (90, 91)}
    # PLINK numbers X, Y, XY and MT after the last autosome.
    last = max(numbers.values(), default=0)
    if last < 100 and last != 22 and Suspect.NAMED not in doubtful.values():
        doubtful |= {name: Suspect.NUMBERED for name, number in numbers.items() if number >= max(last - 3, 19)}
    return doubtful


def names_in(chromosome: np.ndarray) -> list[str]:
    """The distinct chromosomes, in the order of the file."""
    starts = np.flatnonzero(np.append(True, chromosome[1:] != chromosome[:-1]))
    return list(dict.fromkeys(chromosome[starts].tolist())) if len(chromosome) else []


def not_autosomal(data: Genotypes) -> list[str]:
    """The chromosomes to skip as sex chromosomes or organelles, judged by their names and their heterozygotes."""
    chromosome = data.loci.chromosome
    if chromosome is None or not (doubtful := suspects(names := names_in(chromosome))):
        return []
    autosomes = [name for name in names if name not in doubtful]
    if data.ploidy == 1:  # haploid data may be of one chromosome on purpose, such as Y or mitochondria
        return [name for name, why in doubtful.items() if why is not Suspect.NUMBERED] if autosomes else []

    # Inbreeding and structure reduce heterozygosity on every chromosome alike, so calibrate each individual on its
    # autosomes.
    observed, expected, _ = _heterozygotes(data, ~on(chromosome, doubtful))
    heterozygosity_ratio = (observed + 0.1) / (expected + 1) if autosomes else np.ones(data.n_samples)

    def judge_copies(name: str) -> tuple[float, bool, bool]:
        """Judge a chromosome by its lack of heterozygotes.

        Returns the share of individuals with one copy, whether nearly all could be judged, and whether nobody has two
        copies.
        """
        observed, expected, variable = _heterozygotes(data, chromosome == name)
        expected *= heterozygosity_ratio
        judged = expected >= FEWEST_EXPECTED
        hemizygous_share = float((judged & (observed < ONE_COPY * expected)).sum() / max(int(judged.sum()), 1))
        all_hemizygous = (
            variable >= 3 and expected.sum() >= 2 * FEWEST_EXPECTED and observed.sum() < NO_SECOND_COPY * expected.sum()
        )
        return hemizygous_share, bool(5 * judged.sum() >= 4 * (expected > 0).sum() > 0), bool(all_hemizygous)

    skipped: list[str] = []
    x = None  # the number that stands for X, once it is known
    for name in sorted(doubtful, key=lambda name: (len(name), name)):
        if doubtful[name] is Suspect.SINGLE:
            skipped.append(name)
            continue
        hemizygous_share, enough_judged, all_hemizygous = judge_copies(name)
        after_x = x is not None and name.isdecimal() and int(name) in (x + 1, x + 3, 90)
        if doubtful[name] is Suspect.NAMED or after_x:
            skip = hemizygous_share > 0 or not enough_judged
        else:  # long runs of homozygosity also leave some individuals without heterozygotes
            on_autosomes = (judge_copies(autosome)[0] for autosome in autosomes[-3:])
            skip = all_hemizygous or (
                hemizygous_share > FEWEST_HEMIZYGOUS
                and hemizygous_share > FEWEST_HEMIZYGOUS + OVER_AUTOSOMES * max([0, *on_autosomes])
            )
        if skip:
            skipped.append(name)
            x = int(name) if x is None and name.isdecimal() and not all_hemizygous else x
    return [name for name in names if name in skipped]


def hemizygous(loci: Loci, all_chromosomes: bool) -> NDArray[np.bool_]:
    """The sites on sex chromosomes and organelles at which haploid calls are read as homozygous, as in a bed.

    Keeping them lets `not_autosomal` judge each such chromosome as a whole.
    """
    assert loci.chromosome is not None
    doubtful = suspects(names_in(loci.chromosome))
    return on(
        loci.chromosome, [name for name, why in doubtful.items() if all_chromosomes or why is not Suspect.NUMBERED]
    )


def on(chromosome: np.ndarray, names: Collection[str]) -> NDArray[np.bool_]:
    """Which sites lie on one of a few chromosomes."""
    mask = np.zeros(len(chromosome), bool)
    for name in names:
        mask |= chromosome == name
    return mask


def _heterozygotes(data: Genotypes, sites: NDArray[np.bool_]) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """Each individual's observed and Hardy–Weinberg expected heterozygous calls, and the number of variable sites."""
    columns = np.flatnonzero(sites)
    columns = columns[:: len(columns) // MOST_SITES + 1]
    observed, expected = np.zeros((2, data.n_samples))
    variable = 0
    for part in ranges(len(columns), lines_per_block(data.n_samples, least=16)):
        calls = Bits.unpack(data.bits, EVERY, columns[part], 2)  # `Doses` give their rounded calls
        called = calls >= 0
        p = (calls * called).sum(0, dtype=np.int32) / np.maximum(2 * called.sum(0, dtype=np.int32), 1)
        observed += (calls == 1).sum(1, dtype=np.int32)
        expected += np.einsum("ij,j->i", called, 2 * p * (1 - p))
        variable += int(np.count_nonzero(p * (1 - p)))
    return observed, expected, variable
