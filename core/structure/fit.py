"""Run STRUCTURE's model for a range of K: batch the chains, run them here or on an executor, and report progress.

The model is STRUCTURE's, with F between 10⁻⁶ and 1. In the update of α, ancestry is floored at 10⁻⁵⁰, so that without
admixture α levels off near 0.03, as in STRUCTURE, and chains do not stick.
"""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.errors import InputError, whole
from whichk.core.options import LEAST_KMAX, SPECS, Options
from whichk.core.options.sampler import Model
from whichk.core.runtime.scheduler import CORES, Cancelled, checkpoint, progress, resting, spread, working
from whichk.core.structure.batch import Batch, Task, memory, run_task, step_cost
from whichk.core.structure.copies import Copies, copies_of
from whichk.core.structure.lanes import LANES
from whichk.core.structure.results import Chain, StructureRuns
from whichk.core.structure.store import SharedFolder, Store, key_of

STAGE = "Sampling"
MAX_MEMORY = 4e9  # bytes, for the results and for the largest batch
PREVIEW_MEMORY = 5e8  # bytes, for the batches that wait in memory between previews
PREVIEWS = 50, 300, 2000  # with `watch`, every K reaches each of these steps before any K goes further
PAUSE = 0.5  # the shortest time between calls of `watch`, in seconds
SAVE_EVERY = 30.0  # seconds between saves of a running batch, and so the most that a killed process loses

Watch = Callable[[StructureRuns], object]


def check_samplable(data: Genotypes) -> None:
    """Raise `InputError` for dosages, dominant bands and genotype likelihoods, which the sampler cannot take."""
    if data.doses:
        kinds = {"dosages": "have more copies, or differ in ploidy", "bands": "are dominant bands"}
        raise InputError(
            "STRUCTURE's sampler takes only certain calls that are all diploid or all haploid, and these "
            f"{kinds.get(data.kind, 'are genotype likelihoods')}. Choose ADMIXTURE's model, which fits them, or "
            "read the file otherwise where its notes offer that (--calls, --ploidy 2 or --no-dominant)."
        )


def fit_structure(
    data: Genotypes | ArrayLike,
    *,
    kmax: int = LEAST_KMAX,
    kmin: int = 1,
    replicates: int = Options.replicates,
    burnin: int = Options.burnin,
    steps: int = Options.steps,
    seed: int = Options.seed,
    correlated: bool = Options.correlated,
    separate_alphas: bool = Options.separate_alphas,
    threads: int | None = None,
    executor: Executor | None = None,
    store: str | PathLike[str] | None = None,
    watch: Watch | None = None,
    **settings: Any,
) -> StructureRuns:
    """Sample STRUCTURE's admixture model, with `replicates` chains for each K.

    A chain depends only on the data, the model, the seed, its K and its number.

    settings: further fields of `Model`, such as `alpha` and `f_mean`.
    executor: runs the chains, up to 16 of one K in each call. Without one, they run on this machine's cores.
    store: a folder in which the chains are kept, so that a later call goes on where this one was stopped. Of the
        chains on an executor it keeps only those that have finished.
    watch: is called now and then with the chains so far, by one thread at a time. Of the chains on an executor it
        sees only those that have finished.
    """
    data = as_genotypes(data)
    check_samplable(data)
    kmax = SPECS["kmax"].checked("kmax", whole("kmax", kmax, 1))
    if kmax > data.n_samples:
        raise InputError(f"kmax is {kmax}, but there are only {data.n_samples} individuals.")
    ks, replicates = (
        range(whole("kmin", kmin, 1, kmax), kmax + 1),
        SPECS["replicates"].checked("replicates", replicates),
    )
    model = Model(
        seed=seed, burnin=burnin, steps=steps, correlated=correlated, separate_alphas=separate_alphas, **settings
    )
    with working(threads=threads):
        return sample(data, None, model, ks, replicates, executor=executor, store=store, watch=watch)


def sample(
    data: Genotypes,
    axes: Spectrum | None,
    model: Model,
    ks: range,
    replicates: int,
    *,
    executor: Executor | None = None,
    store: str | PathLike[str] | None = None,
    watch: Watch | None = None,
    arrived: Watch | None = None,
    known: Sequence[Chain] = (),
) -> StructureRuns:
    """`fit_structure`, for data and settings that have been checked.

    axes: the principal components of `data`, if the caller has them already. The result holds them for the criteria.
    arrived: is called like `watch`, but with only the finished chains of the lowest Ks, whenever more Ks have finished.
    known: finished chains of the same genotypes and model, which are not run again.
    """
    with working(), ExitStack() as stack:
        progress(STAGE)
        copies = copies_of(data)
        need = memory(data.n_samples, len(copies.columns), ks[-1]) + _result_bytes(*data.shape, ks, replicates)
        if need > MAX_MEMORY:
            raise InputError(
                f"These chains would need {need / 1e9:.1f} GB, and the limit is {MAX_MEMORY / 1e9:.0f} GB. "
                "Thin the loci, or ask for fewer chains or a lower Kmax."
            )
        components, key = axes or spectrum(data), key_of(copies, model)
        on_disk = None if store is None else Store(store, copies, model)
        if on_disk:
            stack.callback(on_disk.drafts.delete)
            if isinstance(store, SharedFolder):
                store.claim(on_disk, ks, replicates)

        def result(chains: Sequence[Chain], finished: bool = False) -> StructureRuns:
            return replace(StructureRuns.of(chains, model, data, components, finished=finished), key=key)

        sampling = _Sampling(copies, model, on_disk, watch and (lambda chains: watch(result(chains))))
        sampling.arrived = arrived and (lambda chains: arrived(result(chains, finished=True)))
        tasks = sampling.plan(ks, replicates, known)
        if executor is None:
            sampling.run_here(tasks)
        else:
            sampling.run_on(executor, tasks)
        return result(list(sampling.chains.values()), finished=True)


def memory_for_chains(n_samples: int, n_alleles: int, n_copies: int, kmax: int, replicates: int) -> int:
    """Roughly the peak bytes of `fit_structure` with `watch`, and of averaging its chains, besides the genotypes."""
    ks = range(1, kmax + 1)
    running, waiting = CORES * memory(n_samples, n_alleles, kmax), sum(memory(n_samples, n_alleles, k) for k in ks)
    batches = running + (waiting if waiting <= PREVIEW_MEMORY else int(PREVIEW_MEMORY))
    return max(4 * n_copies, 2 * n_copies + batches + 2 * _result_bytes(n_samples, n_alleles, ks, replicates))


def _result_bytes(n_samples: int, n_columns: int, ks: range, replicates: int) -> int:
    return replicates * sum(ks) * (4 * n_columns + 16 * n_samples)


class _Sampling:
    """One call of `fit_structure`: the latest state of every chain, and the fraction of the work that is done."""

    def __init__(
        self, copies: Copies, model: Model, store: Store | None, watch: Callable[[list[Chain]], object] | None
    ) -> None:
        self.copies, self.model, self.store, self.watch = copies, model, store, watch
        self.length = model.burnin + model.steps
        self.chains: dict[tuple[int, int], Chain] = {}
        self.work_done: dict[Task, float] = {}
        self.resumed_steps: dict[Task, int] = {}  # the steps of each task that an earlier call had taken
        self.total, self.cores = 0.0, 1  # `work_left` at the start, and the cores that share the tasks
        self.callback_lock = threading.Lock()
        self.next_watch = 0.0
        self.arrived: Callable[[list[Chain]], object] | None = None
        self.ks, self.replicates = range(0), 0
        self.n_arrived = 0  # how many Ks `arrived` has been given
        self.next_arrival = time.monotonic() + PAUSE

    def plan(self, ks: range, replicates: int, known: Sequence[Chain]) -> list[Task]:
        """Take the finished chains that are known or stored, and batch the rest.

        The lowest Ks go first, so that they can be shown early. The two highest change places, so that the cores
        finish at about the same time.
        """
        self.ks, self.replicates, tasks = ks, replicates, []
        given = {(chain.k, chain.number): chain for chain in known}
        for k in (*ks[:-2], *ks[:-3:-1]):
            checkpoint()
            todo = []
            for number in range(1, replicates + 1):
                if chain := given.get((k, number)) or (self.store and self.store.get(k, number)):
                    self.chains[k, number] = chain
                else:
                    todo.append(number)
            # A stopped batch goes on, even if a smaller run has since finished some of its chains.
            unplanned = set(range(1, replicates + 1))
            for task in self.store.unfinished(k) if self.store else ():
                if unplanned.issuperset(task.numbers) and not set(todo).isdisjoint(task.numbers):
                    tasks.append(task)
                    unplanned -= set(task.numbers)
            todo = [number for number in todo if number in unplanned]
            tasks += [Task(k, tuple(todo[first : first + LANES])) for first in range(0, len(todo), LANES)]
        return tasks

    def begin(self, resumed_steps: dict[Task, int], cores: int) -> None:
        self.resumed_steps, self.work_done, self.cores = resumed_steps, dict.fromkeys(resumed_steps, 0.0), cores
        self.total = max(self.work_left(), 1.0)
        progress(STAGE)

    def work_left(self) -> float:
        """The work that the busiest core has left. A task runs on one core, so the last ones leave others idle."""
        left = [self.cost(task, self.length) - done for task, done in self.work_done.items()]
        return max([sum(left) / self.cores, *left])

    def cost(self, task: Task, steps: float) -> float:
        """The work that this call spends to bring a task to `steps`. Steps of an earlier call do not count."""
        return step_cost(self.copies, self.model, task.k) * max(steps - self.resumed_steps[task], 0)

    def run_here(self, tasks: list[Task]) -> None:
        """Run the tasks on this machine's cores. With `watch`, each K first runs a short preview."""
        store, waiting = self.store, dict[Task, Batch]()
        with working() as job:
            self.begin({task: store.steps_done(task) if store else 0 for task in tasks}, min(job.threads, CORES))

        def run(task: Task, until: int, stays_in_memory: bool) -> None:
            batch = waiting.pop(task, None) or (store.resume(task) if store else Batch(self.copies, self.model, task))
            watch_due, save_due = time.monotonic() + PAUSE, time.monotonic() + SAVE_EVERY

            def report(steps: float, whole_step: bool) -> None:
                nonlocal watch_due, save_due
                self.count_progress(task, steps)
                self.call_arrived()
                if store and (now := time.monotonic()) >= save_due:
                    store.save_batch(batch)
                    save_due = max(now + SAVE_EVERY, _next_due(now))
                if self.watch and whole_step and (now := time.monotonic()) >= watch_due:
                    self.record(batch.chains())
                    watch_due = _next_due(now)
                    self.call_watch()

            try:
                batch.run(until, report)
            except (Cancelled, KeyboardInterrupt):
                if store:
                    store.save_batch(batch)
                raise
            if store and batch.done < self.length and stays_in_memory:
                store.save_batch(batch)
            self.finish(task, batch.chains())
            if stays_in_memory:
                waiting[task] = batch

        if self.watch:
            first_tasks = sorted({task.k: task for task in reversed(tasks)}.values(), key=lambda task: task.k)
            stays_in_memory = (
                sum(memory(self.copies.n_samples, len(self.copies.columns), t.k) for t in first_tasks) <= PREVIEW_MEMORY
            )
            for until in PREVIEWS if stays_in_memory else PREVIEWS[:1]:
                if until < self.length:
                    spread(lambda task: run(task, until, stays_in_memory), first_tasks)  # noqa: B023
                    self.call_watch(now=True)
        spread(lambda task: run(task, self.length, False), tasks)

    def run_on(self, executor: Executor, tasks: list[Task]) -> None:
        """Run each task from start to end on `executor`, and collect the chains as they finish."""
        self.begin(dict.fromkeys(tasks, 0), cores=1)  # only whole tasks are reported, so their sum is counted
        pending = {executor.submit(run_task, self.copies, self.model, task): task for task in tasks}
        try:
            while pending:
                with resting():
                    done, _ = wait(pending, 0.05, FIRST_COMPLETED)
                # Store finished chains before any failure is raised.
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    task = pending.pop(future)
                    self.finish(task, future.result())
                    self.count_progress(task, self.length)
                self.call_arrived()
                checkpoint()
        finally:
            for future in pending:
                future.cancel()

    def count_progress(self, task: Task, steps: float) -> None:
        self.work_done[task] = max(self.work_done[task], self.cost(task, steps))  # a preview may be run again
        progress(STAGE, min(1 - self.work_left() / self.total, 1.0))

    def record(self, chains: list[Chain]) -> None:
        self.chains.update({(chain.k, chain.number): chain for chain in chains})

    def finish(self, task: Task, chains: list[Chain]) -> None:
        if self.store and chains[0].finished:
            for chain in chains:
                self.store.put(chain)
            self.store.delete_batch(task)
        self.record(chains)
        self.call_watch()
        self.call_arrived()

    def call_arrived(self) -> None:
        """Call `arrived` if more Ks have finished, counting from the lowest K up to the first unfinished one."""
        if not self.arrived or time.monotonic() < self.next_arrival or not self.callback_lock.acquire(False):
            return
        try:
            began, ended = time.monotonic(), [chain for chain in list(self.chains.values()) if chain.finished]
            counts = Counter(chain.k for chain in ended)
            ks = list(itertools.takewhile(lambda k: counts[k] == self.replicates, self.ks))
            if self.n_arrived < len(ks) < len(self.ks):
                self.n_arrived = len(ks)
                self.arrived([chain for chain in ended if chain.k in ks])
                self.next_arrival = _next_due(began)
        finally:
            self.callback_lock.release()

    def call_watch(self, now: bool = False) -> None:
        """Call `watch` with all chains so far, unless another thread is in it or (without `now`) it is not due."""
        if (
            self.watch
            and self.chains
            and (now or time.monotonic() >= self.next_watch)
            and self.callback_lock.acquire(False)
        ):
            try:
                began = time.monotonic()
                self.watch(list(self.chains.values()))
                self.next_watch = _next_due(began)
            finally:
                self.callback_lock.release()


def _next_due(began: float) -> float:
    """When to repeat a save or callback that ran from `began` until now, so that it takes at most 5 % of the time."""
    now = time.monotonic()
    return now + max(PAUSE, 20 * (now - began))
