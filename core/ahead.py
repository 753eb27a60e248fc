"""On a first start, compile the two largest kernels in separate processes.

numba compiles under one lock, so threads would only take turns. Each process fits a tiny data set, which leaves the
compiled kernels in numba's cache. Code that needs a kernel meanwhile waits for it. If a process fails, the main process
compiles the kernel as usual.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pkgutil import resolve_name

import numpy as np

from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.runtime import kernel_cache
from whichk.core.runtime.scheduler import CORES, resting, stop_if_cancelled

DRIFT = "whichk.core.drift"  # its fit is shown last, so its process runs at a lower priority
FITS = {  # a package, its largest kernel, and the function that calls it
    "whichk.core.admixture": ("kernels:iterate", "fit:fit_admixture"),
    DRIFT: ("kernels:ascend", "fit:fit_drift"),
}


def is_coming(*packages: str) -> bool:
    """Whether another process is still compiling the kernels of one of `packages`, or of any if none is named."""
    return any(kernel_cache.coming.get(package, bool)() for package in packages or FITS)


def wait_for(package: str) -> None:
    """Wait until a package's kernels are in the cache.

    A kernel's first call would wait too, but it would hold numba's lock, so nothing else could compile meanwhile.
    """
    while is_coming(package):
        with resting():
            time.sleep(0.02)


@contextmanager
def compiling_ahead(threads: int | None = None) -> Iterator[None]:
    """Keep the compiling processes running for the length of the block.

    None is started if the cache already has the kernels or cannot be written, or if there is only one thread.
    """
    with ExitStack() as stack:
        for package, (largest, fit) in FITS.items():
            if min(threads or CORES, CORES) > 1 and kernel_cache.is_missing(resolve_name(f"{package}.{largest}")):
                with suppress(OSError):
                    stack.enter_context(_compiling(package, f"{package}.{fit}"))
        yield


@contextmanager
def _compiling(package: str, fit: str) -> Iterator[None]:
    command = [sys.executable, "-P", "-m", __name__, fit, str(os.getpid())]  # -P: no module from the user's folder
    quiet = subprocess.DEVNULL
    # Its own process group shields it from Ctrl-C. If it died, waiting threads would begin to compile for themselves.
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, process_group=0) as process:
        try:
            kernel_cache.coming[package] = partial(_is_worth_waiting_for, process)
            yield
        finally:
            process.kill()


def _is_worth_waiting_for(process: subprocess.Popen[bytes]) -> bool:
    """Whether the process is still running. Unless it has succeeded, a cancelled job stops waiting here."""
    if (status := process.poll()) != 0:
        stop_if_cancelled()
    return status is None


def few_genotypes() -> Genotypes:
    """A tiny random data set, whose fit makes numba compile the kernels."""
    return as_genotypes(np.random.default_rng(0).integers(0, 3, (40, 80)))


def _main(fit: str, parent: str) -> None:
    """Run one tiny fit. A parent that is killed cannot end this process, so a thread watches for the parent's end."""
    import psutil

    def end_with(process: psutil.Process) -> None:
        process.wait()
        os._exit(1)

    gc.disable()
    if fit.startswith(DRIFT):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else psutil.Process().nice() + 8)
    threading.Thread(target=end_with, args=[psutil.Process(int(parent))], daemon=True).start()
    resolve_name(fit)(few_genotypes())
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
