"""Siblings among haploids and inbred lines, from many markers.

Without heterozygotes, a family is just as alike as a population that has lost half of its diversity. But it has two
haplotypes at most. So whatever varies in it has a frequency of one half, and neighbouring SNPs part it in the same way.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.checks.king import BLOCKS, THIRD_DEGREE
from whichk.core.checks.markers import Floats, some
from whichk.core.data.genotypes import Genotypes

MOST_LINES = 64
STAYS = 0.95  # the least chance that a line has the same haplotype at one variable SNP as at the next
FEWEST_VARIABLE = 2 * BLOCKS

Calls = NDArray[np.int8]


def _homozygous(data: Genotypes, rows: Indices, columns: Indices) -> Calls:
    """Rows × columns of 1 and −1, with 0 for a missing call or a heterozygote."""
    calls = data.block(some(rows, MOST_LINES), columns)
    return (calls == data.ploidy).astype(np.int8) - (calls == 0)


def _apart(a: Calls, b: Calls) -> tuple[Floats, Floats]:
    """Two arrays of blocks × rows of `a` × rows of `b`: the calls that differ, and those that both have."""
    blocks = zip(*(np.array_split(each.astype(np.float32), BLOCKS, axis=1) for each in (a, b)), strict=True)
    shared, product = np.array([(np.abs(x) @ np.abs(y).T, x @ y.T) for x, y in blocks], float).swapaxes(0, 1)
    return (shared - product) / 2, shared


def _ratio(top: Floats, bottom: Floats) -> tuple[Floats, Floats]:
    """Of the sums over blocks, which are the first axis, and its error."""
    total = np.maximum(bottom.sum(0), 1e-9)
    value = top.sum(0) / total
    return value, np.linalg.norm(top - value * bottom, axis=0) / total * np.sqrt(BLOCKS / (BLOCKS - 1))


def is_cross(data: Genotypes, rows: Indices, columns: Indices) -> bool:
    """Whether three or more lines are the children of two. `columns` are in the genome's order."""
    calls = _homozygous(data, rows, columns)
    ones, zeros = (calls > 0).sum(0), (calls < 0).sum(0)
    varies = (ones > 0) & (zeros > 0)
    if varies.sum() < FEWEST_VARIABLE or not _equally_apart(calls):
        return False
    if not data.loci.by_allele and _in_tracts(calls[:, varies]):
        return True
    called, p = np.maximum(ones + zeros, 2), data.frequency[columns]
    own = np.sum(ones * zeros / called / (called - 1))
    kept = 2 * own / np.sum((ones * (1 - p) + zeros * p) / called)
    return any(_halves(ones, zeros, power, min(kept, 0.99)) for power in (1, 2) if len(calls) >= 4 * power)


def _equally_apart(calls: Calls) -> bool:
    """Siblings differ only by chance in how alike they are, unlike the members of two populations or of a clonal tree.

    The two farthest apart may be the parents.
    """
    first, second = np.triu_indices(len(calls), 1)
    value, error = _ratio(*(each[:, first, second] for each in _apart(calls, calls)))
    kept = np.argsort(value)[: -1 if len(calls) > 4 else None]
    noise = 1.5 * np.mean(error[kept] ** 2)  # a chromosome may run on into the next block
    return bool(value[kept].var(ddof=1) < noise * (1 + 3 * np.sqrt(2 / (len(kept) - 1))) + (0.07 * value.mean()) ** 2)


def _in_tracts(calls: Calls) -> bool:
    both = calls[:, 1:] * calls[:, :-1]
    shared = np.abs(both).sum(0)
    same = (np.abs(both.sum(0)) == shared)[shared >= 3]
    return len(same) >= FEWEST_VARIABLE and float(same.mean()) > max(STAYS ** len(calls), 0.5)


def _halves(ones: Indices, zeros: Indices, power: int, kept: float) -> bool:
    """Whether the mean of (pq)^(power + 1) over that of (pq)^power is a cross's 1/4, and beyond a population's.

    A population that has `kept` a share of its diversity reaches most if every frequency began at one half, or else
    once they have spread evenly. The second power needs more lines, and is blind to a misread call.
    """
    called = ones + zeros
    moments = [1.0 * (called >= 2 * power + 2)]
    for i in range(power + 1):
        moments.append(moments[-1] * (ones - i) * (zeros - i) / np.maximum((called - 2 * i) * (called - 2 * i - 1), 1))
    top, bottom = (np.array([block.sum() for block in np.array_split(each, BLOCKS)]) for each in moments[:-3:-1])
    value, error = _ratio(top, bottom)
    most = (1 - 1 / (max(kept / (1 - kept), 2) + 2 * power + 1)) / 4
    return bool(value > (most + 0.25) / 2 and value > most + 2 * error)


def lines_stand_apart(data: Genotypes, family: Indices, others: Indices, columns: Indices) -> bool:
    """Whether a cross is clearly farther from `others` than its parents were from each other: twice its children."""
    calls = _homozygous(data, family, columns)
    pairs = np.triu_indices(len(calls), 1)
    within, error = _ratio(*(each[:, *pairs].sum(1) for each in _apart(calls, calls)))
    across = _ratio(*(each.sum(1) for each in _apart(calls, _homozygous(data, others, columns))))[0]
    return bool(across.mean() > 2 * (within + 2 * error) * (1 + 2 * THIRD_DEGREE) and across.min() > 2 * within)
