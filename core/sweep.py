"""Many simulated data sets, fitted on any `concurrent.futures.Executor`."""

import itertools
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field

from whichk.core.admixture.fit import fit_admixture
from whichk.core.choose import CRITERIA, choose_k
from whichk.core.runtime.scheduler import CORES, resting, working
from whichk.core.simulation.draws import simulate
from whichk.core.sweep_design import Design, Setting, ratio_grid

__all__ = ["TRUE_K", "Design", "Row", "Setting", "fit_setting", "merged", "ratio_grid", "sweep"]

TRUE_K = 3


@dataclass(frozen=True, slots=True)
class Row:
    """One data set's picks. None is "no pick"; a criterion that was never applied to it has no entry."""

    setting: Setting
    picks: Mapping[str, int | None]
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)  # for each None; sweep.csv keeps none

    @property
    def is_whole(self) -> bool:
        return CRITERIA.keys() <= self.picks.keys()


def merged(rows: Iterable[Row]) -> list[Row]:
    """One row for each setting. A later row fills in what an earlier one lacks, and changes none of its picks."""
    found: dict[Setting, Row] = {}
    for row in rows:
        first = found.setdefault(row.setting, row)
        if first is not row:
            found[row.setting] = Row(row.setting, {**row.picks, **first.picks}, {**row.reasons, **first.reasons})
    return list(found.values())


def fit_setting(setting: Setting, kmax: int, restarts: int, cv: int) -> Row:
    with working(threads=1):
        data = simulate(**setting._asdict())
        selection = choose_k(fit_admixture(data, kmax=kmax, restarts=restarts, seed=setting.seed, cv=cv))
    reasons = {name: choice.reason for name, choice in selection.choices.items() if choice.pick is None}
    return Row(setting, selection.picks, reasons)


def sweep(
    design: Design, executor: Executor, *, skip: Iterable[Setting] = (), ahead: int = 2 * CORES
) -> Generator[Row, None, None]:
    """Yield each data set's picks as it finishes, with at most `ahead` submitted at a time."""
    done = set(skip)
    todo = (setting for setting in design.settings() if setting not in done)
    pending: set[Future[Row]] = set()
    try:
        while True:
            for setting in itertools.islice(todo, ahead - len(pending)):
                pending.add(executor.submit(fit_setting, setting, design.kmax, design.restarts, design.cv))
            if not pending:
                return
            with resting():
                finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            # Failures come last, so that they take no finished row with them.
            for future in sorted(finished, key=lambda each: each.cancelled() or each.exception() is not None):
                yield future.result()
    finally:
        for future in pending:
            future.cancel()
