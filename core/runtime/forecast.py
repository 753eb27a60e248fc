"""The time that a computation has left, from what its parts are expected to cost and how fast they have gone so far."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

# The greater of these is added to the time taken and to the time expected, so that a short part cannot set the pace.
PRIOR_SECONDS, PRIOR_SHARE = 0.5, 0.02
OVERRUN = 0.3  # a part under way is expected to go on for at least this share of the time that it has taken
TRUSTED = 0.05  # when this share of a part is done, its own progress counts as much as its expected cost
ERRATIC_WEIGHT = 0.25  # in the pace of the steady parts, a second of an erratic part counts for this much


class _Timing(NamedTuple):
    """The seconds that some work took, and the seconds that were expected."""

    part: str
    taken: float
    expected: float


class Forecast:
    """One thread calls `begin` as each part starts. Any thread may call `seconds_left`."""

    def __init__(
        self, costs: Mapping[str, float], clock: Callable[[], float] = time.monotonic, erratic: Collection[str] = ()
    ) -> None:
        """`costs` has each part's expected seconds. Only their ratios need to be about right.

        The time of the `erratic` parts depends on the data in ways that cannot be foreseen. It says much about the
        other erratic parts, and little about the machine's speed.
        """
        self._costs, self._clock, self._erratic = dict(costs), clock, erratic
        # The parts that have ended, the part under way, and when that began. One tuple, since other threads read it.
        self._state: tuple[tuple[_Timing, ...], str, float] = (), "", clock()
        self._done: dict[str, float] = {}  # the share of a part that was last reported

    def begin(self, part: str) -> None:
        """This part starts now, and the one that was under way has ended."""
        (ended, last, since), now = self._state, self._clock()
        self._state = (*ended, _Timing(last, now - since, self._costs.get(last, 0))), part, now

    def seconds_left(self, stage: str = "", fraction: float = 0.0) -> float:
        """Estimate the seconds left, given that the share `fraction` of `stage` is done.

        `fraction` counts only if `stage` names the part under way. Otherwise that part's last reported share is used.
        """
        ended, part, since = self._state
        taken, cost = self._clock() - since, self._costs.get(part, 0)
        begun, expected = {part, *(each.part for each in ended)}, cost * self._pace(part, ended)
        if part and part == stage:
            self._done[part] = fraction
        if fraction := self._done.get(part, 0):
            # Progress comes in steps, so the first of it moves the estimate only a little.
            trust = fraction / (fraction + TRUSTED) if cost else 1
            left = (1 - fraction) * (taken / fraction) ** trust * expected ** (1 - trust)
            ended = (*ended, _Timing(part, taken, fraction * cost))
        elif (left := expected - taken) <= OVERRUN * taken:
            left = OVERRUN * taken
            ended = (*ended, _Timing(part, taken, cost))
        return left + sum(cost * self._pace(later, ended) for later, cost in self._costs.items() if later not in begun)

    def _pace(self, part: str, timings: Sequence[_Timing]) -> float:
        """The seconds that `part` will take for each one that is expected."""
        taken = expected = max(PRIOR_SECONDS, PRIOR_SHARE * sum(self._costs.values()))
        for each in timings:
            weight = ERRATIC_WEIGHT if each.part in self._erratic and part not in self._erratic else 1
            taken, expected = taken + weight * each.taken, expected + weight * each.expected
        return taken / expected
