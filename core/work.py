"""Threads for the whole process: who gets a core, and how work is spread, paused and cancelled.

Each computation belongs to a `Job`. A thread computes only while it holds one of the machine's cores, and
offers it at every `checkpoint()` to a more deserving job. Jobs sink in rank as they use up time, and take
turns within a rank. So a slider's short fit overtakes a long one within a kernel call, and none starves.
"""

import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar
from weakref import WeakSet

from threadpoolctl import ThreadpoolController

from whichk.core.errors import whole

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
QUICK, REFINING, BATCH = range(3)  # ranks
TURN = 0.25  # seconds of one core
_tickets = itertools.count()
_jobs: "WeakSet[Job]" = WeakSet()


class Cancelled(Exception):
    """Raised inside a job, at its next checkpoint, once it has been cancelled."""


@dataclass(eq=False)
class Job:
    """One computation. Any thread may read `stage` and `fraction`, and call `cancel`."""

    rank: int = QUICK
    threads: int = CORES
    stage: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    spent: float = 0.0
    running: int = 0
    ticket: int = field(default_factory=_tickets.__next__)

    def __post_init__(self) -> None:
        _jobs.add(self)

    def cancel(self) -> None:
        self.cancelled = True
        _cores.wake()

    def claim(self) -> tuple[int, int]:
        """Lower is more deserving."""
        return min(self.rank + (self.spent > TURN) + (self.spent > 8 * TURN), BATCH), self.ticket

    def charge(self) -> None:
        """Count this thread's time so far. A job that has used up a turn goes to the back of the line."""
        now, turns = time.perf_counter(), self.spent // TURN
        self.spent, _held.since = self.spent + now - _held.since, now
        if self.spent // TURN > turns:
            self.ticket = next(_tickets)
            _cores.changed.notify_all()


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
                    lambda: not wanted() or job.cancelled or (self.busy < CORES and self.first_in_line() is job)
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
        if job is None:
            return
        with self.changed:
            job.charge()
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


@contextmanager
def resting() -> Iterator[None]:
    """Let others have this thread's core while it waits for something."""
    job = _held.job
    _cores.give()
    try:
        yield
    finally:
        if job is not None:
            _cores.take(job)


class JobExecutor(Executor):
    """Runs functions in the background, all as part of one job."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        return _pool.submit(working(self.job)(fn), *args, **kwargs)


def cancel_all() -> None:
    """Python waits for running jobs before it exits, so a server calls this as it stops."""
    for job in list(_jobs):
        job.cancel()


def checkpoint() -> None:
    """Call between kernel calls: raises `Cancelled`, or pauses while a more deserving job needs the core."""
    job = _held.job
    if job is None:
        return
    with _cores.changed:
        job.charge()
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
    """Tell whoever watches the current job what it is doing, and how much of that is done.

    An empty `stage` goes on with the present one.
    """
    if _held.job is not None:
        _held.job.stage, _held.job.fraction = stage or _held.job.stage, fraction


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
            if len(results) < count:
                with resting():
                    for helper in helpers:
                        if not helper.cancel():
                            helper.result()
        except KeyboardInterrupt:
            job.cancel()
            raise
    return [results[index] for index in range(count)]


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of several functions, run side by side where cores are free."""
    return spread(lambda task: task(), tasks)
