"""What `whichk fit` shows while it works: each line as soon as it is known, and a page with the bars so far."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from whichk.app.figures.models import sketching
from whichk.app.reports import terminal
from whichk.app.reports.analysis import so_far
from whichk.app.reports.base import REPORT, report
from whichk.core.analysis import Analysis
from whichk.core.analysis.summary import settings_of
from whichk.core.runtime.scratch import Scratch

BRIEF = 0.3  # seconds; until a fit has taken longer, its report is as good as there


class Narrator:
    def __init__(self, out: Path) -> None:
        self._out, self._began = out, time.monotonic()
        self._said = 0  # lines
        self._preview: Scratch | None = None
        self._drawn = -1  # Ks

    def follow(self, analysis: Analysis) -> None:
        self.say(terminal.so_far(analysis))
        slow = time.monotonic() - self._began > BRIEF
        if slow and analysis.options.model == "admixture" and len(analysis.fits) > self._drawn:
            self._draw(analysis)

    def say(self, lines: Sequence[str]) -> None:
        """Those of `lines` that have not been said."""
        new, self._said = lines[self._said :], len(lines)
        if new:
            tell("\n".join(new), sys.stdout)

    def close(self) -> None:
        if self._preview:
            self._preview.delete()

    def _draw(self, analysis: Analysis) -> None:
        """In a hidden folder, so that no file of the user's or of an earlier result is touched."""
        is_first, self._drawn = self._preview is None, len(analysis.fits)
        self._preview = self._preview or Scratch(self._out)
        note = f"The fit is still running. Reload this page for more. When it ends, open {self._out.name}/{REPORT}."
        draft = self._preview.path / "draft"
        with sketching():
            view = so_far(analysis, note=note)
        draft.write_text(report(analysis.name, view, settings_of(analysis)), encoding="utf-8")
        page = draft.replace(self._preview.path / "so-far.html")
        if is_first:
            tell(f"Each K's bars appear in {page} as it ends.", sys.stderr)


def tell(text: str, stream: TextIO) -> None:
    """At once, and clear of the progress bar. A reader that has had enough, as `head` soon has, stops no fit."""
    try:
        with tqdm.external_write_mode(stream):
            print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
