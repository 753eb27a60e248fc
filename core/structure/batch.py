"""A batch: up to LANES chains of one K, which advance together, each in one lane of a vector."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.options.sampler import Model
from whichk.core.runtime.scheduler import checkpoint, working
from whichk.core.structure.copies import Copies
from whichk.core.structure.kernels import Rules, State, Work
from whichk.core.structure.lanes import LANES, rows
from whichk.core.structure.records import BINS, DRAWS, Records, advance, quantile, trace_marks
from whichk.core.structure.results import Chain

SLICE = 4e6  # the work between two checkpoints, in units of `step_cost`


class Task(NamedTuple):
    """The chains of one K that are run as one batch."""

    k: int
    numbers: tuple[int, ...]  # the chains' numbers among those of this K


def step_cost(copies: Copies, model: Model, k: int) -> float:
    """The time that one step of a batch takes, in roughly nanoseconds."""
    return nanoseconds_per_step(copies.n_samples, len(copies.columns), len(copies.carriers), k, model.correlated)


def nanoseconds_per_step(n_samples: int, n_alleles: int, n_copies: float, k: int, correlated: bool) -> float:
    """`step_cost` from the data's sizes alone. `n_copies` counts the allele copies of all individuals at all loci."""
    frequencies = n_alleles * k * (50 if correlated else 30)
    origins = (k > 1) * (2 + 1.1 * k) + correlated * (0.7 + 0.1 * k)
    return 2000 + frequencies + n_copies * origins + (k > 1) * 35 * n_samples * k


def memory(n_samples: int, n_alleles: int, k: int) -> int:
    """The bytes that a batch needs, roughly."""
    return LANES * (8 * n_alleles * (k + 1) + (2 * BINS + 40) * n_samples * k)


def steps_in(copies: Copies, parts: NDArray[np.int64]) -> int:
    """The number of finished steps, from `Records.parts`. A step has one part for each block of loci."""
    return int(parts[0]) // (len(copies.blocks) - 1)


class Batch:
    """The present state of a batch's chains, their work arrays, and what has been recorded of them."""

    def __init__(self, copies: Copies, model: Model, task: Task) -> None:
        self.copies, self.model, self.task = copies, model, task
        k, n, alleles = task.k, copies.n_samples, len(copies.columns)
        self.rules = Rules(k, *(getattr(model, name) for name in Rules._fields[1:]))
        self.state = _start(copies, model, task)
        block = k * int(np.diff(copies.edges[copies.blocks]).max())
        self.work = Work(
            tally=rows(n * k),
            new_q=rows(n * k),
            new_log_q=rows(n * k),
            odds=rows(n * 2),
            new_f=rows(k),
            f_gain=rows(k, np.float64),
            precision=rows(k * 4),
            sums=rows(k, np.float64),
            noise=rows(2),
            bounds=rows(k * 2),
            shapes=rows(max(block, n * k)),
            logs=rows(block),
            founders=rows(block // k),
            todo=np.zeros(max(block, n * k), np.int64),
        )
        marks = trace_marks(model.burnin, model.steps)
        self.records = Records(
            burnin=model.burnin,
            stride=-(-model.steps // DRAWS),
            marks=marks,
            trace=rows(len(marks) * (1 + 2 * k), np.float64),
            moments=rows(3, np.float64),
            alpha=rows(k, np.float64),
            f=rows(k, np.float64),
            q=rows(n * k, np.float64),
            p=rows(alleles * k),
            ancestral=rows(alleles),
            histograms=np.zeros((n * k, len(task.numbers), BINS), np.uint16),
            parts=np.zeros(1, np.int64),
        )

    @property
    def done(self) -> int:
        """The number of steps finished so far."""
        return steps_in(self.copies, self.records.parts)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Every array that changes as the batch runs. A new batch of the same task resumes exactly from these."""
        groups: dict[str, Any] = {"state": self.state, "work": self.work, "records": self.records}
        return {
            f"{group}.{name}": value
            for group, values in groups.items()
            for name, value in values._asdict().items()
            if isinstance(value, np.ndarray)
        }

    def run(self, until: int, report: Callable[[float, bool], None] = lambda steps, whole: None) -> None:
        """Run up to step `until`. Between slices of work, call `report(steps so far, whether a step just ended)`."""
        blocks = len(self.copies.blocks) - 1
        parts = max(int(SLICE * blocks / step_cost(self.copies, self.model, self.task.k)), 1)
        while (part := int(self.records.parts[0])) < until * blocks:
            checkpoint()
            stop = min(part + parts, until * blocks)
            if stop // blocks > self.done:
                stop -= stop % blocks
            advance(self.copies, self.rules, self.state, self.work, self.records, stop)
            report(stop / blocks, stop % blocks == 0)

    def chains(self) -> list[Chain]:
        return [self._chain(lane, number) for lane, number in enumerate(self.task.numbers)]

    def _chain(self, lane: int, number: int) -> Chain:
        """One lane's posterior means. Until two steps after the burn-in are recorded, its present state is used."""
        k, model, records, steps_after_burnin = self.task.k, self.model, self.records, self.done - self.model.burnin
        marks = records.marks[records.marks < self.done]
        trace = records.trace[:, lane].reshape(-1, 1 + 2 * k)[: len(marks)]
        if steps_after_burnin > 1:
            first, total, squares = records.moments[:, lane]
            mean, variance = (
                first + total / steps_after_burnin,
                max(squares - total**2 / steps_after_burnin, 0) / (steps_after_burnin - 1),
            )
            source: Records | State = records
            draws, steps = -(-steps_after_burnin // records.stride), steps_after_burnin
        else:
            latest = trace[len(trace) // 2 :, 0]
            mean, variance, source, draws, steps = latest.mean(), latest.var(), self.state, 1, 1
        q = source.q[:, lane].reshape(-1, k).astype(np.float64)
        q /= q.sum(1, keepdims=True)
        low = high = q.astype(np.float32)
        if steps_after_burnin > 1 and k > 1:
            histograms, tail = records.histograms[:, lane].reshape(-1, k, BINS), (1 - model.interval) / 2
            low, high = quantile(histograms, tail), quantile(histograms, 1 - tail)
        return Chain(
            k=k,
            number=number,
            burnin=model.burnin,
            steps_done=self.done,
            finished=steps_after_burnin == model.steps,
            mean_loglik=float(mean),
            variance_loglik=float(variance),
            q=q,
            q_low=low,
            q_high=high,
            p=self._by_column(source.p[:, lane].reshape(-1, k).T / draws),
            ancestral=self._by_column(source.ancestral[:, lane] / draws) if model.correlated else None,
            alpha=source.alpha[:, lane].astype(np.float64) / steps if k > 1 else None,
            f=source.f[:, lane].astype(np.float64) / steps if model.correlated else None,
            trace_steps=marks,
            trace_loglik=trace[:, 0].copy(),
            trace_alpha=trace[:, 1 : 1 + k].astype(np.float32) if k > 1 else None,
            trace_f=trace[:, 1 + k :].astype(np.float32) if model.correlated else None,
        )

    def _by_column(self, frequencies: NDArray[np.floating]) -> NDArray[np.float32]:
        """Map frequencies of the sampler's alleles (… × alleles) to the data's columns, including monomorphic ones."""
        columns = self.copies.columns
        by_column = np.tile(self.copies.fixed, (*frequencies.shape[:-1], 1))
        by_column[..., columns[columns >= 0]] = frequencies[..., columns >= 0]
        return by_column


def _start(copies: Copies, model: Model, task: Task) -> State:
    """The chains' first state: equal ancestry proportions, and the sample's allele frequencies in every cluster.

    The first step then assigns each allele copy to a cluster at random.
    """
    k, n, alleles = task.k, copies.n_samples, len(copies.columns)
    sizes = 4, n * k, n * k, alleles * k, alleles, k, k, 1
    state = State(*map(rows, sizes, (np.uint32, *[np.float32] * 6, np.float64)))
    for lane, number in enumerate(np.resize(task.numbers, LANES).tolist()):  # spare lanes repeat the others
        state.streams[:, lane] = np.random.SeedSequence(model.seed, spawn_key=(k, number)).generate_state(4)
    counts = np.diff(copies.starts) + model.allele_prior
    frequency = counts / np.repeat(np.add.reduceat(counts, copies.edges[:-1]), np.diff(copies.edges))
    state.ancestral[:], state.p[:] = frequency[:, None], np.repeat(frequency, k)[:, None]
    state.q[:], state.log_q[:], state.alpha[:], state.f[:] = 1 / k, -np.log(k), model.alpha, model.f_mean
    return state


def run_task(copies: Copies, model: Model, task: Task) -> list[Chain]:
    """Run a batch from start to end, as an executor's worker does."""
    with working(threads=1):
        batch = Batch(copies, model, task)
        batch.run(model.burnin + model.steps)
        return batch.chains()
