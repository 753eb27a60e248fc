"""The server's memory, shared among visitors. Each piece of work claims the memory it will need before it starts.

A claim above one visitor's limit is refused at once. A claim that the machine has no room for yet waits in line.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from weakref import WeakSet

from whichk.app.server.limits import memory_bytes
from whichk.core.errors import InputError
from whichk.core.runtime.available import available_memory
from whichk.core.runtime.heap import make_room
from whichk.core.runtime.scheduler import checkpoint, progress, resting
from whichk.core.wording import counted

ALWAYS_GRANTED = 20_000_000  # bytes; smaller needs, such as a file of labels, are not even counted
SMALL = 200_000_000  # bytes; a claim up to this size may overtake the waiting claims, if there is room for it
USABLE = 0.9  # of the available memory; the rest is for the server itself, and for estimates that fall short
POLL_INTERVAL = 0.1  # seconds between two looks at whether a waiting job was cancelled
WAITING = "Waiting for memory"


@dataclass(frozen=True)
class Need:
    """The memory that a piece of work needs, and the words for refusing it."""

    size: int  # bytes
    doing: str  # such as "Reading big.csv"
    advice: Callable[[int], str] = lambda room: "Bring a subset."  # what to try, given the bytes that are free


class MemoryLedger:
    """The whole server's account: what visitors hold, what running work has claimed, and who waits in line."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.allowances: WeakSet[Allowance] = WeakSet()
        self.claims: list[Claim] = []
        self.waiting: list[Claim] = []
        self.capacity = 0  # the bytes that all visitors together may hold and claim

    def held(self) -> int:
        return sum(each.held for each in self.allowances)

    def claimed(self) -> int:
        return sum(claim.size for claim in self.claims)

    def measure(self) -> None:
        """Update the capacity, if no work is running. Only then is `held` all of the memory that visitors use."""
        if not self.claimed():
            self.capacity = int(USABLE * available_memory()) + self.held()


ledger = MemoryLedger()


class Allowance:
    """One visitor's share of the memory. `held` is the bytes that their data and results take between jobs."""

    def __init__(self, ledger: MemoryLedger = ledger) -> None:
        self.ledger, self.held = ledger, 0
        with ledger.changed:
            ledger.allowances.add(self)

    @contextmanager
    def claiming(self, free_own_memory: Callable[[], object] | None = None) -> Iterator["Claim"]:
        """Open a claim for one piece of work, on its worker thread, and release it at the end.

        `free_own_memory` is called if the claim has to wait for this same visitor's other work.
        """
        claim, ledger = Claim(self, free_own_memory), self.ledger
        token = _current.set(claim)
        with ledger.changed:
            ledger.claims.append(claim)
        try:
            yield claim
        finally:
            _current.reset(token)
            if claim.size > SMALL:
                make_room(claim.size)
            with ledger.changed:
                ledger.claims.remove(claim)
                ledger.changed.notify_all()


@dataclass(eq=False)
class Claim:
    """The memory granted to one piece of work."""

    allowance: Allowance
    free_own_memory: Callable[[], object] | None = None
    size: int = 0  # bytes granted so far
    wanted: int = 0  # bytes asked for, while the claim waits in line

    def grow(self, need: Need) -> None:
        """Raise the claim to `need.size`. Blocks until that is granted, or raises InputError or `Cancelled`."""
        ledger = self.allowance.ledger
        if need.size <= max(self.size, ALWAYS_GRANTED):
            return
        with ledger.changed:
            self.wanted = need.size
            ledger.waiting.append(self)
        try:
            if waiting_for := self._try_to_grant(need):
                while waiting_for:
                    progress(waiting_for)
                    with resting(), ledger.changed:
                        ledger.changed.wait(POLL_INTERVAL)
                    checkpoint()
                    waiting_for = self._try_to_grant(need)
                progress("Starting")
        finally:
            with ledger.changed:
                ledger.waiting.remove(self)

    def _try_to_grant(self, need: Need) -> str:
        """Grant the need and return "", or else return the status message that says what it waits for."""
        ledger, limit, held = self.allowance.ledger, memory_bytes(), self.allowance.held
        with ledger.changed:
            ledger.measure()
            tab_limit = min(limit or ledger.capacity, ledger.capacity)
            if need.size + held > tab_limit:
                limited_by = "this server allows each visitor" if tab_limit == limit else "this computer has room for"
                held_note = f" This tab's data and results take {_gb(held)} of that." if held > tab_limit / 20 else ""
                raise _refusal(need, f"{limited_by} {_gb(tab_limit)}.{held_note}", tab_limit - held)
            in_line = [claim for claim in ledger.waiting if claim.size < claim.wanted]
            claims_ahead = in_line[: in_line.index(self)]
            own_other_work = sum(
                claim.size for claim in ledger.claims if claim.allowance is self.allowance and claim is not self
            )
            room = ledger.capacity - ledger.held() - ledger.claimed() + self.size
            has_room = need.size <= min(room, tab_limit - held - own_other_work)
            # Work that has begun goes first, because the memory that it holds is freed only when it ends.
            if has_room and (not claims_ahead or self.size or need.size <= SMALL):
                self.size = need.size
                return ""
            # If all work is waiting, no memory will ever be freed. Refusing one claim breaks the deadlock.
            running = any(claim.size for claim in ledger.claims if claim not in in_line)
            if not (has_room or running) and (self.size or not (claims_ahead or ledger.claimed())):
                raise _refusal(need, f"other tabs leave {_gb(max(room, 0))} for now. Try again later.", room)
        if own_other_work and not has_room:
            if self.free_own_memory:
                self.free_own_memory()
                self.free_own_memory = None
            return f"{WAITING} that this tab's other work is using"
        return f"{WAITING} that others are using, " + (
            f"behind {counted(len(claims_ahead), 'other')}" if claims_ahead else "next in line"
        )


_current: ContextVar[Claim | None] = ContextVar("claim", default=None)
current_claim = _current.get


def claim(need: Need) -> None:
    """Raise the claim of the work on this thread. Outside `Allowance.claiming` this does nothing."""
    if current := _current.get():
        current.grow(need)


def _refusal(need: Need, why: str, room: int) -> InputError:
    return InputError(f"{need.doing} needs about {_gb(need.size)} of memory, and {why} {need.advice(room)}")


def _gb(size: int) -> str:
    return f"{size / 1e9:,.2f}".rstrip("0").rstrip(".") + " GB"
