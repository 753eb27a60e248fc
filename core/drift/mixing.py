"""One point as a mixture of others."""

from collections.abc import Iterable

import numpy as np

from whichk.core.drift.dense import Floats

CLOSE = 0.15  # the least difference between two loadings that is read as real
EXACT = 0.06  # how near the loadings must be to a mixture of sampled groups for no ancestor to be tried
NEAR = 0.1  # how far fitted values may be from a mixture, as a share of the way to the farthest source
LEAST_SUBSET = 0.03


def simplex_weights(sources: Floats, target: Floats) -> Floats:
    """Shares of the rows of `sources`, summing to 1, that mix nearest to `target`. Slivers are dropped."""
    from scipy.optimize import nnls

    offsets = (sources - target).T
    offsets = offsets / max(abs(offsets).max(), 1e-300)
    # Any weight on the row of ones gives the same shares, once they are rescaled.
    system = np.vstack([offsets, np.ones(len(sources))])
    shares = nnls(system, np.eye(len(system))[-1], maxiter=1000)[0]
    shares[shares < min(LEAST_SUBSET * shares.sum(), shares.max())] = 0
    return shares / shares.sum()


def fitted_mixture(sources: Floats, target: Floats) -> Floats | None:
    """The shares of `sources` whose fitted values are those of `target`, or None if no shares give them."""
    shares = simplex_weights(sources, target)
    reach = np.linalg.norm(sources - target, axis=1).max()
    return shares if len(sources) == 1 or np.linalg.norm(shares @ sources - target) <= NEAR * reach else None


def by_name(names: Iterable[str], shares: Floats) -> dict[str, float]:
    """The shares that are not 0."""
    return {name: float(share) for name, share in zip(names, shares, strict=True) if share}
