"""The principal components that are shown, freed of the pull that missing calls and low depth have on them.

With missing calls at the mean, an individual is drawn toward the centre by its share of them. So each marker is
regressed on the components among those who have it, and each individual on the markers that it has, in turn.
"""

import numpy as np
from scipy.special import entr

from whichk.core.answer.clusters import clusters_of
from whichk.core.answer.count import Examination
from whichk.core.answer.regression import normal_matrices, residual
from whichk.core.checks.markers import Floats
from whichk.core.checks.missing import missing_shares
from whichk.core.checks.survey import FEWEST_ROWS
from whichk.core.data.blocks import CACHED, lines_per_block, ranges
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, column_scales
from whichk.core.runtime.scheduler import checkpoint, in_waves

SHOWN = 10  # components
ROUNDS = 3  # of alternating least squares
MOST_COLUMNS = 50_000  # of the genotypes, on which the components are fitted


def principal_components(data: Genotypes, plain: Spectrum, examination: Examination) -> Spectrum:
    """The components to show. `plain` has missing calls at the mean, and serves if all calls are there and certain."""
    missing, count = missing_shares(data), min(SHOWN, len(plain.values), data.n_samples // 3)
    if not (missing.any() or data.row_weights.min() < 1) or count < 2:
        return plain
    # Where depth makes an axis of its own, every marker is given a slope on it, and the components are what is left.
    by_depth = any(axis.follows == "share" and axis.artefact for axis in examination.checks.missing_axes)
    # If reads are Poisson and a missing call has none, the first column is the share of calls from a single read.
    shallow = np.column_stack([entr(missing) / np.maximum(1 - missing, 1e-9), missing])
    covariates = np.linalg.qr(np.column_stack([np.ones(len(missing)), shallow[:, : 2 * by_depth]]))[0]
    scale = column_scales(data) * np.sqrt(data.column_weights(), dtype=np.float32)
    columns = np.flatnonzero(scale)
    columns = columns[:: -(-len(columns) // MOST_COLUMNS)]
    vectors = plain.vectors[:, :count]
    for _ in range(ROUNDS):
        scores = _refitted_scores(data, columns, scale, covariates, np.linalg.qr(residual(vectors, covariates))[0])
        vectors, roots, _ = np.linalg.svd(scores - scores.mean(0), full_matrices=False)
    if by_depth:
        vectors = _at_full_depth(vectors, shallow, examination.count.scores)
    values = roots**2 * np.count_nonzero(scale) / len(columns) * (1 - missing.mean())
    vectors = vectors * np.where((vectors * plain.vectors[:, :count]).sum(0) < 0, -1, 1)
    return Spectrum(values, vectors, plain.total, plain.total_squares, plain.rank)


def _refitted_scores(
    data: Genotypes, columns: np.ndarray, scale: np.ndarray, covariates: Floats, vectors: Floats
) -> Floats:
    """N × components: one round of least squares, in coordinates in which the markers' loadings are orthonormal.

    `vectors` are the present components, and the `covariates` are regressed out of every marker.
    """
    design, n_covariates, count = np.column_stack([covariates, vectors]), covariates.shape[1], vectors.shape[1]

    def normal_terms(part: slice) -> tuple[np.ndarray, ...]:
        """Some markers' terms in the individuals' normal equations, and their loadings' cross-products."""
        checkpoint()
        called, calls = data.valued(1, slice(None), columns[part]), data.centred(columns[part], scale[columns[part]])
        # One individual's worth of prior keeps a marker with few calls from getting an extreme loading.
        normal = normal_matrices(called.T, design) + np.eye(design.shape[1]) / len(design)
        slopes = np.linalg.solve(normal, (calls.T @ design.astype(np.float32))[:, :, None])[:, :, 0]
        loadings = slopes[:, n_covariates:].astype(float)
        calls -= called * (covariates @ slopes[:, :n_covariates].T).astype(np.float32)
        return normal_matrices(called, loadings), calls @ loadings.astype(np.float32), loadings.T @ loadings

    normal, right, gram = (
        np.zeros((len(design), count, count)),
        np.zeros((len(design), count)),
        np.zeros((count, count)),
    )
    width = lines_per_block(len(design), CACHED, least=256)  # each block has a dozen temporaries
    for wave in in_waves(normal_terms, ranges(len(columns), width), 2):
        for total, parts in zip((normal, right, gram), zip(*wave, strict=True), strict=True):
            total += sum(parts)
    # Likewise, an individual with a handful of calls stays near the centre.
    scores = np.linalg.solve(normal + gram * count / len(columns), right[:, :, None])[:, :, 0]
    return scores @ np.linalg.cholesky(gram + 1e-9 * np.eye(count))


def _at_full_depth(vectors: Floats, shallow: Floats, axes: Floats) -> Floats:
    """The components as they would be at full depth, since calls from few reads shrink scores toward the centre.

    Each cluster's scores are regressed on the signs of low depth, the columns of `shallow`, and moved to where its
    best-called member would lie.
    """
    cluster, restored = clusters_of(axes), vectors.copy()
    for members in (np.flatnonzero(cluster == each) for each in np.unique(cluster)):
        signs = shallow[members] - shallow[members].min(0)
        if len(members) >= FEWEST_ROWS * signs.shape[1]:
            slopes = np.linalg.lstsq(signs - signs.mean(0), vectors[members], rcond=0.01)[0]
            restored[members] -= signs @ slopes
    restored -= restored.mean(0)
    return restored / np.linalg.norm(restored, axis=0)
