"""The answer's resolution: how far from its nearest neighbour a further population must be for the count to show it.

Two populations of m individuals each make an axis of strength ploidy × m × F_ST. The noise that this axis must beat
is the whole sample's. So two of K populations need about K/2 times the F_ST that two halves of the sample do.
"""

import numpy as np

from whichk.core.answer.axes import Axes
from whichk.core.answer.held_out import chance_for_next_axis
from whichk.core.checks.markers import Floats

# Standard errors by which a true strength must exceed the least that passes. It would then pass in 95 % of samples if
# the noise were known exactly. benchmarks/resolution.py measures how often it does.
MARGIN = 1.645


def detectable_strength(axes: Axes, *, linked: bool) -> Floats:
    """For each axis, the true strength from which an axis in its place would usually count.

    It must exceed its threshold and, if the loci are `linked`, also repeat from one half of the genome to the other.
    """
    sd, skew = axes.noise_sd, axes.noise_skew

    def with_margin(least: Floats, competing_sd: Floats) -> Floats:
        """A strength's standard error (Paul 2007) grows as it nears the noise among which the axis is sought."""
        error = np.sqrt(2 / axes.dimensions) * (sd + least * skew) / np.sqrt(1 - (competing_sd / least) ** 2)
        return least + MARGIN * error

    in_whole_genome = with_margin(axes.strength_of(axes.threshold), sd)
    if not linked:
        return in_whole_genome
    # An axis of strength s that is found in one half has the strength (s² − sd²) / (s + sd × skew) in the other, with a
    # half's sd and skew (Paul 2007). The least strength that repeats is the s at which that equals what chance gives.
    half_sd, half_skew, chance = np.sqrt(2) * sd, np.sqrt(2) * skew, chance_for_next_axis(axes)
    least = chance / 2 + np.sqrt(chance**2 / 4 + half_sd**2 + chance * half_sd * half_skew)
    return np.maximum(in_whole_genome, with_margin(least, half_sd))


def fst_between_two(strength: float, n: int, populations: int, ploidy: int) -> float:
    """The F_ST that gives this strength between two of so many equal `populations`, of `n` individuals in all."""
    return strength / (ploidy * n / populations)
