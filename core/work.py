"""Threads for the whole process: who gets a core, and how work is spread, paused and cancelled.

Each computation belongs to a `Job`. A thread computes only while it holds one of the machine's cores, and
offers it at every `checkpoint()` to a more deserving job: one of lower rank or, within a rank, one that has
had less time. So a slider's short fit overtakes a long one within a kernel call, and visitors take turns.
"""

import itertools
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from whichk.core.errors import whole

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SHORT = 0.25  # seconds; jobs that have had less than this are served in their order of arrival


class Cancelled(Exception):
    """Raised inside a job, at its next checkpoint, once it has been cancelled."""


@dataclass(eq=False)
class Job:
    """One computation. Any thread may read `stage` and `fraction`, and call `cancel`."""

    rank: int = 0
    threads: int = CORES
    stage: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    spent: float = 0.0
    running: int = 0
    arrival: int = field(default_factory=itertools.count().__next__)

    def cancel(self) -> None:
        self.cancelled = True
        _cores.wake()

    def claim(self) -> tuple[int, int, int]:
        """Lower is more deserving. A job steps back each time that its total doubles."""
        return self.rank, int(math.log2(1 + self.spent / SHORT)), self.arrival


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


class _Cores:
    """Hands out cores. While any is out, BLAS is held to one thread, so no result depends on their number."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.busy = 0
        self.waiting: list[Job] = []
        self.one_blas_thread = ExitStack()

    def wake(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def first_in_line(self) -> Job | None:
        return min((job for job in self.waiting if job.running < job.threads), key=Job.claim, default=None)

    def take(self, job: Job, wanted: Callable[[], object] = lambda: True) -> bool:
        """Wait for a core, for as long as it is `wanted`. A cancelled job is let through, to unwind."""
        with self.changed:
            self.waiting.append(job)
            try:
                self.changed.wait_for(
                    lambda: (
                        not wanted() or job.cancelled or (self.busy < CORES and self.first_in_line() is job)
                    )
                )
            finally:
                self.waiting.remove(job)
                self.changed.notify_all()
            if not wanted():
                return False
            if not self.busy:
                self.one_blas_thread.enter_context(_blas().limit(limits=1, user_api="blas"))
            self.busy += 1
            job.running += 1
        _held.job, _held.since = job, time.perf_counter()
        return True

    def give(self) -> None:
        job, _held.job = _held.job, None
        if job is None:  # Ctrl-C came while this thread waited for its turn
            return
        with self.changed:
            job.spent += time.perf_counter() - _held.since
            self.busy -= 1
            job.running -= 1
            if not self.busy:
                self.one_blas_thread.close()
            self.changed.notify_all()


class _Held(threading.local):
    job: Job | None = None
    since = 0.0


_held = _Held()
_cores = _Cores()
_pool = ThreadPoolExecutor(1024, "whichk")  # threads start on demand, and all but CORES of them sleep


@contextmanager
def working(job: Job | None = None, *, threads: int | None = None) -> Iterator[Job]:
    """Compute in this thread as part of `job`, or of a new one. Inside another job, stay part of that."""
    if _held.job is not None:
        yield _held.job
        return
    job = job or Job(threads=CORES if threads is None else whole("threads", threads, 1))
    _cores.take(job)
    try:
        checkpoint()
        yield job
    finally:
        _cores.give()


def submit(job: Job, function: Callable[[], R]) -> Future[R]:
    """Run `function` in the background, as part of `job`."""
    return _pool.submit(working(job)(function))


def checkpoint() -> None:
    """Call between kernel calls: raises `Cancelled`, or pauses while a more deserving job needs the core."""
    job = _held.job
    if job is None:
        return
    with _cores.changed:
        now = time.perf_counter()
        job.spent, _held.since = job.spent + now - _held.since, now
        rival = _cores.first_in_line()
        overtaken = rival is not None and rival.claim() < job.claim()
    if overtaken:
        _cores.give()
        _cores.take(job)
    if job.cancelled:
        raise Cancelled


def core_is_free() -> bool:
    """Whether the current job could have another core right now."""
    return _held.job is not None and _cores.busy < CORES and _held.job.running < _held.job.threads


def progress(stage: str, fraction: float = 0.0) -> None:
    """Tell whoever watches the current job what it is doing, and how much of that is done."""
    if _held.job is not None:
        _held.job.stage, _held.job.fraction = stage, fraction


def spread(function: Callable[[T], R], items: Iterable[T], *, stage: str = "") -> list[R]:
    """`[function(item) for item in items]`, on this thread and on every core that is or becomes free.

    Calls may nest. With `stage`, the share of finished items is the job's progress.
    """
    todo = deque(enumerate(items))
    count = len(todo)
    results: dict[int, R] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    index, item = todo.popleft()
                except IndexError:
                    return
                checkpoint()
                results[index] = function(item)
                if stage:
                    progress(stage, len(results) / count)
        finally:
            todo.clear()
            _cores.wake()

    def assist() -> None:
        if _cores.take(job, wanted=lambda: todo):
            try:
                drain()
            finally:
                _cores.give()

    with working() as job:
        if stage:
            progress(stage)
        helpers = [_pool.submit(assist) for _ in range(min(count, job.threads, CORES) - 1)]
        try:
            drain()
        except KeyboardInterrupt:
            job.cancel()
            raise
        if len(results) < count:
            _cores.give()
            try:
                for helper in helpers:
                    if not helper.cancel():
                        helper.result()
            except KeyboardInterrupt:
                job.cancel()
                raise
            finally:
                _cores.take(job)
    return [results[index] for index in range(count)]
