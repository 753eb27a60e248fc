"""Which data sets a sweep fits, and in what order.

In an adaptive sweep, a line's next data sets depend only on its own earlier picks, and not on when they finished.
"""

import itertools
from collections import Counter, deque
from collections.abc import Generator, Iterator, Mapping
from functools import lru_cache

import numpy as np

from whichk.core.sweep.axes import AXES, spaced
from whichk.core.sweep.design import LEAST_BUDGET, Design, Setting, Values, coarse_first
from whichk.core.sweep.rows import Row, checked_criterion, true_k
from whichk.core.sweep.turns import BoundarySearch

PLACES = 128  # roughly how many values of x an adaptive line chooses among
GROWTH = 12  # a line's batches grow by one data set for every 12 that it has, to keep many workers busy

# Yields one line's batches of data sets, each once the batch before has finished.
Line = Generator[list[Setting], None, None]


class Plan:
    """Hands out the settings to fit with `take`. Give it each finished row with `learn`."""

    def __init__(self, design: Design, known: Mapping[Setting, Row]) -> None:
        self.rows: dict[Setting, Row] = {}  # the known and the learnt rows that the plan has asked for so far
        self._known = dict(known)
        self._waiting: dict[Setting, tuple[Line, set[Setting]]] = {}
        self._ready: deque[Setting] = deque()
        if design.adaptive:
            criterion = checked_criterion(design, design.follow)
            lines = [
                _adaptive_line(design, line, criterion, self.rows) for line in design.combinations(design.axes[:1])
            ]
        else:
            lines = [(each for each in [design.settings()])]
        for line in lines:
            self._advance(line)

    def take(self, count: int) -> Iterator[Setting]:
        while self._ready and (count := count - 1) >= 0:
            yield self._ready.popleft()

    def learn(self, row: Row) -> None:
        self.rows[row.setting] = row
        line, batch = self._waiting.pop(row.setting)
        batch.remove(row.setting)
        if not batch:
            self._advance(line)

    def _advance(self, line: Line) -> None:
        for settings in line:
            self.rows |= {setting: self._known[setting] for setting in settings if setting in self._known}
            if todo := [setting for setting in settings if setting not in self.rows]:
                self._waiting |= dict.fromkeys(todo, (line, set(todo)))
                self._ready += todo
                return


def _adaptive_line(design: Design, line: Values, criterion: str, rows: Mapping[Setting, Row]) -> Line:
    """Yield a line's batches: a coarse grid until both a right and a wrong pick are seen, then the most informative x.

    A line that never has both a right and a wrong pick ends early.
    """
    x, k = design.axes[0], true_k(design.scenario) or 0
    grid = design.values(x)
    between = [spaced(x, pair, max(2, PLACES // (len(grid) - 1) + 1), 4) for pair in itertools.pairwise(grid)]
    # Ratios that round to one F_root are one place.
    firsts = {design.setting({**line, x: at}): at for at in sorted({*grid, *itertools.chain(*between)})}
    if not (places := [at for setting, at in firsts.items() if setting]):
        return
    search = _boundary_search(tuple(map(AXES[x].scaled, places)))
    posterior, replicates, seen = search.prior, Counter[int](), set[bool]()
    coarse = itertools.cycle(map(int, coarse_first(np.linspace(0, len(places) - 1, 33).round().tolist())))
    while (left := design.budget - replicates.total()) > 0:
        if len(seen) == 2:
            count = min(left, 1 + replicates.total() // GROWTH)
            chosen = np.argsort(-search.information(posterior).round(9), kind="stable")[:count].tolist()
        elif replicates.total() < max(LEAST_BUDGET - 3, design.budget // 3):
            chosen = list(itertools.islice(coarse, 1 if replicates else 2))
        else:
            return
        batch = {}
        for place in chosen:
            if setting := design.setting({**line, x: places[place]}, replicates[place]):
                batch[setting] = place
            replicates[place] += 1
        yield list(batch)
        for setting, place in batch.items():
            if (pick := rows[setting].picks.get(criterion)) is not None:
                seen.add(pick == k)
                posterior = search.updated(posterior, place, pick == k)


@lru_cache(2)
def _boundary_search(places: tuple[float, ...]) -> BoundarySearch:
    return BoundarySearch(places)
