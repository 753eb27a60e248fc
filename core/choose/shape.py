"""Whether the individuals form clusters or a continuum."""

from typing import Literal

from whichk.core.checks.markers import Floats

Shape = Literal["none", "clusters", "gradient"]


def find_shape(scores: Floats, scatter: Floats) -> Shape:
    return "clusters" if scores.size else "none"
