"""The criteria for choosing K. Importing a module of criteria registers them, and tables list them in that order."""

from whichk.core.choose import likelihood
from whichk.core.choose.criteria import CRITERIA, criterion
from whichk.core.choose.selection import Selection, choose_k
from whichk.core.evidence import Choice, Evidence, Replicates
from whichk.core.evidence.delta_k import gains, second_differences

# isort: split
from whichk.core.choose import eigen, held_out

__all__ = [
    "CRITERIA",
    "Choice",
    "Evidence",
    "Replicates",
    "Selection",
    "choose_k",
    "criterion",
    "eigen",
    "gains",
    "held_out",
    "likelihood",
    "second_differences",
]
