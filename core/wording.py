"""Counts, lists and durations as text, for messages and notes."""

from collections.abc import Iterable, Sequence

PLOIDIES = {
    n: f"{start}ploid" for n, start in enumerate(("ha", "di", "tri", "tetra", "penta", "hexa", "hepta", "octo"), 1)
}


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(items: Iterable[object]) -> str:
    """Such as "A, B and C"."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def listed(names: Sequence[object], most: int = 5) -> str:
    """Such as "A, B, C and 7 more"."""
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def groups_listed(names: Sequence[str], most: int = 5) -> str:
    """Such as "group 16, Coast and 11 other groups", since a bare number would read as a count."""
    shown = ", ".join(f"group {name}" if name.isdecimal() else name for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {counted(len(names) - most, 'other group')}"


def duration(seconds: float) -> str:
    """Such as "40 s", "3 min" or "1.5 hours"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.{int(seconds < 36_000)}f} hours"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 30 else cell[:30] + "…")
