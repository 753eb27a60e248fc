"""What one file says about a run, before runs are paired and pooled."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.text import as_number, read_lines

SUM_TOLERANCE = 0.03  # room for proportions that were rounded to two decimals


@dataclass(eq=False)
class RunRecord:
    path: Path
    program: str
    k: int | None
    q: NDArray[np.float64] | None = None
    loglik: float | None = None
    cv_error: float | None = None
    marginal_likelihood: float | None = None
    n_samples: int | None = None
    n_snps: int | None = None
    samples: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None
    q_name: str | None = None  # the Q file that a log says it wrote
    part: str = ""  # which of its file's runs this is
    notes: list[str] = field(default_factory=list)


def read_output(path: Path) -> str:
    """A program's output. Bytes that are no UTF-8 occur in the paths that it echoes, and do no harm."""
    return "".join(line + "\n" for _, line in read_lines(path, "replace"))


def last_number(pattern: str, text: str) -> float | None:
    """The number in the pattern's last match, or None if there is no match or the word is no number."""
    words = re.findall(pattern, text, re.MULTILINE)
    return as_number(words[-1]) if words else None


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
