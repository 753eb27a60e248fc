"""What a reader declares about its format, and what it is told.

Where a `Layout` leaves a field open, the readers judge as follows. An individual has two rows if each ID comes twice.
Leading columns are told from the marker names, or else from their values. Calls are haploid if each column has its own
marker name (in STRUCTURE input), or if no count is 2. A table has a row per SNP only if it has rs numbers, or a heading
such as `snp`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from whichk.core.data.genotypes import Genotypes
from whichk.core.io import limits
from whichk.core.io.text import Sheet
from whichk.core.options import LAYOUT


@dataclass(frozen=True)
class Layout:
    """The layout of a file that does not state its own. A field left None is worked out, and reported in the notes."""

    ploidy: int | None = None
    header: bool | None = None  # whether a row of names comes first
    leading_columns: int | None = None  # before the first SNP, the ID included
    missing: str | None = None  # the code of a missing call
    rows_per_individual: int | None = None  # for STRUCTURE input
    snps_in_rows: bool | None = None  # for tables
    dominant: bool | None = None  # whether calls of 0 and 1 are the absence and presence of bands
    calls: bool | None = None  # whether a VCF's calls are used, and not its likelihoods
    min_depth: int | None = None  # a VCF's calls from fewer reads are missing

    def __post_init__(self) -> None:
        for name, spec in LAYOUT.items():
            value = spec.checked(name, getattr(self, name))
            object.__setattr__(self, name, value.strip() if isinstance(value, str) else value)


@dataclass(frozen=True)
class Request:
    """What a reader is told, besides the path."""

    layout: Layout
    all_chromosomes: bool = False
    check: Callable[[int, int], None] | None = None
    params: Mapping[str, str] = field(default_factory=dict)  # STRUCTURE's, if they lie beside the file
    parts: tuple[Path, ...] = ()  # the main files of the other chromosomes, if each has its own

    def admit(self, name: str, n_samples: int, n_loci: int) -> None:
        """Raise if the limits or the caller's `check` refuse data of this shape. Call it before allocating memory."""
        limits.check_shape(name, n_samples, n_loci)
        if self.check and n_loci:
            self.check(n_samples, n_loci)


@dataclass(frozen=True)
class Format:
    """A file is of this format by its `signature`, or else by its ending, or else if it is `recognised`."""

    name: str
    read: Callable[[Path, Request], Genotypes]
    endings: tuple[str, ...] = ()  # of the main file
    members: tuple[str, ...] = ()  # the endings of the other files of a set
    signature: bytes = b""  # a pattern in the first bytes
    recognised: Callable[[Path, Sheet], bool] | None = None  # from the first rows of a text
    takes: tuple[str, ...] = ()  # the fields of `Layout` that the reader uses, besides `ploidy` and `dominant`
