"""Where a command's independent tasks run: on this machine's cores, or on a Dask scheduler's workers."""

import hashlib
import logging
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import whichk.core
from whichk.core.admixture.packed import Packed
from whichk.core.errors import InputError, whole
from whichk.core.runtime.scheduler import BATCH, CORES, Job, JobExecutor

R = TypeVar("R")

TIMEOUT = 10  # seconds for a scheduler to answer


class ClusterError(InputError):
    """The cluster cannot go on. The results that it has already delivered are valid."""


@contextmanager
def executor_for(scheduler: str | None, threads: int | None = None) -> Iterator[tuple[Executor, int]]:
    """Yield an executor, and the number of tasks to keep submitted to it."""
    if scheduler is None:
        job = Job(BATCH, CORES if threads is None else whole("threads", threads, 1))
        try:
            yield JobExecutor(job), min(job.threads, CORES)
        finally:
            job.cancel()
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"') from None
    # Dask would log a traceback for failures that get a message below.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=TIMEOUT, set_as_default=False)
        n_worker_threads = sum(client.nthreads().values())
    except (OSError, ValueError):
        raise ClusterError(f"No Dask scheduler answers at {scheduler}.") from None
    if not n_worker_threads:
        print(f"The scheduler at {scheduler} has no workers yet. Waiting for one; Ctrl-C stops.", file=sys.stderr)
    try:
        yield _Cluster(client, scheduler), max(2 * n_worker_threads, 16)
    finally:
        with suppress(OSError):  # a timeout is an OSError too
            client.close(timeout=2)


@cache
def build() -> str:
    """The version, and a digest of the source of `core`, since checkouts between releases share a version."""
    digest = hashlib.sha256()
    for path in sorted(Path(whichk.core.__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return f"{version('whichk')} (build {digest.hexdigest()[:7]})"


class _Cluster(Executor):
    """An executor on a Dask cluster. Each task first checks its worker's whichk, as workers may join at any time."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._sent: WeakKeyDictionary[Packed, Any] = WeakKeyDictionary()
        self._sending = threading.Lock()

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        # A nested function is pickled by value, so this check also runs on a worker that has no whichk.
        def whichk_task(client_build: str, call: bytes, *arguments: bytes) -> Any:
            try:
                from whichk.app.commands.cluster import build
            except ImportError as error:
                missing_module = error.name or "whichk"
                installed = (
                    "another version of whichk" if missing_module.startswith("whichk.") else f"no {missing_module}"
                )
                raise ImportError(installed, name="whichk") from None
            if build() != client_build:
                raise ImportError(f"whichk {build()}", name="whichk")
            return pickle.loads(call)(*map(pickle.loads, arguments))

        call = pickle.dumps(partial(fn, **kwargs))
        outcome: Future[R] = Future()
        try:
            task = self._client.submit(whichk_task, build(), call, *map(self._argument, args), pure=False)
            task.add_done_callback(partial(self._pass_on, outcome))
        except Exception as error:  # passed on through the future, so that the caller still collects finished tasks
            outcome.set_exception(self._explained(error))
        return outcome

    def _argument(self, value: Any) -> Any:
        """A task's argument, pickled. The genotypes, which every fit needs, are sent to the cluster only once.

        They are stored as the result of a task, so that the scheduler can make them again if their worker is lost.
        """
        if not isinstance(value, Packed):
            return pickle.dumps(value)
        with self._sending, warnings.catch_warnings(action="ignore"):  # Dask warns of any task that is large
            if value not in self._sent:
                self._sent[value] = self._client.submit(bytes, pickle.dumps(value), pure=False)
            return self._sent[value]

    def _pass_on(self, outcome: Future[Any], task: Any) -> None:
        """Copy the result or the error of a Dask task that has ended to the caller's future."""
        with suppress(InvalidStateError):  # the caller has cancelled it
            try:
                result = task.result()
            except (Exception, CancelledError) as error:
                outcome.set_exception(self._explained(error))
            else:
                outcome.set_result(result)

    def _explained(self, error: BaseException) -> BaseException:
        """Turn Dask's failures into messages for the user. Other errors pass unchanged."""
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        if isinstance(error, ImportError) and error.name == "whichk":
            return ClusterError(
                f"A worker of {self._address} has {error.msg}, and this is whichk {build()}. "
                "Install the same on every worker, and restart them."
            )
        if isinstance(error, KilledWorker):
            return ClusterError(f"Workers of {self._address} died one after another on a task. They may lack memory.")
        if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
            return ClusterError(f"The Dask scheduler at {self._address} stopped, or the connection to it broke.")
        return error
