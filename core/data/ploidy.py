"""Individuals whose number of copies the file does not state, and only their calls show."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME
from whichk.core.data.doses import Codes, Dosages
from whichk.core.data.genotypes import Genotypes

CONVINCING = 14  # where this many calls of a kind are expected, the chance of seeing none is under one in a million
OUTBRED = 0.25  # a sample is outbred if it has at least this share of the heterozygosity that random mating gives


def of_counts(counts: NDArray[np.int8], ploidies: NDArray[np.integer], *rest: object, **named: object) -> Genotypes:
    """`Genotypes.of` for counts out of each individual's own ploidy. Unless all are 1 or all 2, it uses `Dosages`."""
    highest = int(ploidies.max())
    if ploidies.min() == highest <= 2:
        return Genotypes.of(counts, highest, *rest, **named)
    return Genotypes(Dosages.of_counts(counts, ploidies), highest, *rest, **named)  # type: ignore[arg-type]


def with_haploids(data: Genotypes, haploid: NDArray[np.bool_]) -> Genotypes:
    """Diploid calls, in which the homozygotes of the individuals marked as `haploid` become single copies."""
    if haploid.all():
        return replace(data, ploidy=1)
    ploidies = 2 - haploid.astype(np.int8)

    def coded(part: slice) -> Codes:
        return Dosages.encode(data.block(columns=part).T >> haploid.astype(np.int8), ploidies)

    return replace(data, bits=Dosages.of_codes(map(coded, data.snp_blocks()), ploidies)) if haploid.any() else data


def without_heterozygotes(data: Genotypes) -> NDArray[np.bool_]:
    """A mask of the diploids who have no heterozygous call, although any of the others would have had many.

    They are haploid, or were called from one read at each site, or are fully inbred. In each case one copy was drawn.
    None is marked among selfers, or where heterozygosity just tails off to 0, as in populations with little diversity.
    """
    heterozygotes = np.zeros(data.n_samples, np.int64)
    for tiles in data.bits.tile_blocks():
        words = data.bits.words[:, tiles, : data.n_samples]
        heterozygotes += np.bitwise_count(words[SOME] & ~words[BOTH]).sum(0, np.int32)
    homozygous = heterozygotes == 0
    if homozygous.all() or not homozygous.any():
        return np.zeros(data.n_samples, bool)
    rates = heterozygotes[~homozygous] / data.loci_called[~homozygous]
    are_outbred = np.median(rates) > OUTBRED * np.mean(2 * data.frequency * (1 - data.frequency))
    return homozygous & are_outbred & (rates.min() * data.loci_called >= CONVINCING)


def from_highest_counts(counts: NDArray[np.int8]) -> NDArray[np.int8]:
    """Each row's ploidy in a table of polyploids' dosages.

    It is the table's highest count, unless the row's own highest is lower than chance allows.
    """
    highest, called = counts.max(1).clip(1), (counts >= 0).sum(1)
    ploidies, assigned = np.full(len(counts), highest.max()), highest == highest.max()
    for count in np.unique(highest[~assigned])[::-1]:
        # The individuals of the next higher ploidy show how often a count would exceed this one.
        higher = assigned & (ploidies == ploidies[assigned].min())
        rate = np.median((counts[higher] > count).sum(1) / np.maximum(called[higher], 1))
        rows = highest == count
        ploidies[rows] = np.where(rate * called[rows] >= CONVINCING, count, ploidies[assigned].min())
        assigned |= rows
    return ploidies.astype(np.int8)
