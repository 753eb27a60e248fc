"""What `whichk fit` shows while it works: each line as soon as it is known, and a page with the bars so far."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from whichk.app.commands.common import tell
from whichk.app.figures.models import sketching
from whichk.app.reports import terminal
from whichk.app.reports.analysis import so_far
from whichk.app.reports.base import REPORT, report
from whichk.app.reports.stand_ins import while_running
from whichk.core.analysis import Analysis
from whichk.core.analysis.stand_ins import with_stand_ins
from whichk.core.analysis.summary import settings_of
from whichk.core.runtime.scheduler import working
from whichk.core.runtime.scratch import Scratch

PREVIEW_AFTER = 2.0  # seconds; a fit that is expected to end sooner gets no preview page


class Narrator:
    """Follows a running fit: prints each new line once, and redraws the preview page as Ks finish."""

    def __init__(self, out: Path) -> None:
        self._out, self._began = out, time.monotonic()
        self._printed = 0  # lines so far
        self._preview: Scratch | None = None
        self._stand_ins: Analysis | None = None  # the maximum-likelihood fits that come before STRUCTURE's chains
        self._latest: Analysis | None = None
        self._ks_drawn = -1  # the number of finished Ks in the preview page; −1 until the first is drawn

    def follow(self, analysis: Analysis) -> None:
        """Print the analysis's new lines, and redraw the preview page if the fit is slow.

        The line that names the preview page must not split the ladder, so the page starts before the ladder or never.
        """
        self._latest, opening = analysis, terminal.before_the_ladder(analysis)
        self.say(opening)
        may_draw = self._preview is not None or self._printed == len(opening)
        with working() as job:
            slow = time.monotonic() - self._began + (job.seconds_left() or 0) > PREVIEW_AFTER
        if slow and may_draw and len(analysis.fits) > self._ks_drawn:
            self._ks_drawn = len(analysis.fits)
            self._draw(with_stand_ins(analysis, self._stand_ins))
        self.say(terminal.so_far(analysis))

    def preview(self, analysis: Analysis) -> None:
        """Draw the maximum-likelihood fits that stand in for STRUCTURE's chains."""
        assert self._latest
        self._stand_ins, self._ks_drawn = analysis, 0
        self._draw(with_stand_ins(self._latest, analysis))

    def say(self, lines: Sequence[str]) -> None:
        """Print the lines that have not been printed yet. `lines` always starts from the first."""
        if new := lines[self._printed :]:
            self._printed = len(lines)
            tell("\n".join(new), sys.stdout)

    def close(self) -> None:
        if self._preview:
            self._preview.delete()

    def _draw(self, analysis: Analysis) -> None:
        """Write the preview page into a hidden folder, so that no earlier result or other file is touched."""
        is_first = self._preview is None
        self._preview = self._preview or Scratch(self._out)
        state = while_running(analysis) or "The fit is still running."
        note = f"{state} Reload this page for more. When it ends, open {self._out.name}/{REPORT}."
        draft = self._preview.path / "draft"
        with sketching():
            view = so_far(analysis, note=note)
        draft.write_text(report(analysis.name, view, settings_of(analysis)), encoding="utf-8")
        page = draft.replace(self._preview.path / "so-far.html")
        if is_first:
            tell(f"Each K's bars appear in {page} as it ends.", sys.stderr)
