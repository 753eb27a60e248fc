"""The error that users see, and the check of a whole number that entry points use on their arguments."""

import operator


class InputError(ValueError):
    """Bad input. The message names the cause in plain words and is shown to the user as it is."""


def whole(name: str, value: int, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    refusal = InputError(f"{name} must be a whole number {span}, not {value!r}.")
    try:
        number = operator.index(value)
    except TypeError:
        raise refusal from None
    if number < low or (high is not None and number > high):
        raise refusal
    return number
