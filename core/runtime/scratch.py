"""Temporary folders that are cleaned up even if their process is killed.

A folder's name says which process made it, so a later process can tell that it is abandoned.
"""

import os
import platform
import re
import secrets
import shutil
import signal
import stat
import tempfile
import weakref
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

TEMPORARY, UNFINISHED = "whichk-", ".unfinished-"  # prefixes in the system's temporary folder, and in an output folder
_NAME = re.compile(rf"(?:{TEMPORARY}|{re.escape(UNFINISHED)})([0-9a-f]{{8}})-(\d{{1,9}})-\w+")


class Scratch:
    """A private folder in the system's temporary folder, or a hidden one in `parent`.

    A hidden folder holds files on their way into `parent`, so it has the usual permissions. Either kind is removed by
    `delete`, at the end of a `with` block, with the last reference to this object, or when the process ends.
    """

    def __init__(self, parent: Path | None = None) -> None:
        remove_abandoned(parent)
        owner = f"{_machine()}-{os.getpid()}-"
        made = new_folder(parent, UNFINISHED + owner) if parent else Path(tempfile.mkdtemp(prefix=TEMPORARY + owner))
        self.path = made.absolute()
        self.delete = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.delete()


def new_folder(parent: Path, prefix: str) -> Path:
    """Make a folder with a fresh name and the usual permissions.

    `tempfile` would restrict it to its owner, and on Windows a file keeps that restriction when it is moved out.
    """
    path = parent / f"{prefix}{secrets.token_hex(4)}"
    path.mkdir()
    return path


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove the scratch folders of this machine's dead processes. Another machine's may be in use."""
    with suppress(OSError):
        for path in (parent or Path(tempfile.gettempdir())).iterdir():
            if (name := _NAME.fullmatch(path.name)) and name[1] == _machine() and not _is_alive(int(name[2])):
                shutil.rmtree(path, ignore_errors=True)


def stop_on_hangup() -> None:
    """Treat a closed terminal as SIGTERM, which unwinds and so cleans up. Under nohup, nothing changes."""

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell sends a second, which would cut the cleaning short
        with Path(os.devnull).open("wb") as nowhere:
            for stream in (1, 2):
                if not stat.S_ISREG(os.fstat(stream).st_mode):  # writing to the lost terminal would raise
                    os.dup2(nowhere.fileno(), stream)
        signal.raise_signal(signal.SIGTERM)

    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        with suppress(ValueError):  # a server inside a thread leaves signals to its host
            signal.signal(signal.SIGHUP, hang_up)


@cache
def _machine() -> str:
    """An ID for the machine or container, within which process IDs are unique."""
    namespace = Path("/proc/self/ns/pid")
    place = f"{platform.node()} {namespace.readlink() if namespace.is_symlink() else ''}"
    return f"{zlib.crc32(place.encode()):08x}"


def _is_alive(pid: int) -> bool:
    if pid == os.getpid():
        return True
    import psutil

    with suppress(psutil.Error):
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return bool(psutil.pid_exists(pid))
