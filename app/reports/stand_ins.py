"""Sentences that say which bars are from STRUCTURE's chains, and which are maximum-likelihood fits in their place."""

from whichk.core.analysis import Analysis

MARK = "ML"  # the tag of a maximum-likelihood fit's K, on the ladder and on the bars


def while_running(analysis: Analysis) -> str:
    """The note above the bars of a running fit. Empty unless STRUCTURE's model has some bars."""
    if not analysis.stand_ins:
        return f"STRUCTURE's chains have ended up to K = {max(analysis.fits)}." if analysis.sampling else ""
    return f"{_methods_of_the_bars(analysis)} The chains are running, and replace them K by K."


def after_a_stop(analysis: Analysis) -> str:
    """The same note for a stopped fit. Empty if every K has ended its chains."""
    if not analysis.stand_ins:
        return ""
    return f"{_methods_of_the_bars(analysis)} The chains replace them if the fit goes on."


def _methods_of_the_bars(analysis: Analysis) -> str:
    first, last = analysis.stand_ins[0], analysis.stand_ins[-1]
    if first == 1 or first == 2 <= analysis.k:  # K = 1 is drawn only where it is the answer
        return f"These bars are maximum-likelihood fits ({MARK}), in place of STRUCTURE's chains."
    ks = f"K = {first}" if first == last else f"K = {first} to {last}"
    return (
        f"The bars up to K = {first - 1} are from STRUCTURE's chains, and those at {ks} are maximum-likelihood fits "
        f"({MARK})."
    )
