"""Kinship where calls are likelihoods, or counts out of any number of copies.

It is KING's idea (see king.py): one less the chance that two individuals' alleles differ, over the chance that two of
one individual's own do. Both chances are estimated from the calls' scores, so few reads add noise but no bias. A
haploid, a band or a single read says nothing of the second chance, so each pair needs one member who does.
"""

from dataclasses import dataclass, field

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.findings import Links, as_links
from whichk.core.checks.king import UNLINKED, King, critical_errors, thinned
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.data.doses import Doses
from whichk.core.runtime.scheduler import checkpoint

BLOCKS = 32  # of the genome, whose disagreement gives the errors
FEWEST_LOCI = 20  # from which an individual's heterozygosity is measured
UNKNOWN = 1e3  # the error of a kinship that cannot be measured


@dataclass(frozen=True, eq=False, kw_only=True)
class DoseKing(King):
    """The kinships of all pairs of `rows`. Entry (i, j) goes by the heterozygosity of the i-th."""

    rows: Indices
    kinship: Singles = field(repr=False)
    error: Singles = field(repr=False)

    def of_pairs(self, first: Indices, second: Indices) -> tuple[Floats, Floats]:
        """The mean of each pair's two kinships by their precision, and the smaller of their errors."""
        place = np.zeros(self.rows.max() + 1, np.intp)
        place[self.rows] = np.arange(len(self.rows))
        both = np.array([place[first], place[second]])
        values, errors = self.kinship[both, both[::-1]], self.error[both, both[::-1]].astype(float)
        return np.average(values, 0, errors**-2), errors.min(0)

    def close_pairs(self) -> Links:
        """The pairs of the third degree or closer, whose kinship is clear of its error by one's heterozygosity.

        The other's must not refute it, since a hybrid or a contaminated sample has too much.
        """
        clear = self.kinship - self.false_kinship > critical_errors(len(self.rows)) * self.error
        possible = self.corrected(self.kinship + 2 * self.error) > thresholds.THIRD_DEGREE
        first, second = self.rows[np.array(np.nonzero(np.triu((clear | clear.T) & possible & possible.T, 1)))]
        value = self.corrected(self.of_pairs(first, second)[0])
        close = value > thresholds.THIRD_DEGREE
        return as_links(first[close], second[close], value[close], "dose")

    def unseen(self) -> str:
        """A sentence on the siblings that could be missed, or none."""
        unsure = int((np.median(self.error, 1) * critical_errors(len(self.rows)) > 0.25).sum())
        if unsure < 2:
            return ""
        who = "the individuals" if unsure == len(self.rows) else f"{unsure:,} individuals"
        return f"The calls of {who} say too little of heterozygosity to tell siblings among them from neighbours."


def measure(markers: Markers, doses: Doses, rows: Indices, missing: Floats) -> DoseKing:
    """Relative to 2f(1 − f), an individual's own alleles differ by 1 + λᵢ − Fᵢ, and a pair's by 1 + (λᵢ + λⱼ)/2 − θᵢⱼ.

    θ is the covariance of two individuals' alleles and F that of one's own, and λ is a lean toward the minor alleles.
    Each is a ratio of sums over the genome, and what a block leaves of it gives the error.
    """
    columns, n = thinned(markers.columns, markers.weight), len(rows)
    blocks = [columns[part] for part in pieces(len(columns), -(-len(columns) // BLOCKS))]

    def scored(block: Indices) -> tuple[Singles, ...]:
        checkpoint()
        f = markers.data.frequency[block].clip(thresholds.RAREST, 1 - thresholds.RAREST).astype(np.float32)
        return f, f * (1 - f), *doses.evidence(rows, block, f[:, None])

    products, shared = np.zeros((2, n, n), np.float32)
    tops, bottoms = np.zeros((2, len(blocks), 2, n), np.float32)  # of λ and of F
    loci = np.zeros(n)  # the number of certain calls that would measure F as well
    for number, block in enumerate(blocks):
        f, variance, scores, copies = scored(block)
        own, weights = doses.inbreeding(rows, block, f)
        products += scores.T @ scores
        shared += copies.T * variance @ copies
        tops[number], bottoms[number] = ((1 - 2 * f) @ scores, own.sum(0)), (variance @ copies, variance @ weights)
        loci += weights.sum(0)
    shared, totals = np.maximum(shared, 1e-3), np.maximum(bottoms.sum(0), 1e-3)
    theta, (lean, inbreeding) = products / shared, (ratios := tops.sum(0) / totals)

    variances = np.zeros((n, n), np.float32)
    for block, (of_lean, of_inbreeding) in zip(blocks, (tops - ratios * bottoms) / totals, strict=True):
        _, variance, scores, copies = scored(block)
        left = (scores.T @ scores - theta * (copies.T * variance @ copies)) / shared
        variances += np.square(left + (of_lean / 2 - of_inbreeding)[:, None] - of_lean / 2)
    # A pair's own variance is often too low by chance, so it is at least what is usual for its two members.
    usual = np.outer(np.median(variances, 1), np.median(variances, 0)) / (np.median(variances) + 1e-20)
    error = np.sqrt(np.maximum(variances, usual) * len(blocks) / max(len(blocks) - 1, 1)) + np.float32(1e-4)

    # Duplicates of a polyploid have a kinship of one over its ploidy, so kinships are put on a diploid's scale.
    ploidies, heterozygosity = np.maximum(doses.ploidies[rows], 2), 1 + lean - inbreeding
    scale = np.maximum.outer(ploidies, ploidies) / np.maximum(2 * heterozygosity, thresholds.RAREST)[:, None]
    kinship, error = (theta + (lean / 2 - inbreeding)[:, None] - lean / 2) * scale, error * scale
    error[loci < FEWEST_LOCI] = UNKNOWN
    return DoseKing(markers, columns, missing, UNLINKED, rows=rows, kinship=kinship, error=error)
