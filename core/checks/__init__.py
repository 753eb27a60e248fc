"""Checks of a sample: linked regions, relatives and missing calls."""

from whichk.core.checks.findings import Checks, MissingAxis, Pair, Region
from whichk.core.checks.king import kinship
from whichk.core.checks.survey import check, outside_regions

__all__ = ["Checks", "MissingAxis", "Pair", "Region", "check", "kinship", "outside_regions"]
