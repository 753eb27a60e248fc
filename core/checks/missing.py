"""Each individual's share of missing calls, and those who have few calls."""

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.markers import Floats
from whichk.core.data.genotypes import Genotypes


def missing_shares(data: Genotypes) -> Floats:
    """For each individual, the share of the loci at which it has no call."""
    return (data.n_snps - data.loci_called) / data.n_snps


def few_calls(missing: Floats) -> tuple[tuple[int, float], ...]:
    """The row and missing share of each individual whose call rate is far below the median, worst first."""
    rows = np.flatnonzero(1 - missing < thresholds.LOW_CALL_RATE * np.median(1 - missing))
    return tuple((int(row), float(missing[row])) for row in rows[np.argsort(-missing[rows], kind="stable")])
