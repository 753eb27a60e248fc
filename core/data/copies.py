"""Calls as allele frequencies within each individual, from which heterozygosities and distances are summed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes


class Calls(NamedTuple):
    """Three arrays of rows × columns, each with 0 for a missing call."""

    called: NDArray[np.float32]  # 1 for a call
    share: NDArray[np.float32]  # the proportion of the individual's gene copies that are the column's allele
    unlike: NDArray[np.float32]  # the chance that a first copy drawn is that allele, and a second one is not


def are_counts(data: Genotypes) -> bool:
    """Whether the calls count gene copies. Likelihoods and bands give no heterozygotes and no alleles to count."""
    return data.kind in ("calls", "dosages")


def read_calls(data: Genotypes, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Calls:
    """The `Calls` of some rows and columns.

    For likelihoods and bands, `share` is an estimate that is not shrunk toward the mean, and `unlike` is 0.
    """
    called = data.valued(1, rows, columns)
    if not data.doses:
        return Calls(called, *(data.valued(np.c_[values], rows, columns) for values in ([0, 0.5, 1], [0, 0.5, 0])))
    if not are_counts(data):
        share = data.centred(columns, 1 / data.ploidy, rows) + called * data.frequency[columns].astype(np.float32)
        return Calls(called, share, np.zeros_like(share))
    copies = data.ploidies[rows, None].astype(np.float32)
    share = data.block(rows, columns).clip(0) / copies
    return Calls(called, share, share * (1 - share) * copies / np.maximum(copies - 1, 1))
