"""Who may take how much of the server's memory. Work claims what it will need before it takes any.

A claim that is above one visitor's limit is refused at once. One that the machine has no room for waits in line.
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

TRIFLE = 20_000_000  # bytes, such as labels take, which are always granted
SMALL = 200_000_000  # a claim up to this may pass those that wait, if there is room for it
USABLE = 0.9  # of the available memory; the rest is for the server itself, and for estimates that fall short
PATIENCE = 0.1  # seconds between two looks at whether a waiting job was cancelled
WAITING = "Waiting for memory"


@dataclass(frozen=True)
class Need:
    size: int  # bytes
    doing: str  # such as "Reading big.csv"
    advice: Callable[[int], str] = lambda room: "Bring a subset."  # what would do, with that many bytes


class Ledger:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.allowances: WeakSet[Allowance] = WeakSet()
        self.claims: list[Claim] = []
        self.line: list[Claim] = []
        self.capacity = 0

    def held(self) -> int:
        return sum(each.held for each in self.allowances)

    def claimed(self) -> int:
        return sum(claim.size for claim in self.claims)

    def measure(self) -> None:
        """Only while no work runs is it known how much of the memory in use is the visitors'."""
        if not self.claimed():
            self.capacity = int(USABLE * available_memory()) + self.held()


ledger = Ledger()


class Allowance:
    """One visitor's. `held` is what their data and results take while no work runs."""

    def __init__(self, ledger: Ledger = ledger) -> None:
        self.ledger, self.held = ledger, 0
        with ledger.changed:
            ledger.allowances.add(self)

    @contextmanager
    def claiming(self, make_way: Callable[[], object] | None = None) -> Iterator["Claim"]:
        """For one piece of work, on its worker. `make_way` is called if this visitor's other work is in the way."""
        claim, ledger = Claim(self, make_way), self.ledger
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
    allowance: Allowance
    make_way: Callable[[], object] | None = None
    size: int = 0
    wanted: int = 0  # while it is in line

    def grow(self, need: Need) -> None:
        """To that size in all. Returns when it may be taken, or raises InputError or `Cancelled`."""
        ledger = self.allowance.ledger
        if need.size <= max(self.size, TRIFLE):
            return
        with ledger.changed:
            self.wanted = need.size
            ledger.line.append(self)
        try:
            if said := self._try(need):
                while said:
                    progress(said)
                    with resting(), ledger.changed:
                        ledger.changed.wait(PATIENCE)
                    checkpoint()
                    said = self._try(need)
                progress("Starting")
        finally:
            with ledger.changed:
                ledger.line.remove(self)

    def _try(self, need: Need) -> str:
        """Take it, or else say what it waits for."""
        ledger, limit, held = self.allowance.ledger, memory_bytes(), self.allowance.held
        with ledger.changed:
            ledger.measure()
            most = min(limit or ledger.capacity, ledger.capacity)
            if need.size + held > most:
                whose = "this server allows each visitor" if most == limit else "this computer has room for"
                own = f" This tab's data and results take {_gb(held)} of that." if held > most / 20 else ""
                raise _refusal(need, f"{whose} {_gb(most)}.{own}", most - held)
            in_line = [claim for claim in ledger.line if claim.size < claim.wanted]
            ahead = in_line[: in_line.index(self)]
            mine = sum(claim.size for claim in ledger.claims if claim.allowance is self.allowance and claim is not self)
            room = ledger.capacity - ledger.held() - ledger.claimed() + self.size
            fits = need.size <= min(room, most - held - mine)
            # Work that has begun goes first: what it holds comes free only when it ends.
            if fits and (not ahead or self.size or need.size <= SMALL):
                self.size = need.size
                return ""
            # Where nothing runs, nothing will come free, unless work that has begun gives up.
            running = any(claim.size for claim in ledger.claims if claim not in in_line)
            if not (fits or running) and (self.size or not (ahead or ledger.claimed())):
                raise _refusal(need, f"other tabs leave {_gb(max(room, 0))} for now. Try again later.", room)
        if mine and not fits:
            if self.make_way:
                self.make_way()
                self.make_way = None
            return f"{WAITING} that this tab's other work is using"
        return f"{WAITING} that others are using, " + (
            f"behind {counted(len(ahead), 'other')}" if ahead else "next in line"
        )


_current: ContextVar[Claim | None] = ContextVar("claim", default=None)
current_claim = _current.get


def claim(need: Need) -> None:
    """For the work that this thread is `claiming` for, if there is any."""
    if current := _current.get():
        current.grow(need)


def _refusal(need: Need, why: str, room: int) -> InputError:
    return InputError(f"{need.doing} needs about {_gb(need.size)} of memory, and {why} {need.advice(room)}")


def _gb(size: int) -> str:
    return f"{size / 1e9:,.2f}".rstrip("0").rstrip(".") + " GB"
