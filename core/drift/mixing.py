"""Write one point, such as a group's mean loadings, as a mixture of other points."""

from collections.abc import Iterable

import numpy as np

from whichk.core.drift.dense import Floats

CLOSE = 0.15  # the least difference between two loadings that is read as real
EXACT = 0.06  # loadings this near to a mixture of sampled groups need no unsampled ancestor as a source
NEAR = 0.1  # how far fitted values may be from a mixture, as a fraction of the distance to the farthest source
LEAST_PROPORTION = 0.03  # a source with a smaller proportion is dropped from a mixture


def simplex_weights(sources: Floats, target: Floats) -> Floats:
    """The proportions, summing to 1, in which the rows of `sources` mix nearest to `target`. Tiny ones become 0."""
    from scipy.optimize import nnls

    offsets = (sources - target).T
    offsets = offsets / max(abs(offsets).max(), 1e-300)
    # Any weight on the row of ones gives the same proportions, once they are rescaled.
    system = np.vstack([offsets, np.ones(len(sources))])
    proportions = nnls(system, np.eye(len(system))[-1], maxiter=1000)[0]
    proportions[proportions < min(LEAST_PROPORTION * proportions.sum(), proportions.max())] = 0
    return proportions / proportions.sum()


def fitted_mixture(sources: Floats, target: Floats) -> Floats | None:
    """The proportions in which the rows of `sources` mix to the fitted values `target`, or None if no mixture does."""
    proportions = simplex_weights(sources, target)
    farthest = np.linalg.norm(sources - target, axis=1).max()
    return (
        proportions if len(sources) == 1 or np.linalg.norm(proportions @ sources - target) <= NEAR * farthest else None
    )


def by_name(names: Iterable[str], proportions: Floats) -> dict[str, float]:
    """The proportions that are not 0, by the name of their source."""
    return {name: float(proportion) for name, proportion in zip(names, proportions, strict=True) if proportion}
