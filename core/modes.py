"""Align finished runs across replicates and across K, and gather those that agree into modes."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import match
from whichk.core.runs import Run, Runs
from whichk.core.runtime import scheduler

SIMILAR = 0.97


@dataclass(frozen=True, eq=False)
class Mode:
    k: int
    runs: tuple[Run, ...] = field(repr=False)  # with their columns aligned, the most likely first
    q: NDArray[np.float64] = field(repr=False)  # N × K: their mean
    similarity: float  # of the runs to that mean, on average


def similarity(q: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """Of two aligned Q: the mean over clusters of 1 − √(Σ(a − b)² / 2N). It is 1 where they are equal."""
    difference = q - other
    return 1 - float(np.sqrt(np.einsum("nk,nk->k", difference, difference) / (2 * len(q))).mean())


def find_modes(runs: Runs, threshold: float = SIMILAR) -> dict[int, tuple[Mode, ...]]:
    """For each K with a Q, its modes: the major one, which has the most runs, and then the minor ones.

    Of modes with as many runs, that with fewer drifting chains comes first, and then that with the most likely run.

    A column keeps its meaning throughout: each major mode is matched to that of the K before, and each
    minor mode to its major one.
    """
    modes: dict[int, tuple[Mode, ...]] = {}
    reference = None
    for k, replicates in runs.by_k(lambda run: None if run.q is None else run).items():
        found = []
        for members in sorted(_gather(replicates, threshold), key=_support, reverse=True):
            mean = np.mean([q for _, q in members], axis=0)
            order = np.argsort(-mean.sum(0), kind="stable") if reference is None else match(mean, reference)
            aligned = tuple(replace(run, q=q[:, order]) for run, q in members)
            agreement = float(np.mean([similarity(q, mean) for _, q in members]))
            found.append(Mode(k, aligned, mean[:, order], agreement))
            reference = found[0].q
        modes[k] = tuple(found)
    return modes


def _gather(runs: list[Run], threshold: float) -> list[list[tuple[Run, NDArray[np.float64]]]]:
    """From the most likely run down, each joins the mode whose mean it is closest to, or founds one."""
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
    return len(members), sum(not run.drifting for run, _ in members)


def _likelihood(run: Run) -> float:
    return next((value for value in (run.loglik, run.marginal_likelihood) if value is not None), -np.inf)
