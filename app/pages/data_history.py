"""The Your data page's "Earlier results": the results and data that were replaced, kept so that this can be undone."""

from collections.abc import Iterator
from dataclasses import dataclass

from whichk.app.pages.data_work import Outcome, Setup

MAX_VARIANTS = 5  # the most quick results that are kept only because settings, labels or further runs changed them


@dataclass(frozen=True, eq=False)
class HistoryEntry:
    number: int  # identifies the entry in its buttons' actions
    setup: Setup
    outcome: Outcome | None  # None for data that had no result yet
    is_variant: bool  # a quick result that was replaced by another result of the same files

    def holds(self, outcome: Outcome | None) -> bool:
        """Whether this entry has that result, or a later stage of the same fit."""
        return bool(outcome and self.outcome and self.outcome.includes(outcome))


class History:
    """The earlier results, newest first. Only the user removes an entry, except for variants beyond `MAX_VARIANTS`."""

    def __init__(self) -> None:
        self._entries: list[HistoryEntry] = []
        self._count = 0

    def __iter__(self) -> Iterator[HistoryEntry]:
        return iter(self._entries)

    def add(self, setup: Setup, outcome: Outcome | None, *, is_variant: bool = False) -> HistoryEntry:
        """Add an entry and return it. A result that is already in the history keeps its existing entry."""
        if existing := next((entry for entry in self if entry.holds(outcome)), None):
            return existing
        if outcome:
            self.discard(outcome)
        self._count += 1
        entries = [HistoryEntry(self._count, setup, outcome, is_variant), *self._entries]
        surplus = [entry for entry in entries if entry.is_variant][MAX_VARIANTS:]
        self._entries = [entry for entry in entries if entry not in surplus]
        return entries[0]

    def find(self, number: int) -> HistoryEntry | None:
        return next((entry for entry in self if entry.number == number), None)

    def remove(self, entry: HistoryEntry) -> None:
        self._entries = [other for other in self if other is not entry]

    def discard(self, outcome: Outcome) -> None:
        """Remove the entries that this result makes redundant: the same fit, or an earlier stage of it."""
        self._entries = [entry for entry in self if not (entry.outcome and outcome.includes(entry.outcome))]
