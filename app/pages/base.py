"""What every page has: a sidebar, a main area, a status line and background work."""

from collections.abc import Iterable
from html import escape

from whichk.app.figures.base import Plot
from whichk.app.figures.tree import Tree
from whichk.app.server.components import Html
from whichk.app.server.jobs import Runner
from whichk.app.server.visit import Visit


class Page:
    sidebar: Html
    main: Html

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.status = Html()
        self.runner = Runner(visit.loop, visit.paint, self.busy, self.failed)

    def plots(self) -> Iterable[Plot]:
        raise NotImplementedError

    def trees(self) -> dict[str, Tree]:
        """The trees that can be downloaded, by the names on their buttons."""
        return {}

    def restyle(self) -> None:
        """Give every plot the visitor's theme and size of type."""
        for plot in self.plots():
            plot.restyle(dark=self.visit.browser.dark, large=self.visit.view.present)

    def say(self, text: str, state: str, fraction: float | None = None) -> None:
        """Set the status line. `state` is its style: "working", "quick", "final" or "failed"."""
        bar = "" if fraction is None else f'<progress value="{fraction:.2f}"></progress>'
        role = "alert" if state == "failed" else "status"
        self.status.content = f'<div class="status {state}" role="{role}"><span>{escape(text)}</span>{bar}</div>'

    def busy(self, stage: str, fraction: float) -> None:
        """Show the stage and the progress of the page's background work."""
        self.say(f"{stage}…", "working", fraction)

    def failed(self, message: str) -> None:
        self.say(message, "failed")

    def clear(self) -> None:
        """Forget any state that is not in the link. Called when a lesson opens or starts again."""

    def close(self) -> None:
        self.runner.stop()
