"""An order of individuals and loci that depends only on their calls.

Wherever the checks take a subset, cut the loci into blocks or break a tie, they do it in this order. So a file gives
the same findings however its rows and loci are sorted, and whichever allele it counts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.data.bits import BOTH, SOME, TILE, Words
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.jit import kernel

Keys = NDArray[np.uint32]


class Fingerprints(NamedTuple):
    """A hash of each individual's calls and of each column's. Sorting by them is as good as a random order."""

    individuals: Keys  # N
    columns: Keys  # one for each column of the calls


def scrambled(values: NDArray[np.integer]) -> Keys:
    """A 32-bit hash of each whole number."""
    mixed = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        mixed ^= mixed >> np.uint64(31)
        mixed *= np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32)).astype(np.uint32)


def minor_copies(data: Genotypes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each column, the copies of its minor allele, and a sign for the allele that the column counts.

    The sign is +1 if the column counts the minor allele, −1 if it counts the major one, and 0 in a tie.
    """
    copies = data.copies
    if data.doses:
        minor = np.rint(np.minimum(data.frequency, 1 - data.frequency) * copies).astype(np.int64)
        return minor, np.sign(np.round(0.5 - data.frequency, 6)).astype(np.int64)
    counted = np.rint(data.frequency * copies).astype(np.int64)
    return np.minimum(counted, copies - counted), np.sign(copies - 2 * counted)


def fingerprints(data: Genotypes) -> Fingerprints:
    """Hash the calls. An individual's hash sums a number for each call, and a column's sums its carriers' hashes.

    Calls are named by their copies of the minor allele. Columns that do not vary are passed over, since only some
    formats keep them.
    """
    minor, sign = minor_copies(data)
    values = np.zeros((3, len(minor)), np.uint32)
    for call, dose in enumerate((1 - sign, 3, 1 + sign)):  # for no copy, a heterozygote, and all copies
        values[call] = scrambled((data.called << 32) + 4 * minor + dose) * (minor > 0) | (minor > 0)
    individuals, columns = np.zeros(data.bits.words.shape[2], np.uint32), np.zeros(len(minor), np.uint32)
    _sum_hashes(data.bits.words, values, individuals, columns, False)
    individuals = scrambled(individuals)
    _sum_hashes(data.bits.words, values, individuals, columns, True)
    return Fingerprints(individuals[: data.n_samples], scrambled(columns))


def group_keys(keys: Keys, starts: Indices) -> Keys:
    """For each column, one hash of its whole locus or chromosome. `starts` has the first column of each of those."""
    sums = np.add.reduceat(keys, starts, dtype=np.uint32) if len(starts) else keys
    return np.repeat(scrambled(sums), np.diff(starts, append=len(keys)))


def ranks(order: Indices) -> Indices:
    """Each item's place in `order`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


@kernel
def _sum_hashes(words: Words, values: Keys, individuals: Keys, columns: Keys, by_column: bool) -> None:
    """Add each call's entry of `values` (3 × columns) to its individual's sum. A missing call adds 0.

    With `by_column`, sum the entries for each column instead, each multiplied by its individual's hash.
    """
    for column in range(len(columns)):
        tile, flag, total = column // TILE, np.uint32(1 << column % TILE), np.uint32(0)
        none, one, every = values[0, column], values[1, column], values[2, column]
        for i in range(len(individuals)):
            some, both = np.uint32(words[SOME, tile, i] & flag) != 0, np.uint32(words[BOTH, tile, i] & flag) != 0
            value = np.uint32((every if both else one) if some else (np.uint32(0) if both else none))
            if by_column:
                total = np.uint32(total + np.uint32(value * individuals[i]))
            else:
                individuals[i] += value
        columns[column] = total
