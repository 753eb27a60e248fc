"""Linked regions and inversions: principal components whose loadings crowd into one run of the genome."""

import numpy as np

from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.findings import Region
from whichk.core.checks.markers import Floats, Markers, some
from whichk.core.checks.similarity import loadings, project, similarity, top_axes

ROWS = 600  # individuals enough to find a region
AXES = 20
FEWEST_MARKERS = 200
SHORTEST = 10
CROWDED = 4.0  # how many times the genome's usual squared loading a run must average
MOST = 0.4  # of the markers in all regions together; beyond that there is no rest of the genome to compare with


def find_regions(markers: Markers, rows: Indices) -> list[tuple[slice, Region]]:
    """Each region with its range of markers, strongest first. The markers are unweighted here, as a fit sees them."""
    if markers.weight.min() > 1 / 4:
        return []
    rows = some(rows, ROWS)
    n, total = len(rows), len(markers)
    alike = similarity(markers, rows, [slice(0, total // 2), slice(total // 2, total)], weighted=False)
    edge = 2 * np.sqrt(n) * np.median(alike.noise)
    vectors = top_axes(alike.mean, min(AXES, n // 2), np.full(n, n**-0.5))[1]
    found: list[tuple[slice, Region]] = []
    free = np.ones(total, bool)
    squared = np.empty((vectors.shape[1], total), np.float32)
    for part in pieces(total, 1 << 16):
        squared[:, part] = loadings(markers, rows, vectors, part) ** 2
    for squares, vector in zip(squared, vectors.T, strict=True):
        while True:
            run, excess = _crowded_run(squares, free)
            if excess < edge * total / 3:
                break
            squares[run] = 0
            own = loadings(markers, rows, _own_axis(markers, rows, run, vector))
            run, excess = _crowded_run(own[0] ** 2, free)
            length = run.stop - run.start
            if excess > edge * total and SHORTEST <= length <= MOST * total - (~free).sum():
                run = _within_chromosome(markers, run, own[0] ** 2)
                free[run] = False
                found.append((run, _describe(markers, run, own[:, run], float(excess / total / edge))))
    return sorted(found, key=lambda each: -each[1].strength)


def _crowded_run(squares: np.ndarray, free: np.ndarray) -> tuple[slice, float]:
    """The run in which the squared loadings most exceed `CROWDED` times their usual level, and its excess over it."""
    usual = max(float(np.median(squares[free][: np.count_nonzero(free) // 20 * 20].reshape(20, -1).mean(1))), 0.5)
    total = np.zeros(len(squares) + 1)
    gain = np.subtract(squares, CROWDED * usual, out=total[1:])
    gain[~free] = -squares.sum(dtype=float)
    least = np.minimum.accumulate(np.cumsum(total, out=total))
    stop = int(np.subtract(total, least, out=least).argmax())
    run = slice(int(total[: stop + 1].argmin()), stop)
    return run, float((squares[run] - usual).sum())


def _own_axis(markers: Markers, rows: Indices, run: slice, start: Floats) -> Floats:
    """The run's leading eigenvector as a column. In the whole genome's, it may be mixed with a population's."""
    thinned = slice(run.start, run.stop, 1 + (run.stop - run.start) // 4000)
    values = markers.standardised(rows, thinned, weighted=False)[0]
    vector = start.astype(np.float32)
    for _ in range(8):
        vector = values @ (vector @ values)
        vector /= np.linalg.norm(vector) + 1e-30
    return vector[:, None].astype(float)


def _within_chromosome(markers: Markers, run: slice, squares: np.ndarray) -> slice:
    """A run that only strays over a chromosome's end is cut back to it."""
    chromosome = markers.chromosome[run]
    sums = np.bincount(chromosome, squares[run])
    inside = run.start + np.flatnonzero(chromosome == sums.argmax())
    return slice(int(inside[0]), int(inside[-1]) + 1) if sums.max() > 0.95 * sums.sum() else run


def _describe(markers: Markers, run: slice, axis: np.ndarray, strength: float) -> Region:
    data, ends = markers.data, markers.columns[[run.start, run.stop - 1]]
    scores = project(markers, np.arange(data.n_samples), axis, run, weighted=False)[:, 0]
    scores = (scores - scores.mean()) / scores.std()
    names = [None, None] if data.loci.chromosome is None else data.loci.chromosome[ends].tolist()
    places = [None, None] if data.loci.position is None else data.loci.position[ends].tolist()
    loci = markers.loci_in(run)
    start, stop, count = int(loci[0]), int(loci[-1]) + 1, len(loci)
    telling = markers.columns[run][np.argsort(-np.abs(axis[0]))[: max((run.stop - run.start) // 10, SHORTEST)][:200]]
    inversion = _three_groups(scores, data.block(columns=telling)) and data.ploidy == 2
    return Region(names[0], names[1], places[0], places[1], start, stop, count, strength, inversion, scores)


def _three_groups(scores: Floats, calls: np.ndarray) -> bool:
    """Whether the scores go with the number of copies of one long haplotype: 0, 1 or 2, with little in between."""
    mixed = (calls == 1).sum(1) / np.maximum((calls >= 0).sum(1), 1)
    centres = np.linspace(np.quantile(scores, 0.02), np.quantile(scores, 0.98), 3)
    for _ in range(5):
        group = np.abs(scores[:, None] - centres).argmin(1)
        sizes = np.bincount(group, minlength=3)
        if not sizes.all():
            return False
        centres = np.bincount(group, scores) / sizes
    heterozygous, steps = np.bincount(group, mixed) / sizes, np.diff(centres)
    crisp = np.std(scores - centres[group]) < steps.min() / 4 and steps.max() < 1.5 * steps.min()
    return bool(crisp and heterozygous[1] > heterozygous[::2].max())
