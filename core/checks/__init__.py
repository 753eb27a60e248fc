"""Checks of a sample: missing calls, linked regions and relatives. `survey.survey` runs them in that order."""

from typing import TYPE_CHECKING

from whichk.core.checks.findings import Checks, MissingAxis, Pair, Region
from whichk.core.checks.king import kinship
from whichk.core.runtime.lazy import on_first_use

if TYPE_CHECKING:
    from whichk.core.answer.count import check

__all__ = ["Checks", "MissingAxis", "Pair", "Region", "check", "kinship"]
# Users import `check` from here. It is defined a layer above, since some of its findings need the count of axes.
__getattr__ = on_first_use("whichk.core.answer", {"check": "count"})
