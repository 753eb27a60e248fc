"""A stopped `whichk fit` saves the Ks that had finished, never over a more complete result, and a rerun goes on."""

import json
import signal
import sys
import threading
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from whichk.app.commands.common import tell
from whichk.app.reports import answer_words, results
from whichk.app.reports.base import REPORT
from whichk.core.analysis import Analysis, load
from whichk.core.analysis.summary_file import ASIDE, SUMMARY
from whichk.core.errors import InputError
from whichk.core.io import output_folder
from whichk.core.io.ownership import own_files, record_name

NOTE = "unfinished.txt"
# Seconds in which a second signal counts as a repeat of the first, which launchers such as `timeout` pass on.
SAME_SIGNAL = 1.0
NO_EFFECT_ON_RESULT = ("command", "version", "out", "overwrite", "threads", "scheduler")  # of the arguments


class Signals:
    """Ctrl-C or SIGTERM stops the fit. While results are being written, it takes a second signal to stop."""

    def __init__(self) -> None:
        self.writing = False
        self._first: float | None = None
        stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        self._stops = [stop for stop in stops if signal.getsignal(stop) is signal.default_int_handler]

    def __enter__(self) -> Self:
        for stop in self._stops:
            signal.signal(stop, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for stop in self._stops:
            signal.signal(stop, signal.default_int_handler)

    def _on_signal(self, *_: object) -> None:
        now, is_first = time.monotonic(), self._first is None
        self._first = self._first or now
        if (is_first and not self.writing) or now - self._first > SAME_SIGNAL:
            raise KeyboardInterrupt


def holds_stopped_run(folder: Path, args: Namespace) -> bool:
    """Whether the folder holds an unchanged, unfinished result of a command with these same arguments."""
    with suppress(OSError, ValueError):
        return (folder / NOTE).read_text(encoding="utf-8").endswith(_command(args)) and _is_unfinished(folder)
    return False


def earlier(args: Namespace) -> Analysis | None:
    """The result that this command is about to replace, if any.

    `analyse` reuses its Ks if the data and settings match.
    """
    folder = args.out / ASIDE if holds_stopped_run(args.out / ASIDE, args) else args.out
    with suppress(InputError):  # a damaged result is simply fitted anew
        if (folder / SUMMARY).is_file() and isinstance(result := load(folder), Analysis):
            return result
    return None


def keep(analysis: Analysis, args: Namespace, **output_rules: Any) -> None:
    """Save an unfinished analysis. `output_rules` are the keywords of `output_folder` for the complete result."""
    has_complete_result = bool(own_files(args.out)) and not _is_unfinished(args.out)
    destination = args.out / ASIDE if has_complete_result else args.out
    tell(answer_words.stopped(analysis), sys.stdout)
    if holds_stopped_run(destination, args) and (reach := _reach(destination)) > analysis.reach:
        tell(
            f"An earlier attempt got further, to K = {reach[0]}, so {destination / REPORT} stays as it is.", sys.stdout
        )
        return
    with output_folder(destination, **output_rules) as folder:
        results.write(analysis, folder)
        (folder / NOTE).write_text(answer_words.stopped(analysis) + _command(args), encoding="utf-8")
    tell(
        f"Wrote {destination / REPORT}" + f". The earlier result in {args.out} is as it was." * has_complete_result,
        sys.stdout,
    )


def remove_outdated(args: Namespace) -> None:
    """Once the command has run to its end, delete the unfinished result that it had saved beside a complete one."""
    if holds_stopped_run(unfinished_folder := args.out / ASIDE, args):
        for name in (*(entry.name for entry in own_files(unfinished_folder)), record_name()):
            (unfinished_folder / name).unlink()
        for folder in (unfinished_folder / "tables", unfinished_folder):
            with suppress(OSError):  # it holds something of the user's
                folder.rmdir()


def _is_unfinished(folder: Path) -> bool:
    return {NOTE, SUMMARY} <= {entry.name for entry in own_files(folder)}


def _reach(folder: Path) -> tuple[int, int]:
    """`Analysis.reach` of the unfinished result in the folder."""
    summary = json.loads((folder / SUMMARY).read_bytes())
    n_ks = int(summary["unfinished"]["k"])
    return n_ks, n_ks - len(summary.get("stand_ins", ()))


def _command(args: Namespace) -> str:
    """The command's arguments, as the end of unfinished.txt records them.

    Paths are cut to file names, since results get passed around.
    """

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [Path(word).name for word in value]
        return value.resolve().name if isinstance(value, Path) else value

    lines = (
        f"{name}: {plain(value)}\n" for name, value in sorted(vars(args).items()) if name not in NO_EFFECT_ON_RESULT
    )
    return "\n\nThe same command replaces this result without --overwrite. It had:\n" + "".join(lines)
