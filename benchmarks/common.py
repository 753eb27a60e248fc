"""What the benchmarks and the picture maker share: a real server, a real browser, and tables."""

import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

WHICHK = str(Path(sys.executable).with_name("whichk"))
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def server(env: Mapping[str, str] | None = None) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """`whichk serve` on a free port of 127.0.0.1. Yields its address and its process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [WHICHK, "serve", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | dict(env or {})) as process:
        try:
            assert process.stdout and "whichk is at" in process.stdout.readline(), "the server did not start"
            yield f"http://127.0.0.1:{port}/", process
        finally:
            process.terminate()


@contextmanager
def browser() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)


def watch_memory(process: subprocess.Popen[Any]) -> list[float]:
    """A list whose one item follows the process's peak memory in MB. `getrusage` would count this process's too."""
    peak = [0.0]

    def watch() -> None:
        with suppress(OSError):
            while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak[0] = int(found[1]) / 1024
                time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    return peak


def run_timed(command: Sequence[object]) -> tuple[float, float]:
    """A command's wall time in seconds, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        peak = watch_memory(process)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, peak[0]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result
