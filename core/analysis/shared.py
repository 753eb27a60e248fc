"""The methods that every result has. The modules behind them import the results, so each is imported on use."""

from importlib.metadata import entry_points
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class ResultMethods:
    def save(self: Any, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a results folder, which `load` opens."""
        from whichk.core.analysis.store import save

        save(self, folder, overwrite=overwrite)

    def table(self: Any, name: str) -> "pd.DataFrame":
        """One of the tables that `save` writes, such as "ancestry", "ladder" or "criteria"."""
        from whichk.core.analysis.tables import data_frame

        return data_frame(self, name)

    def _repr_html_(self) -> str | None:
        """For notebooks. The core knows no layout, so it asks whatever is installed to show results."""
        return next((each.load()(self) for each in entry_points(group="whichk.notebook")), None)
