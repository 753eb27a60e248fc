"""The Your data page's downloads: a result's zip, and the filtered genotypes."""

from collections.abc import Callable
from functools import partial

from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_export import exported, formats
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.app.pages.data_zip import zipped
from whichk.app.pages.figure_panel import FigurePanel
from whichk.app.server.allowance import Allowance, claim
from whichk.app.server.jobs import Runner, Step
from whichk.app.server.visit import Visit
from whichk.core.runtime.scheduler import REFINING


class Downloads:
    def __init__(
        self, visit: Visit, workspace: Workspace, figure: FigurePanel, allowance: Allowance, refresh: Callable[[], None]
    ) -> None:
        self.visit, self.workspace, self.figure, self.allowance = visit, workspace, figure, allowance
        self.refresh = refresh
        # The zip's button says that it is being made, so its progress is not shown.
        self.runner = Runner(visit.loop, visit.paint, lambda *_: None, self.failed)
        self.zipping = False
        self.zip_wanted = False  # whether the user has asked for a zip that is not being made yet

    def want_zip(self) -> None:
        self.zip_wanted = not self.zipping

    def download_if_wanted(self) -> None:
        """Make the zip that the user asked for, once the result has the newest labels."""
        if not self.zip_wanted or self.zipping or State.LABELLING in self.workspace.tasks:
            return
        self.zip_wanted = False
        if outcome := self.workspace.outcome:
            name, self.zipping = f"{outcome.name.replace(' ', '-')}-whichk.zip", True

            def compute() -> bytes:
                with self.allowance.claiming():
                    claim(needs.zipping(outcome.result))
                    return zipped(self.figure.with_choices(outcome.result))

            self.runner.request(Step(compute, partial(self.deliver, name), REFINING))

    def export(self, ending: str) -> None:
        """Download the genotypes that pass the present filters, in the format that has this ending."""
        data, options = self.workspace.genotypes, self.workspace.options
        if data and ending in dict(formats(data)).values() and not self.zipping:
            name, self.zipping = f"{data.source.name.replace(' ', '-')}{ending}", True

            def compute() -> bytes:
                with self.allowance.claiming():
                    return exported(data, options, name)

            self.runner.request(Step(compute, partial(self.deliver, f"{name}.zip"), REFINING))

    def deliver(self, name: str, data: bytes) -> None:
        self.zipping = False
        self.visit.browser.download(name, data)
        self.refresh()

    def failed(self, message: str) -> None:
        self.zipping = False
        self.visit.notify(f"The zip could not be made. {message}")
        self.refresh()
