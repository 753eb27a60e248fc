"""What one file says about a run, before runs are paired and pooled."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.errors import InputError
from whichk.core.files import opened
from whichk.core.io import limits
from whichk.core.io.text import as_number

SUM_TOLERANCE = 0.03  # room for proportions that were rounded to two decimals


@dataclass(eq=False)
class RunRecord:
    """One run as one file describes it. What the file does not say is None."""

    path: Path
    program: str
    k: int | None
    q: NDArray[np.float64] | None = None  # N × K ancestry proportions
    loglik: float | None = None
    cv_error: float | None = None
    marginal_likelihood: float | None = None
    n_samples: int | None = None
    n_snps: int | None = None
    samples: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None
    count: int = 1  # the number of runs that a table's row sums up
    sd: float | None = None  # the standard deviation of those runs' log-likelihoods
    q_name: bytes | None = None  # the Q file that a log says it wrote
    echo: bytes = b""  # the command line and results file that screen output names
    name: str = ""  # set only for the runs of an earlier comparison
    part: str = ""  # tells apart the runs of one file, such as ", run 2"
    notes: list[str] = field(default_factory=list)


class NoRun(InputError):
    """The file looked like a run, but holds none. The others load without it."""


def read_output(path: Path) -> bytes:
    """Read a program's output as bytes, since the paths that it echoes may be in any encoding."""
    with opened(path) as file:
        limits.check_text_size(path.name, file)
        return b"\n".join([*file.read().splitlines(), b""])


def split_runs(banner: bytes, output: bytes) -> dict[str, bytes]:
    """Split a file at each `banner`, since a loop over K often writes all runs to one log. Keys are their `part`s."""
    starts = [match.start() for match in re.finditer(banner, output)][1:]
    pieces = [output[start:end] for start, end in pairwise([0, *starts, len(output)])]
    return {f", run {number}" if starts else "": piece for number, piece in enumerate(pieces, 1)}


def last_count(pattern: bytes, output: bytes) -> int | None:
    value = last_number(pattern, output)
    return None if value is None else int(value)


def number_in(word: bytes) -> float | None:
    return as_number(word.decode()) if word.isascii() else None


def last_number(pattern: bytes, output: bytes) -> float | None:
    """The number in the pattern's last match, or None if there is no match or the word is no number."""
    words = re.findall(pattern, output, re.MULTILINE)
    return number_in(words[-1]) if words else None


def check_k(name: str, k: float) -> int:
    if not 1 <= k <= limits.K or k != math.floor(k):
        raise InputError(f"{name} has K = {k:g}, but K must be a whole number from 1 to {limits.K}.")
    return int(k)


def proportions(name: str, rows: ArrayLike, lines: list[str]) -> NDArray[np.float64]:
    """Q, with rows that sum to exactly 1. `lines` name the rows in a message."""
    q = np.array(rows)
    sums = q.sum(1)
    wrong = np.flatnonzero((abs(sums - 1) > SUM_TOLERANCE) | (q < 0).any(1))
    if len(wrong):
        raise InputError(
            f"The proportions of {lines[wrong[0]]} of {name} sum to {sums[wrong[0]]:.4g}, but each row of Q "
            "must sum to 1, with none below 0."
        )
    return q / sums[:, None]
