"""The byte-level reading of decimal numbers, and of the lines of a Beagle file."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.likelihood_kernels import code_of
from whichk.core.runtime.jit import inline, kernel

NEWLINE, SPACE, PLUS, MINUS, DOT, ZERO, LOWER_E = b"\n +-.0e"
POWERS = 10.0 ** np.arange(-300, 301)


@inline
def _digits(text: NDArray[np.uint8], at: int, value: float) -> tuple[float, int]:
    """Append the digits from `at` on to `value`. Returns the new value, and where the digits end."""
    while True:
        digit = np.uint8(text[np.uint64(at)] - ZERO)
        if digit > 9:
            return value, at
        value, at = 10 * value + digit, at + 1


@inline
def number(text: NDArray[np.uint8], start: int) -> tuple[float, int]:
    """The number at `start`, and where it ends. If there is none, it ends at `start`."""
    negative = text[start] == MINUS
    first = start + (negative or text[start] == PLUS)
    value, at = _digits(text, first, 0.0)
    power, digits = 0, at - first
    if text[at] == DOT:
        value, end = _digits(text, at + 1, value)
        power, digits, at = at + 1 - end, digits + end - at - 1, end
    if not 0 < digits < 300:
        return 0.0, start
    if text[at] | SPACE == LOWER_E:
        negative_exponent = text[at + 1] == MINUS
        first = at + 1 + (negative_exponent or text[at + 1] == PLUS)
        exponent, at = _digits(text, first, 0.0)
        if at == first or (exponent > 30 and not negative_exponent):
            return 0.0, start
        power += int(min(exponent, 1000.0)) * (-1 if negative_exponent else 1)
    value *= POWERS[max(power, -300) + 300]
    return -value if negative else value, at


@inline
def _next_word(text: NDArray[np.uint8], at: int) -> int:
    """Where the next word begins, or the line ends."""
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += 1
    return at


@kernel
def scan_beagle(text: NDArray[np.uint8], codes: NDArray[np.uint32], heads: NDArray[np.intp]) -> tuple[int, int]:
    """Read whole lines into the rows of `codes`, counting the first allele. Blank lines are passed over.

    `heads` gets where each line begins, and where its third word ends. Returns the number of sites, and where the
    first fault is, or −1.
    """
    site = at = 0
    likelihoods = np.empty(3)
    while at < len(text):
        if text[at] <= SPACE:
            at += 1
            continue
        if site == len(codes):
            return site, at
        heads[site, 0] = at
        for _ in range(3):
            at = _next_word(text, at)
            while text[at] > SPACE:
                at += 1
        heads[site, 1] = at
        for sample in range(codes.shape[1]):
            for genotype in range(3):
                start = _next_word(text, at)
                likelihoods[genotype], at = number(text, start)
                if at == start or text[at] > SPACE or likelihoods[genotype] < 0:
                    return site, start
            codes[site, sample] = code_of(likelihoods[2], likelihoods[1], likelihoods[0])
        at = _next_word(text, at)
        if text[at] != NEWLINE:
            return site, at
        site += 1
    return site, -1
