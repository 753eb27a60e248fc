"""Align finished runs across replicates and across K, and gather those that agree into modes."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import match
from whichk.core.runs import Run, Runs
from whichk.core.runtime import scheduler

SIMILAR = 0.97  # a run joins a mode if its `similarity` to the mode's mean Q is at least this


@dataclass(frozen=True, eq=False)
class Mode:
    """Runs of one K that reached the same clustering."""

    k: int
    runs: tuple[Run, ...] = field(repr=False)  # with their columns aligned, the most likely first
    q: NDArray[np.float64] = field(repr=False)  # N × K: the mean of the runs' Q
    similarity: float  # the runs' average similarity to the mean Q


def similarity(q: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """The similarity of two aligned Qs (N × K): the mean over clusters of 1 − √(Σ(a − b)² / 2N), so 1 if equal."""
    difference = q - other
    return 1 - float(np.sqrt(np.einsum("nk,nk->k", difference, difference) / (2 * len(q))).mean())


def find_modes(runs: Runs, threshold: float = SIMILAR) -> dict[int, tuple[Mode, ...]]:
    """For each K that has a Q, its modes: first the major one, which has the most runs, and then the minor ones.

    Ties go to the mode with fewer drifting chains, and then to the mode with the most likely run. Each major mode is
    aligned to the major mode of the K before, and each minor mode to its major one, so a column keeps its meaning.
    """
    modes: dict[int, tuple[Mode, ...]] = {}
    reference = None
    for k, replicates in runs.by_k(lambda run: None if run.q is None else run).items():
        of_this_k = []
        for members in sorted(_gather(replicates, threshold), key=_support, reverse=True):
            mean = np.mean([q for _, q in members], axis=0)
            order = np.argsort(-mean.sum(0), kind="stable") if reference is None else match(mean, reference)
            aligned = tuple(replace(run, q=q[:, order]) for run, q in members)
            agreement = float(np.mean([similarity(q, mean) for _, q in members]))
            of_this_k.append(Mode(k, aligned, mean[:, order], agreement))
            reference = of_this_k[0].q
        modes[k] = tuple(of_this_k)
    return modes


def _gather(runs: list[Run], threshold: float) -> list[list[tuple[Run, NDArray[np.float64]]]]:
    """Group runs into modes, each run with its aligned Q.

    From the most likely run down, each joins the mode whose mean is most similar, or else starts a new one.
    """
    modes: list[list[tuple[Run, NDArray[np.float64]]]] = []
    means: list[NDArray[np.float64]] = []
    for run in sorted(runs, key=_likelihood, reverse=True):
        scheduler.checkpoint()
        assert run.q is not None
        aligned = [run.q[:, match(run.q, mean)] for mean in means]
        scores = [similarity(q, mean) for q, mean in zip(aligned, means, strict=True)]
        if scores and max(scores) >= threshold:
            best = int(np.argmax(scores))
            modes[best].append((run, aligned[best]))
            means[best] = means[best] + (aligned[best] - means[best]) / len(modes[best])
        else:
            modes.append([(run, run.q)])
            means.append(run.q)
    return modes


def _support(members: list[tuple[Run, NDArray[np.float64]]]) -> tuple[int, int]:
    """The key by which modes are ranked: their number of runs, and then of runs that are not drifting."""
    return len(members), sum(not run.drifting for run, _ in members)


def _likelihood(run: Run) -> float:
    return next((value for value in (run.loglik, run.marginal_likelihood) if value is not None), -np.inf)
