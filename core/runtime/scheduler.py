"""The threads of the whole process: who gets a core, and how work is spread, paused and cancelled.

Each computation belongs to a `Job`. A thread computes only while it holds one of the machine's cores, and at every
`checkpoint()` it yields the core to any job of higher priority. A job's priority drops as it uses up time, and jobs of
equal priority take turns. So a slider's short fit overtakes a long fit almost at once, and no job starves.
"""

import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar
from weakref import WeakSet

from threadpoolctl import ThreadpoolController

from whichk.core.errors import whole
from whichk.core.runtime.forecast import Forecast

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PARTIAL_SUMS = 8  # a long sum is cut into this many parts on any machine, so that its rounding is always the same
QUICK, REFINING, BATCH = range(3)  # a job's starting rank, from the most urgent to the least
TURN = 0.25  # seconds of one core's time, after which a job lets others go first
WAKING = 0.1  # seconds between the main thread's checks for Ctrl-C, while it waits
AWAITED = 64  # the most items of one `spread` that are submitted to a job's executor at a time
_tickets = itertools.count()
_jobs: "WeakSet[Job]" = WeakSet()


class Cancelled(Exception):
    """Raised inside a job, at its next checkpoint, once it has been cancelled."""


@dataclass(eq=False)
class Job:
    """One computation. Any thread may read `stage` and `fraction`, and call `seconds_left` and `cancel`."""

    rank: int = QUICK
    threads: int = CORES  # the most cores that it may hold at once
    stage: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    spent: float = 0.0  # seconds of core time used so far
    running: int = 0  # the cores that it holds now
    ticket: int = field(default_factory=_tickets.__next__)  # its place in line among jobs of equal rank
    forecast: Forecast | None = None  # once the job knows what it has to do
    crowding: float = 1.0  # the factor by which other programs on the machine slow it down, once that is measured
    executor: Executor | None = None  # see `elsewhere.py`

    def __post_init__(self) -> None:
        _jobs.add(self)

    def cancel(self) -> None:
        self.cancelled = True
        _cores.hand_out()

    def seconds_left(self) -> float | None:
        return self.forecast.seconds_left(self.stage, self.fraction) if self.forecast else None

    def priority(self) -> tuple[int, int]:
        """The job's present rank and its place in line. The lowest goes first."""
        return min(self.rank + (self.spent > TURN) + (self.spent > 8 * TURN), BATCH), self.ticket

    def charge(self) -> None:
        """Count this thread's time so far. A job that has used up a turn goes to the back of the line."""
        now, turns = time.perf_counter(), self.spent // TURN
        self.spent, _held.since = self.spent + now - _held.since, now
        if self.spent // TURN > turns:
            self.ticket = next(_tickets)
            _cores.hand_out()


def _wait_timeout() -> float | None:
    """The timeout of one wait. On Windows, a wait without one ignores Ctrl-C, which only the main thread receives."""
    return WAKING if threading.current_thread() is threading.main_thread() else None


def first_finished(futures: Iterable[Future[R]]) -> tuple[set[Future[R]], set[Future[R]]]:
    """Wait until one of the futures has ended. Returns those that have, and the others."""
    done, pending = set[Future[R]](), set(futures)
    while pending and not done:
        done, pending = wait(pending, _wait_timeout(), FIRST_COMPLETED)
    return done, pending


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


@dataclass(eq=False)
class _Request:
    """A thread's wait for a core."""

    job: Job
    grant: Callable[[], object]  # wakes or starts the thread that gets the core
    batch: "_Batch | None" = None  # the batch that the thread will help with, if any


class _Cores:
    """Hands out cores to threads. While any is in use, BLAS has one thread, so results do not depend on the cores.

    Only the thread whose turn it is gets woken. With a classroom of visitors, waking all would cost more than their
    work.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.holders: list[Job] = []  # one entry for each core in use
        self.waiting: list[_Request] = []
        self.one_blas_thread: ExitStack | None = None

    def waits_for_quick_job(self, job: Job) -> bool:
        """Longer work stands still during a quick job, which would otherwise keep waiting for the GIL."""
        return job.priority()[0] > QUICK and any(other.priority()[0] == QUICK for other in self.holders)

    def first_in_line(self) -> _Request | None:
        """The waiting request of highest priority whose job may still take another core."""
        able = (request for request in self.waiting if request.job.running < request.job.threads)
        return min(able, key=lambda request: request.job.priority(), default=None)

    def hand_out(self, *requests: _Request) -> None:
        """Queue the requests, and hand out any free cores. A cancelled job gets one at once, so that it can unwind."""
        with self.lock:
            self.waiting += requests
            for request in [request for request in self.waiting if request.job.cancelled]:
                self._grant(request)
            while len(self.holders) < CORES and (first := self.first_in_line()):
                if self.waits_for_quick_job(first.job):
                    break
                self._grant(first)
            if not self.holders and self.one_blas_thread:
                self.one_blas_thread.close()
                self.one_blas_thread = None

    def _grant(self, request: _Request) -> None:
        if self.one_blas_thread is None:
            self.one_blas_thread = ExitStack()
            self.one_blas_thread.enter_context(_blas().limit(limits=1, user_api="blas"))
        self.waiting.remove(request)
        self.holders.append(request.job)
        request.job.running += 1
        request.grant()

    def withdraw(self, unwanted: Callable[[_Request], bool]) -> None:
        """Remove the waiting requests for which `unwanted` is true."""
        with self.lock:
            self.waiting = [request for request in self.waiting if not unwanted(request)]

    def adopt(self, outer: "_Batch") -> "_Batch | None":
        """Remove from the queue, and return, a batch that asks for help and is nested within `outer`."""
        with self.lock:
            for request in self.waiting:
                if request.batch and outer in request.batch.enclosing:
                    self.waiting.remove(request)
                    return request.batch
        return None

    def take(self, job: Job) -> None:
        """Wait until this thread holds a core for `job`."""
        granted = threading.Event()
        request = _Request(job, granted.set)
        try:
            self.hand_out(request)
            while not granted.wait(_wait_timeout()):
                pass
        finally:  # Ctrl-C may have ended the wait
            self.withdraw(lambda other: other is request)
            if granted.is_set():
                _held.begin(job)

    def give(self) -> None:
        """Release this thread's core, if it holds one."""
        job, _held.job = _held.job, None
        if job is not None:
            with self.lock:
                job.charge()
                self.holders.remove(job)
                job.running -= 1
                self.hand_out()


class _Held(threading.local):
    """Per thread: the job for which it holds a core, and since when."""

    job: Job | None = None
    since = 0.0
    batches: "tuple[_Batch, ...]" = ()  # the nested batches that the running item belongs to

    def begin(self, job: Job) -> None:
        self.job, self.since = job, time.perf_counter()


_held = _Held()
_cores = _Cores()
_pool = ThreadPoolExecutor(1024, "whichk")  # threads start on demand, and all but CORES of them sleep


@contextmanager
def working(job: Job | None = None, *, threads: int | None = None) -> Iterator[Job]:
    """Run the block on a core, as part of `job` or of a new one. A thread that is already in a job stays in it."""
    if _held.job is not None:
        yield _held.job
        return
    job = job or Job(threads=CORES if threads is None else whole("threads", threads, 1))
    try:
        _cores.take(job)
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
    """Call between kernel calls. Raises `Cancelled`, or pauses while a job of higher priority needs the core."""
    job = _held.job
    if job is None:
        return
    with _cores.lock:
        job.charge()
        rival = _cores.first_in_line()
        overtaken = _cores.waits_for_quick_job(job) or (rival is not None and rival.job.priority() < job.priority())
    if overtaken:
        _cores.give()
        _cores.take(job)
    stop_if_cancelled()


def stop_if_cancelled() -> None:
    """Raise `Cancelled` but never pause, for a thread that holds a lock which others may be waiting for."""
    if _held.job is not None and _held.job.cancelled:
        raise Cancelled


def progress(stage: str, fraction: float = 0.0) -> None:
    """Report the current job's stage and the fraction of it that is done. An empty `stage` keeps the present one."""
    if _held.job is not None:
        _held.job.stage, _held.job.fraction = stage or _held.job.stage, fraction


def begin(part: str) -> None:
    """Tell the current job's forecast, if it has one, which of its parts starts now."""
    if _held.job is not None and _held.job.forecast:
        _held.job.forecast.begin(part)


class _Batch:
    """The items of one call of `spread`, which any number of threads take in order."""

    def __init__(self, job: Job, function: Callable[[Any], Any], items: Iterable[Any], stage: str) -> None:
        self.job, self.function, self.stage, self.enclosing = job, function, stage, _held.batches
        self.todo: deque[tuple[Any, Future[Any]]] = deque((item, Future()) for item in items)
        self.outcomes = deque(outcome for _, outcome in self.todo)
        self.count, self.finished = len(self.todo), itertools.count(1)

    def drain(self) -> None:
        """Run items on this thread until none is left or one fails."""
        outer, _held.batches = _held.batches, (*self.enclosing, self)
        try:
            while self._do_next():
                if self.stage:
                    progress(self.stage, next(self.finished) / self.count)
        finally:
            _held.batches = outer
            self.todo.clear()
            _cores.withdraw(lambda request: request.batch is self)

    def _do_next(self) -> bool:
        try:
            item, outcome = self.todo.popleft()
        except IndexError:
            return False
        try:
            checkpoint()
            outcome.set_result(self.function(item))
        except BaseException as error:
            outcome.set_exception(error)
            del outcome  # or a reference cycle would keep a cancelled job's arrays until the next collection
            if isinstance(error, KeyboardInterrupt):
                raise
            return False
        return True

    def assist(self) -> None:
        """Run items on a pool thread that has just been granted a core."""
        _held.begin(self.job)
        try:
            self.drain()
        finally:
            _cores.give()

    def next_result(self) -> Any:
        """Wait for the next item's result, and meanwhile help with batches that the other items have started.

        Waking another thread to help would often put two threads on one processor, and leave this one's idle.
        """
        while not self.outcomes[0].done():
            if inner := _cores.adopt(self):
                inner.drain()
            else:
                with resting():
                    first_finished([self.outcomes[0]])
        return self.outcomes.popleft().result()


def spread(function: Callable[[T], R], items: Iterable[T], *, stage: str = "") -> list[R]:
    """`[function(item) for item in items]`, on this thread and on every core that is or becomes free.

    Calls may nest. With `stage`, the share of finished items is the job's progress.
    """
    with working() as job:
        if stage:
            progress(stage)
        batch = _Batch(job, function, items, stage)
        wanted = range(min(batch.count, AWAITED if job.executor else min(job.threads, CORES)) - 1)
        try:
            _cores.hand_out(*(_Request(job, partial(_pool.submit, batch.assist), batch) for _ in wanted))
            batch.drain()
            return [batch.next_result() for _ in range(batch.count)]
        except KeyboardInterrupt:
            job.cancel()
            raise
        finally:
            batch.outcomes.clear()


def in_waves(function: Callable[[T], R], items: Sequence[T], at_once: int) -> Iterator[list[R]]:
    """`spread` over a few items at a time, for work that takes too much memory to be all under way or held at once."""
    for start in range(0, len(items), at_once):
        yield spread(function, items[start : start + at_once])


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of several functions, run side by side where cores are free."""
    return spread(lambda task: task(), tasks)
