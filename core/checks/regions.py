"""Linked regions and inversions: principal components whose loadings are concentrated in one run of markers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.findings import Region
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import loadings, project, similarity
from whichk.core.data.eigen import top_axes
from whichk.core.data.genome import genome_order, locus_numbers

ROWS = 600  # regions are sought in at most this many individuals
AXES = 20  # principal components that are searched
STRETCHES = 20  # parts of the genome; the median of their mean squared loadings is the background level
LEAST_BACKGROUND = 0.5  # a floor on that level, which is about 1 for noise
POWER_STEPS, POWER_MARKERS = 8, 4000  # power iterations for a region's own eigenvector, and the most markers they use
MOST_DIAGNOSTIC = 200  # an inversion's heterozygosity is measured on the top tenth of its markers, up to this many
FEWEST_MARKERS = 10 * STRETCHES


class Run(NamedTuple):
    """A linked region, with the loci to leave out for it and the eigenvalue of its own axis."""

    region: Region
    loci: Indices  # all loci in the region, including those that vary too little to be markers
    eigenvalue: float


def find_regions(markers: Markers, rows: Indices) -> list[Run]:
    """The linked regions whose own eigenvalue exceeds the largest that the genome gives by chance.

    On each leading eigenvector, the run of markers with the highest loadings is a candidate. The candidate's own
    eigenvector then sets its ends and its strength.
    """
    if markers.weight.min() > 1 / thresholds.CROWDED:
        return []
    markers, rows = markers.unweighted(), rows[:ROWS]
    n, total = len(rows), len(markers)
    similarities = similarity(markers, rows)
    noise_edge = 2 * np.sqrt(n) * np.median(similarities.noise) * total
    vectors = top_axes(similarities.mean, min(AXES, n // 2), np.full(n, n**-0.5))[1]
    runs: list[Run] = []
    unclaimed = np.ones(total, bool)
    squared = np.empty((vectors.shape[1], total), np.float32)
    for part in pieces(total, 1 << 16):
        squared[:, part] = loadings(markers, rows, vectors, part) ** 2
    for squares, vector in zip(squared, vectors.T, strict=True):
        while True:
            run, excess = _crowded_run(squares, unclaimed, markers.chromosome)
            if excess < noise_edge / thresholds.CROWDED:
                break
            squares[run] = 0
            own_loadings = loadings(markers, rows, _own_axis(markers, rows, run, vector))
            run, excess = _crowded_run(own_loadings[0] ** 2, unclaimed, markers.chromosome)
            if excess > noise_edge and unclaimed.sum() - (run.stop - run.start) > total * thresholds.MOSTLY:
                unclaimed[run] = False
                runs.append(
                    _describe(
                        markers,
                        np.arange(run.start, run.stop),
                        own_loadings[:, run],
                        excess / total,
                        noise_edge / total,
                    )
                )
    return runs


def _crowded_run(squares: np.ndarray, unclaimed: np.ndarray, chromosome: Indices) -> tuple[slice, float]:
    """The run of markers whose squared loadings most exceed CROWDED times the background, and its excess.

    The excess is the run's sum over the background itself. A run stays within one chromosome, and within the markers
    that the mask `unclaimed` marks.
    """
    remaining = squares[unclaimed]
    background = max(
        float(np.median(remaining[: len(remaining) // STRETCHES * STRETCHES].reshape(STRETCHES, -1).mean(1))),
        LEAST_BACKGROUND,
    )
    barrier = squares.sum(dtype=float)  # more than any run can gain
    gain = np.where(unclaimed, squares - thresholds.CROWDED * background, -barrier)
    after = np.cumsum(gain - barrier * (np.diff(chromosome, prepend=-1) != 0))
    before = after - gain
    last = int((after - np.minimum.accumulate(before)).argmax())
    run = slice(int(before[: last + 1].argmin()), last + 1)
    return run, float((squares[run] - background).sum()) * bool(after[last] > before[run.start])


def _own_axis(markers: Markers, rows: Indices, run: slice, start: Floats) -> Floats:
    """The leading eigenvector of the run's markers alone (rows × 1), by power iteration from `start`.

    In the whole genome's eigenvector, the region may be mixed with a difference between populations.
    """
    scores = markers.scores(rows, slice(run.start, run.stop, 1 + (run.stop - run.start) // POWER_MARKERS))
    vector = start.astype(np.float32)
    for _ in range(POWER_STEPS):
        vector = scores @ (vector @ scores)
        vector /= np.linalg.norm(vector) + 1e-30
    return vector[:, None].astype(float)


def scattered_inversion(markers: Markers, rows: Indices, inside: Indices, scores: Floats, edge: float) -> Run | None:
    """The markers `inside` as a region, wherever they lie, if they show an inversion's three genotypes; else None.

    These markers carry an axis by themselves. `scores` are the scores of `rows` on that axis, and `edge` is the largest
    eigenvalue that noise gives.
    """
    axis = loadings(markers.take(inside), rows, scores[:, None] / np.linalg.norm(scores))
    run = _describe(markers, inside, axis, float(scores @ scores), edge)
    if not run.region.inversion:
        return None
    loci = np.unique(markers.locus[inside])
    places = {"start": int(loci[0]), "stop": int(loci[-1]) + 1, "n_snps": len(loci)}
    nowhere = dict.fromkeys(("chromosome", "last_chromosome", "first_position", "last_position"))
    return Run(replace(run.region, scattered=True, **places, **nowhere), loci, run.eigenvalue)  # type: ignore[arg-type]


def _describe(markers: Markers, inside: Indices, own_loadings: np.ndarray, eigenvalue: float, noise_edge: float) -> Run:
    """The `Run` of the markers `inside`, whose loadings on their own axis are `own_loadings` (1 × markers)."""
    data, ends = markers.data, markers.columns[inside[[0, -1]]]
    scores = project(markers.take(inside), np.arange(data.n_samples), own_loadings)[:, 0]
    scores = (scores - scores.mean()) / scores.std()
    name = None if data.loci.chromosome is None else str(data.loci.chromosome[ends[0]])
    first, last = [None, None] if data.loci.position is None else data.loci.position[ends].tolist()
    order = genome_order(data.loci)[0]
    start, stop = sorted(np.flatnonzero(order == end)[0] for end in ends)
    loci = np.unique(locus_numbers(data.loci)[order[start : stop + 1]])
    diagnostic = markers.columns[inside][
        np.argsort(-np.abs(own_loadings[0]), kind="stable")[: 1 + len(inside) // 10][:MOST_DIAGNOSTIC]
    ]
    inversion = data.ploidy == 2 and data.kind != "bands" and _three_genotypes(scores, data.block(columns=diagnostic))
    span = int(loci[0]), int(loci[-1]) + 1, len(loci)
    return Run(
        Region(name, name, first, last, *span, float(eigenvalue / noise_edge), inversion, scores), loci, eigenvalue
    )


def _three_genotypes(scores: Floats, calls: np.ndarray) -> bool:
    """Whether the scores go with 0, 1 or 2 copies of one long haplotype: three groups, the middle one heterozygous."""
    from scipy.cluster.vq import vq

    heterozygosity = (calls == 1).sum(1) / np.maximum((calls >= 0).sum(1), 1)
    group = vq(scores, np.linspace(scores.min(), scores.max(), 3))[0]
    if not (sizes := np.bincount(group, minlength=3)).all():
        return False
    centres, means = (np.bincount(group, each) / sizes for each in (scores, heterozygosity))
    apart = np.diff(centres).min() > thresholds.CRITICAL * np.std(scores - centres[group])
    return bool(apart and means[1] > thresholds.MOSTLY > means[::2].max())
