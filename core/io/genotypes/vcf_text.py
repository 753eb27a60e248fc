"""The text of a VCF, or of one VCF for each chromosome, as one header and one stream of data lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from whichk.core.errors import InputError
from whichk.core.files import GZIP, opened
from whichk.core.io import limits
from whichk.core.io.genotypes.same_individuals import rows_in
from whichk.core.io.genotypes.stretches import Stretches
from whichk.core.io.text import holds_nul
from whichk.core.runtime import scheduler

CHUNK = 1 << 21
FIXED = 9  # the columns before the first individual's
SITE = re.compile(rb"\n([^\t\n#]+)\t(\d{1,18})\t")  # a line's chromosome and position
BGZIP_END = b"\x1b\x00\x03" + bytes(9)  # how the empty block that closes a bgzip file ends


class Chunk(NamedTuple):
    """Whole lines of one file, followed by four extra line ends so that a scan may look ahead."""

    name: str
    lines_before: int
    text: bytes
    share: float  # the share of all the files' bytes that has been read so far


@dataclass(frozen=True)
class VcfText:
    """Files with the same individuals, which read as if they had been joined in the first file's order of columns."""

    paths: tuple[Path, ...]
    samples: tuple[str, ...]
    columns: tuple[list[int] | None, ...]  # each file's column for each of `samples`; None if it has them in order

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "VcfText":
        """Read every header, so that files that do not belong together are refused before any is read through."""
        headers = []
        for path in paths:
            with opened(path) as file:
                check_bgzip(path)
                headers.append(_read_header(path.name, file)[0])
        columns = (rows_in(path.name, own, paths[0].name, headers[0]) for path, own in zip(paths, headers, strict=True))
        return cls(tuple(paths), headers[0], tuple(columns))

    def chunks(self) -> Iterator[Chunk]:
        size, done = sum(path.stat().st_size for path in self.paths), 0
        stretches = Stretches()
        for path, columns in zip(self.paths, self.columns, strict=True):
            with opened(path) as file:
                _, line = _read_header(path.name, file)
                for text in line_chunks(path.name, file):
                    share = (done + getattr(file, "fileobj", file).tell()) / size
                    scheduler.progress(f"Reading {path.name}", min(share, 1))
                    scheduler.checkpoint()
                    if len(self.paths) > 1 and (sites := SITE.findall(b"\n" + text)):
                        chromosome, position = zip(*sites, strict=True)
                        names = np.strings.decode(np.array(chromosome), "utf-8", "replace")
                        stretches.add(path, names, np.array(position).astype(np.int64))
                    yield Chunk(path.name, line, text if columns is None else _reordered(text, columns), share)
                    line += text.count(b"\n") - 4
            done += path.stat().st_size


def _reordered(text: bytes, columns: list[int]) -> bytes:
    """Put the individuals' columns in order. A line of the wrong width stays as it is, for the scan to refuse."""
    order = [*range(FIXED), *(FIXED + column for column in columns)]
    rows = (line.rstrip().split(b"\t") for line in text.split(b"\n"))
    return b"\n".join(b"\t".join([row[at] for at in order] if len(row) == len(order) else row) for row in rows)


def check_bgzip(path: Path) -> None:
    """Refuse a bgzip file that lacks its end marker. Cut between two blocks, it would still pass as a gzip file."""
    with path.open("rb") as file:
        start = file.read(14)
        file.seek(max(path.stat().st_size - len(BGZIP_END), 0))
        if start.startswith(GZIP + b"\x08\x04") and start.endswith(b"BC") and file.read() != BGZIP_END:
            raise InputError(f"{path.name} is cut off: it lacks the end of a bgzip file. Copy it again.")


def _read_header(name: str, file: BinaryIO) -> tuple[tuple[str, ...], int]:
    """The individuals, and the number of the line that lists them."""
    for number, raw in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), b""), 1):
        line = raw.strip()
        if b"\0" in line and not line.startswith(b"##"):
            raise holds_nul(name)
        if b"\r" in line:
            raise InputError(f"{name} has the line ends of old Macs. Save it with Unix or Windows line ends.")
        if b"#CHROM" in line[:9] and b"##" not in line[:5]:
            columns = [column.strip() for column in line.decode("utf-8-sig").split("\t")]
            if len(columns) < 8:
                raise InputError(f"The columns of {name} must be separated by tabs.")
            if len(columns) < 10 or columns[8] != "FORMAT":
                raise InputError(f"{name} holds no genotypes: it has no FORMAT column with samples after it.")
            limits.check_shape(name, len(columns) - 9, 1)
            return tuple(columns[9:]), number
        if (line and b"#" not in line[:5]) or number > limits.SNPS:
            break
        if file.tell() > limits.TEXT_BYTES:
            break
    raise InputError(f"{name} has no #CHROM line above its sites, so it is cut off or no VCF in UTF-8.")


def line_chunks(name: str, file: BinaryIO) -> Iterator[bytes]:
    """Yield chunks of whole lines, each with four extra line ends so that the scan may look ahead."""
    while chunk := file.read(CHUNK):
        rest = file.readline(limits.LINE_BYTES)
        if b"\0" in chunk or b"\0" in rest:
            raise holds_nul(name)
        if len(rest) == limits.LINE_BYTES:
            raise InputError(f"{name} has a line of more than {limits.size(limits.LINE_BYTES)}.")
        if file.tell() > limits.VCF_BYTES:
            raise InputError(f"{name} holds more than {limits.size(limits.VCF_BYTES)}. Bring a subset, or a bed.")
        yield b"".join((chunk, rest, b"\n\n\n\n"))
