"""What the readers of genotypes share: the user's overrides, and turning codes and alleles into calls."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import BLOCK, MISSING
from whichk.core.errors import InputError, whole
from whichk.core.io import limits
from whichk.core.wording import counted

RUNS_INSTEAD = "whichk fits SNPs with two alleles. For microsatellites, bring your STRUCTURE runs instead."


@dataclass(frozen=True)
class Layout:
    """What a file does not say about itself. Whatever is None is worked out, and stated in the notes."""

    ploidy: int | None = None
    header: bool | None = None  # whether a row of names comes first
    leading_columns: int | None = None  # before the first SNP, the ID included
    missing: str | None = None  # the code of a missing call
    rows_per_individual: int | None = None  # STRUCTURE input
    snps_in_rows: bool | None = None  # tables

    def __post_init__(self) -> None:
        for name, low, high in (
            ("ploidy", 1, 2),
            ("leading_columns", 0, 1000),
            ("rows_per_individual", 1, 2),
        ):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name), low, high)
        if self.missing is not None:
            object.__setattr__(self, "missing", str(self.missing).strip())


@dataclass(frozen=True)
class Request:
    """What a reader is told, besides the path."""

    layout: Layout
    check: Callable[[int, int], None] | None = None

    def admit(self, name: str, n_samples: int, n_loci: int) -> None:
        """To be called before the memory is taken. Raises if the limits or the caller refuse this shape."""
        limits.check_shape(name, n_samples, n_loci)
        if self.check and n_loci:
            self.check(n_samples, n_loci)


def unpack(packed: NDArray[np.uint8], out: NDArray[np.int8]) -> None:
    """Fill `out` (N × SNPs) from the rows of a bed (SNPs × N/4), counting the second allele.

    Transposing the bytes while each still holds four calls is what makes this fast.
    """
    across = np.ascontiguousarray(packed.T)
    for place in range(4):
        rows = out[place::4]
        codes = ((across[: len(rows)] >> 2 * place) & 3).view(np.int8)
        np.subtract(codes, 1, out=rows)
        rows ^= -(codes < 2).view(np.int8)  # codes 0, 1, 2, 3 are now 0, MISSING, 1, 2


def block_width(n_samples: int) -> int:
    """How many SNPs to handle at a time."""
    return max(BLOCK // n_samples, 64)


class Codes(dict[str, int]):
    """Numbers the distinct words of a file, so that each takes one byte."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __missing__(self, word: str) -> int:
        if len(self) == 255:
            raise InputError(f"{self.name} has hundreds of different alleles. {RUNS_INSTEAD}")
        self[word] = len(self)
        return self[word]

    def row(self, words: Iterable[str]) -> NDArray[np.uint8]:
        return np.frombuffer(bytes(map(self.__getitem__, words)), np.uint8)


def count_alleles(
    name: str, alleles: NDArray[np.uint8], words: Sequence[str], missing: Iterable[str]
) -> tuple[NDArray[np.int8], list[str]]:
    """Calls and notes from N × L × ploidy indices into `words`. The commoner allele is counted.

    Of two equally common alleles, the one that sorts last is counted.
    """
    n_samples, n_snps, ploidy = alleles.shape
    order = sorted(set(words) - set(missing))
    rank = np.array([order.index(word) + 1 if word in order else 0 for word in words], np.uint8)
    calls = np.empty((n_samples, n_snps), np.int8)
    kept = np.empty(n_snps, bool)
    width = block_width(n_samples)
    for start in range(0, n_snps, width):
        snps = slice(start, start + width)
        copies = np.stack([rank[alleles[:, snps, copy]] for copy in range(ploidy)])
        absent = copies == 0
        last, first = copies.max((0, 1)), (copies - 1).min((0, 1)) + 1  # 0 wraps round, out of the way
        is_last = copies == last
        kept[snps] = (absent | is_last | (copies == first)).all((0, 1))
        count, gap = is_last.sum(0, dtype=np.int8), absent.any(0)
        rarer = 2 * (count * ~gap).sum(0) < ploidy * (~gap).sum(0)
        calls[:, snps] = np.where(gap, MISSING, np.where(rarer, ploidy - count, count))
    skipped = n_snps - int(kept.sum())
    if 2 * skipped > n_snps:
        raise InputError(f"{skipped:,} of the {n_snps:,} loci of {name} are multi-allelic. {RUNS_INSTEAD}")
    return (calls.compress(kept, axis=1) if skipped else calls), skipped_multiallelic(skipped)


def skipped_multiallelic(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'multi-allelic site')}."] if count else []
