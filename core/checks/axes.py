"""Axes found on three quarters of the genome, and measured on the fourth.

An individual's similarity with itself holds its own noise, which differs with depth and inbreeding and repeats
everywhere. So only pairs count: the diagonal is replaced by what the axes predict, and left out of each measurement.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.analysis.options import MAX_K
from whichk.core.checks.markers import Floats, Singles
from whichk.core.checks.similarity import Similarity, ratio, top_axes
from whichk.core.runtime.scheduler import spread

PARTS = 4
CRITICAL = 3.0  # errors
SHARED = 2  # each part also trains the others' axes, which about doubles the variance of their mean
FLOOR = 0.125  # the strength of one pair of first cousins
FIRST_TRY = 8  # axes; more are tried while nearly all stand clear of the noise
SPARE = 3


@dataclass(frozen=True, eq=False)
class Axes:
    """Each of the first arrays has an entry for each axis tried."""

    strength: Floats  # in held-out parts: about 2 × F_ST × a group's size, between two equal groups
    error: Floats
    lesser: Floats  # the least strength of any direction in the plane of an axis and the one before it
    background: Floats  # the part of that strength which the noise's own axes have, as from distant relatives
    local: NDArray[np.bool_]  # whether half of the genome has next to none of that strength
    rests_on: Floats  # the effective number of individuals
    scores: Floats  # n × axes, whose products add up to the similarities
    scatter: Floats  # n × axes: the variance that the choice of markers gives each score
    weights: Floats  # n × axes: a newcomer's scores are its similarities times these, less `offset`
    offset: Floats
    scale: Floats  # n factors that even out the individuals' noise
    diagonal: Floats  # n scaled similarities with themselves, less their own noise

    @property
    def threshold(self) -> Floats:
        return np.maximum(self.background + CRITICAL * self.error, FLOOR)

    @property
    def repeats(self) -> NDArray[np.bool_]:
        """Axes come in the order of their strength in training, so none repeats after the first that fails.

        One direction that training spreads over two axes makes both strong, but leaves their plane a weak direction.
        """
        return np.logical_and.accumulate((self.strength > self.threshold) & (self.lesser > 2 * self.error))

    def strength_in(self, similarities: Singles) -> Floats:
        """Of each axis, in other n × n similarities of the same individuals."""
        matrix = similarities * np.outer(self.scale, self.scale).astype(np.float32)
        np.fill_diagonal(matrix, self.diagonal)
        vectors = np.column_stack([self.scale, self.weights / self.scale[:, None]])
        return _strengths(matrix, vectors / np.linalg.norm(vectors, axis=0))[1:]


def find_axes(alike: Similarity) -> Axes:
    n = len(alike.rows)
    most = min(MAX_K + SPARE, n // 2)
    called = np.broadcast_to(sum(each.diagonal() for each in alike.counts), n)
    own, noise = alike.mean.diagonal().astype(float), alike.noise
    count, predicted = min(FIRST_TRY, most), np.zeros(n)
    for first in (True, False):
        # Individuals with few calls, or many rare alleles, would otherwise fill the leading axes with their noise.
        # Scaling by `noise` itself would favour those on whom the parts happen to agree.
        level = (1 if first else np.maximum(own - predicted, own / 20)) / np.maximum(called, 1e-3) + 1e-30
        scale = np.sqrt(np.median(level) / np.maximum(level, np.median(level) / 2))
        scales, constant = np.outer(scale, scale).astype(np.float32), scale / np.linalg.norm(scale)
        private = max(float(np.mean((own - predicted) * scale**2)), 1e-6)
        width = np.sqrt(n) * np.mean(noise * scale**2)
        edge = 2 * width + width**2 / private  # of the noise's eigenvalues (Marchenko and Pastur)
        whole = alike.mean * scales
        np.fill_diagonal(whole, predicted * scale**2)
        while True:
            values, vectors = top_axes(whole, count, constant)
            clear = int((values > max(1.15 * edge, FLOOR / 2)).sum())
            if clear + SPARE <= count or count == most:
                break
            count = min(2 * count, most)
        diagonal = _predicted_diagonal(whole, np.column_stack([constant, vectors[:, :clear]]))
        predicted = diagonal / scale**2
    np.fill_diagonal(whole, diagonal)
    known = np.column_stack([constant, vectors[:, :clear]]).astype(np.float32)
    unexplained = np.maximum(1 - (known**2).sum(1, keepdims=True), 0.05)
    sums, counts = sum(alike.sums), sum(alike.counts)

    def hold_out(part: int) -> tuple[Floats, ...]:
        train = ratio(sums - alike.sums[part], counts - alike.counts[part]) * scales
        test = ratio(alike.sums[part], alike.counts[part]) * scales
        np.fill_diagonal(train, diagonal)
        np.fill_diagonal(test, diagonal)
        trained, found = top_axes(train, count, constant)
        strength = _strengths(test, np.column_stack([constant, found]))[1:]
        mixed = (found[:, :-1] * (test @ found[:, 1:].astype(np.float32))).sum(0)
        lesser = np.append(strength[0], (strength[:-1] + strength[1:]) / 2 - np.hypot(np.diff(strength) / 2, mixed))
        share = alike.counts[part].sum() / counts.sum()
        moved = (test - train) @ vectors.astype(np.float32)
        scatter = share * (1 - share) * (moved - known @ (known.T @ moved)) ** 2 / unexplained

        train, test = _residual(train, known), _residual(test, known)
        bulk = float(np.vdot(train, train)) + 1e-20
        background = np.vdot(train, test) / bulk * np.clip(trained, 0, 2 * np.sqrt(bulk / n))
        squares = np.square(np.subtract(test, train, out=test), out=test)
        own = (found**2 / unexplained).astype(np.float32)
        return strength, 2 * (1 - share) * (own * (squares @ own)).sum(0), background, scatter, lesser

    held = spread(hold_out, range(len(alike.sums)))
    strengths, variances, backgrounds, scatters, lessers = map(np.array, zip(*held, strict=True))
    parts = len(strengths)
    error = np.sqrt(SHARED * variances.mean(0) / parts) + 1e-9
    error *= 1 + (CRITICAL - 1 / CRITICAL) / 3 * np.minimum(error / private, 0.5)  # a χ²'s long tail (Cornish–Fisher)
    weaker, stronger = (half.mean(0) for half in np.array_split(np.sort(strengths, axis=0), 2))
    vectors = vectors * np.where(np.linspace(1, 0, n) ** 2 @ vectors < 0, -1, 1)
    roots = np.sqrt(np.maximum(values, 1e-9))
    return Axes(
        strength=strengths.mean(0),
        error=error,
        lesser=lessers.mean(0),
        scale=scale,
        diagonal=diagonal,
        background=np.maximum(backgrounds.mean(0), 0),
        local=(weaker < stronger / 10) & (weaker < 2 * error),
        rests_on=1 / (vectors**4).sum(0),
        scores=vectors * roots / scale[:, None],
        scatter=scatters.mean(0) / (roots * scale[:, None]) ** 2,
        weights=vectors * scale[:, None] / roots,
        offset=constant @ whole @ vectors / roots / np.linalg.norm(scale),
    )


def _predicted_diagonal(matrix: Singles, axes: Floats) -> Floats:
    """The diagonal with which the matrix has nothing on it outside the rows and columns of `axes`."""
    given = matrix.diagonal().astype(float)
    product, diagonal = matrix @ axes.astype(np.float32), given
    unexplained = np.maximum(1 - (axes**2).sum(1), 0.4)
    for _ in range(4):
        moved = product + (diagonal - given)[:, None] * axes
        predicted = (axes * (2 * moved - axes @ (axes.T @ moved))).sum(1)
        diagonal = diagonal + (predicted - diagonal) / unexplained
    return diagonal


def _residual(matrix: Singles, axes: Singles) -> Singles:
    """What the axes leave of the matrix, off its diagonal. It takes the matrix's place."""
    product = matrix @ axes
    product -= axes @ (axes.T @ product) / 2
    matrix -= np.hstack([axes, product]) @ np.hstack([product, axes]).T
    np.fill_diagonal(matrix, 0)
    return matrix


def _strengths(matrix: Singles, axes: Floats) -> Floats:
    """For each axis v, the sum of vᵢ vⱼ Rᵢⱼ over i ≠ j, where R is what the earlier axes leave of the matrix."""
    product = matrix @ axes.astype(np.float32)
    inner = axes.T @ product
    taken = axes * (2 * product - axes @ (np.triu(inner) + np.triu(inner, 1)))
    left = matrix.diagonal()[:, None] - np.cumsum(taken, axis=1) + taken
    unexplained = np.maximum(1 - np.cumsum(axes**2, axis=1) + axes**2, 0.05)
    return inner.diagonal() - (axes**2 * left / unexplained).sum(0)
