"""Kinship from genotype likelihoods, dominant bands, or calls of any ploidy.

As in king.py, kinship is 1 − between / within: `between` is the chance that alleles of two individuals differ, and
`within` the chance that two alleles of one individual do. Both are estimated from the calls' scores, so low depth adds
noise but no bias. A haploid, a band or a single read says nothing of `within`, so each pair needs one member whose
heterozygosity can be measured.
"""

from dataclasses import dataclass, field

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.findings import SIBLING_KINSHIP, Links, as_links
from whichk.core.checks.king import UNLINKED, King, critical_errors, thinned
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.data.doses import Doses
from whichk.core.runtime.scheduler import checkpoint

BLOCKS = 32  # blocks of the genome for the jackknife
FEWEST_LOCI = 20  # an individual's heterozygosity counts as measured if its calls are worth this many certain ones
UNKNOWN = 1e3  # the standard error given to a kinship that cannot be measured


@dataclass(frozen=True, eq=False, kw_only=True)
class DoseKing(King):
    """The kinships of all pairs of the n `rows`, and their standard errors, both n × n.

    Entry (i, j) uses the heterozygosity of the i-th individual, so each pair has two estimates.
    """

    rows: Indices
    kinship: Singles = field(repr=False)
    error: Singles = field(repr=False)

    def of_pairs(self, first: Indices, second: Indices) -> tuple[Floats, Floats]:
        """For each pair, the precision-weighted mean of its two kinships, and the smaller of their standard errors."""
        place = np.zeros(self.rows.max() + 1, np.intp)
        place[self.rows] = np.arange(len(self.rows))
        both = np.array([place[first], place[second]])
        values, errors = self.kinship[both, both[::-1]], self.error[both, both[::-1]].astype(float)
        return np.average(values, 0, errors**-2), errors.min(0)

    def close_pairs(self) -> Links:
        """The pairs of the third degree or closer, with at least one of their two estimates significantly above 0.

        The other estimate must not refute it, since a hybrid or a contaminated sample is too heterozygous, and so seems
        related to everybody.
        """
        significant = self.kinship - self.false_kinship > critical_errors(len(self.rows)) * self.error
        possible = self.corrected(self.kinship + thresholds.SUPPORTING * self.error) > thresholds.THIRD_DEGREE
        first, second = self.rows[
            np.array(np.nonzero(np.triu((significant | significant.T) & possible & possible.T, 1)))
        ]
        kinship = self.corrected(self.of_pairs(first, second)[0])
        close = kinship > thresholds.THIRD_DEGREE
        return as_links(first[close], second[close], kinship[close], "dose")

    def unseen(self) -> str:
        """A warning that siblings could be missed, or "" if the calls are good enough to find them."""
        unsure = int((np.median(self.error, 1) * critical_errors(len(self.rows)) > SIBLING_KINSHIP).sum())
        if unsure < 2:
            return ""
        who = "the individuals" if unsure == len(self.rows) else f"{unsure:,} individuals"
        return f"The data of {who} say too little of heterozygosity to tell siblings among them from neighbours."


def measure_dose_kinship(markers: Markers, doses: Doses, rows: Indices, missing: Floats) -> DoseKing:
    """Estimate the kinship of all pairs of `rows`. `missing` has each individual's share of missing calls.

    Relative to 2f(1 − f), two alleles of individual i differ with the chance 1 + λᵢ − Fᵢ, and alleles of i and j with
    the chance 1 + (λᵢ + λⱼ)/2 − θᵢⱼ. Here θ is the covariance of two individuals' alleles, F is that of an individual's
    own two, and λ is its excess of minor alleles. Each is a ratio of sums over the genome, and the blocks' residuals
    from those ratios give the standard errors.
    """
    columns, n = thinned(markers.columns, markers.weight), len(rows)
    blocks = [columns[part] for part in pieces(len(columns), -(-len(columns) // BLOCKS))]

    def scored(block: Indices) -> tuple[Singles, ...]:
        """A block's frequencies f and f(1 − f), then its calls' scores and effective copies (columns × n each)."""
        checkpoint()
        f = markers.data.frequency[block].clip(thresholds.RAREST, 1 - thresholds.RAREST).astype(np.float32)
        return f, f * (1 - f), *doses.evidence(rows, block, f[:, None])

    products, shared = np.zeros((2, n, n), np.float32)
    numerators, denominators = np.zeros((2, len(blocks), 2, n), np.float32)  # of λ and of F
    effective_loci = np.zeros(n)  # the number of certain calls that would measure F as well
    for number, block in enumerate(blocks):
        f, variance, scores, copies = scored(block)
        inbreeding_scores, weights = doses.inbreeding(rows, block, f)
        products += scores.T @ scores
        shared += copies.T * variance @ copies
        numerators[number], denominators[number] = (
            ((1 - 2 * f) @ scores, inbreeding_scores.sum(0)),
            (variance @ copies, variance @ weights),
        )
        effective_loci += weights.sum(0)
    shared, totals = np.maximum(shared, 1e-3), np.maximum(denominators.sum(0), 1e-3)
    theta, (minor_excess, inbreeding) = products / shared, (ratios := numerators.sum(0) / totals)

    variances = np.zeros((n, n), np.float32)
    for block, (minor_residual, inbreeding_residual) in zip(
        blocks, (numerators - ratios * denominators) / totals, strict=True
    ):
        _, variance, scores, copies = scored(block)
        residual = (scores.T @ scores - theta * (copies.T * variance @ copies)) / shared
        variances += np.square(residual + (minor_residual / 2 - inbreeding_residual)[:, None] - minor_residual / 2)
    # A pair's own variance is often too low by chance, so it is at least what is usual for its two members.
    usual = np.outer(np.median(variances, 1), np.median(variances, 0)) / (np.median(variances) + 1e-20)
    error = np.sqrt(np.maximum(variances, usual) * len(blocks) / max(len(blocks) - 1, 1)) + np.float32(1e-4)

    # Duplicates of a polyploid have a kinship of one over its ploidy, so kinships are put on a diploid's scale.
    ploidies, heterozygosity = np.maximum(doses.ploidies[rows], 2), 1 + minor_excess - inbreeding
    scale = np.maximum.outer(ploidies, ploidies) / np.maximum(2 * heterozygosity, thresholds.RAREST)[:, None]
    kinship, error = (theta + (minor_excess / 2 - inbreeding)[:, None] - minor_excess / 2) * scale, error * scale
    error[effective_loci < FEWEST_LOCI] = UNKNOWN
    return DoseKing(markers, columns, missing, UNLINKED, rows=rows, kinship=kinship, error=error)
