"""Axes found on one half of the genome, and measured on the other.

Where loci are linked, each long block of them makes an axis of its own, which may stand well clear of the rest of the
noise. But no such axis is there in the other half.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.answer.axes import SPARE, Axes, explained_diagonal
from whichk.core.checks.markers import Floats, Singles
from whichk.core.checks.similarity import Similarity
from whichk.core.data.eigen import scaled_matrix, top_axes

DRAWS = 24  # random sets of directions, along which the noise is measured


def repeat_in_both_halves(alike: Similarity, axes: Axes) -> NDArray[np.bool_]:
    """For each axis, whether it repeats.

    Each half's axes are measured in the other half, and the eigenvalues that beat chance there are counted. As many of
    the whole genome's axes are said to repeat, starting with those that the other half confirms best.
    """
    n, count, passing = len(alike.rows), len(axes.eigenvalue), axes.n_passing
    constant, zeros = axes.scale / np.linalg.norm(axes.scale), np.zeros(n)
    diagonal = np.square(axes.vectors[:, :passing]) @ axes.eigenvalue[:passing]

    def in_other_half(trained_on: int) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues that the other half has among this half's axes, and how much of each axis it confirms."""
        vectors = top_axes(scaled_matrix(alike.half(trained_on), axes.scale, diagonal), count, constant)[1]
        basis = np.column_stack([constant, vectors])
        product = scaled_matrix(alike.half(1 - trained_on), axes.scale, zeros) @ basis.astype(np.float32)
        held_out = vectors.T @ (product[:, 1:] + explained_diagonal(zeros, basis, product)[:, None] * vectors)
        overlap = vectors.T @ axes.vectors
        return np.linalg.eigvalsh(held_out)[::-1], (overlap * (held_out @ overlap)).sum(0)

    values, confirmed = (np.mean(each, axis=0) for each in zip(in_other_half(0), in_other_half(1), strict=True))
    # The halves also differ in how strong they find the real axes, which is no noise to the others.
    noise = scaled_matrix(alike.difference, axes.scale, zeros)
    directions = _random_directions(axes.vectors)
    products = noise @ directions
    real = confirmed > np.maximum(_seldom_reached(_draws(directions, products)), thresholds.MOSTLY * axes.eigenvalue)
    known = np.column_stack([constant, axes.vectors[:, real]]).astype(np.float32)
    overlaps = known.T @ directions
    draws = _draws(directions - known @ overlaps, products - noise @ known @ overlaps)
    # Noise reaches less far among fewer directions. So once some axes repeat, the rest are tested without them, as
    # in Holm's step-down test. Otherwise a weak split would be harder to confirm, the more strong ones there are.
    repeating = 0
    while repeating < passing and values[repeating] > (chance := _seldom_reached(draws[:, repeating:, repeating:])):
        repeating = int(np.count_nonzero(values > chance))
    priority = np.where(np.arange(count) < passing, confirmed, -np.inf)
    return np.argsort(np.argsort(-priority, kind="stable")) < repeating


def _random_directions(vectors: Floats) -> Singles:
    """`DRAWS` copies of the vectors side by side, in each of which every individual's sign is drawn at random.

    That makes them independent of the halves' difference, which is pure noise, as one half's axes are independent of
    the other half's noise.
    """
    signs = np.random.default_rng(0).choice([-1, 1], (DRAWS, len(vectors), 1))
    return np.hstack(list((signs * vectors).astype(np.float32)))


def _draws(directions: Singles, products: Singles) -> Singles:
    """The noise among each copy's directions, draws × directions × directions. `products` is the noise times them."""
    left, right = (each.reshape(len(each), DRAWS, -1) for each in (directions, products))
    return left.transpose(1, 2, 0) @ right.transpose(1, 0, 2)


def chance_for_next_axis(axes: Axes) -> Floats:
    """For each axis, what it would have to keep in the other half if it were the last to pass, and the noise normal."""
    return _chance_in_unit_noise() * axes.noise_sd / np.sqrt(axes.dimensions)


@cache
def _chance_in_unit_noise() -> float:
    """The null threshold for one axis and the spare ones, where the noise between two axes has a variance of 1."""
    normal = np.random.default_rng(0).normal(size=(10 * DRAWS, SPARE + 1, SPARE + 1))
    return _seldom_reached((normal + normal.transpose(0, 2, 1)) / np.sqrt(2))


def _seldom_reached(draws: np.ndarray) -> float:
    """From draws × directions × directions of the halves' difference, a high quantile of its extreme eigenvalues."""
    largest = 2 * np.abs(np.linalg.eigvalsh(draws)[:, [0, -1]])
    return float(largest.mean() + thresholds.CRITICAL * largest.std() / np.sqrt(2))
