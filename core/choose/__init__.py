"""From fits to a choice of K. Importing a module of criteria registers them, and tables keep that order."""

from whichk.core.choose.criteria import CRITERIA, Choice, Evidence, Replicates, criterion
from whichk.core.choose.likelihood import gains, second_differences
from whichk.core.choose.selection import Selection, choose_k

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
    "second_differences",
]
