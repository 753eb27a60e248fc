"""The time that a computation has left, from what its parts are expected to cost and how fast they have gone so far."""

import time
from collections.abc import Callable, Mapping

# The greater of these is added to the time taken and to the time expected, so that a short part cannot set the pace.
PRIOR_SECONDS, PRIOR_SHARE = 0.5, 0.02
OVERRUN = 0.3  # a part under way is expected to go on for at least this share of the time that it has taken
TRUSTED = 0.05  # when this share of a part is done, its own progress counts as much as its expected cost


class Forecast:
    """One thread calls `begin` as each part starts. Any thread may call `seconds_left`."""

    def __init__(self, costs: Mapping[str, float], clock: Callable[[], float] = time.monotonic) -> None:
        """`costs` has each part's expected seconds. Only their ratios need to be about right."""
        self._costs, self._clock, self._began = dict(costs), clock, clock()
        self._present: tuple[tuple[str, ...], float] = (), self._began  # the parts under way, and since when
        self._ended: frozenset[str] = frozenset()
        self._done: dict[tuple[str, ...], float] = {}  # the share of a part that was last reported

    def begin(self, *parts: str) -> None:
        """These parts start now, and those that were under way have ended."""
        self._ended, self._present = self._ended | {*self._present[0]}, (parts, self._clock())

    def seconds_left(self, stage: str = "", fraction: float = 0.0) -> float:
        """Estimate the seconds left, given that the share `fraction` of `stage` is done.

        `fraction` counts only if `stage` names the part under way. Otherwise that part's last reported share is used.
        """
        (parts, since), ended = self._present, self._ended
        taken_before, taken_now = since - self._began, self._clock() - since
        cost_before, cost_now = (sum(self._costs.get(part, 0) for part in each) for each in (ended, parts))
        cost_later = max(sum(self._costs.values()) - cost_before - cost_now, 0)
        pace = self._pace(taken_before, cost_before)
        if parts == (stage,):
            self._done[parts] = fraction
        if fraction := self._done.get(parts, 0):
            # Progress comes in steps, so the first of it moves the estimate only a little.
            trust = fraction / (fraction + TRUSTED) if cost_now else 1
            left_now = (1 - fraction) * (taken_now / fraction) ** trust * (cost_now * pace) ** (1 - trust)
            pace = self._pace(taken_before + taken_now, cost_before + fraction * cost_now)
        elif (left_now := cost_now * pace - taken_now) <= OVERRUN * taken_now:
            left_now = OVERRUN * taken_now
            pace = self._pace(taken_before + taken_now, cost_before + cost_now)
        return left_now + cost_later * pace

    def _pace(self, taken: float, expected: float) -> float:
        """The seconds that this machine takes for each one that was expected."""
        prior = max(PRIOR_SECONDS, PRIOR_SHARE * sum(self._costs.values()))
        return (prior + taken) / (prior + expected)
