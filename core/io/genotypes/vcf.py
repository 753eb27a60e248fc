"""VCF, plain or gzipped: the GT field alone. The reference allele is counted.

Calls are kept at two bits each until their number is known, so the peak is 1.25 bytes per call.
"""

import codecs
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.genotypes import vcf_kernel as lines
from whichk.core.io.genotypes.calls import RUNS_INSTEAD, Request, skipped_multiallelic, unpack
from whichk.core.io.text import GZIP, opened
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted

CHUNK = 1 << 21
UNUSABLE = lines.MULTIALLELIC | lines.NO_GT
BGZIP_END = b"\x1b\x00\x03" + bytes(9)  # how the empty block that closes a bgzip file ends


def read_vcf(path: Path, request: Request) -> Genotypes:
    blocks: deque[tuple[NDArray[np.uint8], NDArray[np.uint8]]] = deque()
    with opened(path) as file:
        _check_bgzip(path)
        samples, line = _read_header(path.name, file)
        tally = np.zeros((2, 2, len(samples)), np.int64)
        size, n_sites = path.stat().st_size, 0
        for chunk in _chunks(path.name, file):
            scheduler.progress(f"Reading {path.name}", min(getattr(file, "fileobj", file).tell() / size, 1))
            scheduler.checkpoint()
            text = np.frombuffer(chunk, np.uint8)
            n_lines = int(np.count_nonzero(text == lines.NEWLINE))
            # Skipped sites take no room in `packed`, and any other line has a tab for each individual.
            packed = np.empty((min(n_lines - 3, len(text) // len(samples) + 1), (len(samples) + 3) // 4), np.uint8)
            flags = np.empty(n_lines, np.uint8)
            outcome, count, at, sample = lines.scan(text, packed, flags, tally)
            if outcome != lines.OK:
                raise _fault(path.name, outcome, chunk, at, line, samples, sample)
            usable = int(np.count_nonzero(flags[:count] & UNUSABLE == 0))
            blocks.append((packed[:usable], flags[:count]))
            line += n_lines - 4
            n_sites += usable
            request.admit(path.name, len(samples), n_sites)
    if not any(len(flags) for _, flags in blocks):
        raise InputError(f"{path.name} has a header but no sites.")

    ploidy = _ploidy(path.name, samples, tally)
    odd = lines.HAPLOID if ploidy == 2 else lines.DIPLOID
    flags = np.concatenate([flags for _, flags in blocks])
    kept = flags[flags & (UNUSABLE | odd) == 0]
    notes = _notes(flags, kept, odd)
    if not len(kept):
        advice = RUNS_INSTEAD if (flags & lines.MULTIALLELIC).any() else ""
        raise InputError(" ".join([f"No site of {path.name} can be used.", *notes, advice]).strip())
    calls = np.empty((len(samples), len(kept)), np.int8)
    start = 0
    while blocks:
        scheduler.checkpoint()
        # Narrow strips are slow to fill, and lines with many fields make them narrow.
        parts: list[NDArray[np.uint8]] = []
        while blocks and sum(map(len, parts)) < 256:
            packed, flags = blocks.popleft()
            parts.append(packed[flags[flags & UNUSABLE == 0] & odd == 0])
        packed = np.concatenate(parts)
        unpack(packed, calls[:, start : start + len(packed)])
        start += len(packed)
    if ploidy == 1:
        calls >>= 1
    return Genotypes(calls, ploidy, samples, None, tuple(notes), "VCF")


def _check_bgzip(path: Path) -> None:
    """A bgzip file that is cut between two blocks is still a sound gzip file."""
    with path.open("rb") as file:
        start = file.read(14)
        file.seek(max(path.stat().st_size - len(BGZIP_END), 0))
        if start.startswith(GZIP + b"\x08\x04") and start.endswith(b"BC") and file.read() != BGZIP_END:
            raise InputError(f"{path.name} is cut off: it lacks the end of a bgzip file. Copy it again.")


def _read_header(name: str, file: BinaryIO) -> tuple[tuple[str, ...], int]:
    """The individuals, and the number of the line that lists them."""
    for number, raw in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), b""), 1):
        line = raw.removeprefix(codecs.BOM_UTF8).strip()
        if b"\r" in line:
            raise InputError(f"{name} has the line ends of old Macs. Save it with Unix or Windows line ends.")
        if line.startswith(b"#CHROM"):
            columns = [column.strip() for column in line.decode().split("\t")]
            if len(columns) < 8:
                raise InputError(f"The columns of {name} must be separated by tabs.")
            if len(columns) < 10 or columns[8] != "FORMAT":
                raise InputError(f"{name} holds no genotypes: it has no FORMAT column with samples after it.")
            limits.check_shape(name, len(columns) - 9, 1)
            return tuple(columns[9:]), number
        if (line and not line.lstrip(b'"').startswith(b"#")) or number > limits.SNPS:
            break
        if file.tell() > limits.TEXT_BYTES:
            break
    raise InputError(f"{name} has no #CHROM line above its sites, so it is cut off or no VCF in UTF-8.")


def _chunks(name: str, file: BinaryIO) -> Iterator[bytes]:
    """Whole lines, with four more line ends so that the scan may look ahead."""
    while chunk := file.read(CHUNK):
        rest = file.readline(limits.LINE_BYTES)
        if len(rest) == limits.LINE_BYTES:
            raise InputError(f"{name} has a line of more than {limits.size(limits.LINE_BYTES)}.")
        if file.tell() > limits.VCF_BYTES:
            raise InputError(f"{name} holds more than {limits.size(limits.VCF_BYTES)}. Convert it to a bed.")
        yield b"".join((chunk, rest, b"\n\n\n\n"))


def _fault(
    name: str, outcome: int, chunk: bytes, at: int, lines_before: int, samples: tuple[str, ...], sample: int
) -> InputError:
    start = chunk.rfind(b"\n", 0, at) + 1
    number = lines_before + chunk.count(b"\n", 0, start) + 1
    where = f"Line {number:,} of {name}"
    columns = chunk[start : chunk.index(b"\n", at)].decode(errors="replace").rstrip().split("\t")
    if outcome == lines.SECOND_HEADER:
        return InputError(f"{where} is a header line among the sites. Join VCFs with `bcftools concat`.")
    if len(columns) != 9 + len(samples):
        return InputError(
            f"{where} has {counted(len(columns), 'column')}, but the header has {9 + len(samples):,}. "
            "The file is cut off or damaged."
        )
    call = f"{where} gives {samples[min(sample, len(samples) - 1)]} the call {quoted(columns[9:][sample])}"
    if outcome == lines.POLYPLOID:
        return InputError(f"{call}. Only haploid or diploid data can be fitted, not polyploid or mixed.")
    return InputError(f"{call}, which is no genotype of a site with two alleles.")


def _ploidy(name: str, samples: tuple[str, ...], tally: NDArray[np.int64]) -> int:
    """That of most calls. A male's X only costs its sites; an individual of the other ploidy is refused."""
    usual = int(tally[:, 1].sum() >= tally[:, 0].sum())
    others = np.flatnonzero(tally[1, 1 - usual] > tally[:, usual].sum(0))
    if len(others):
        kinds = ("haploid", "diploid")
        raise InputError(
            f"{name} has mixed ploidy: {samples[others[0]]} is {kinds[1 - usual]}, but most calls are "
            f"{kinds[usual]}. Keep the individuals of one ploidy."
        )
    return usual + 1


def _notes(flags: NDArray[np.uint8], kept: NDArray[np.uint8], odd: int) -> list[str]:
    notes = skipped_multiallelic(int(np.count_nonzero(flags & lines.MULTIALLELIC)))
    other = "haploid calls among diploid" if odd == lines.HAPLOID else "diploid calls among haploid"
    for sites, sentence in (
        (flags & UNUSABLE == lines.NO_GT, "Skipped {} without a GT field."),
        (flags & odd, f"Skipped {{}} with {other} data."),
        (kept & lines.NOT_SNP, "Kept {} with two alleles that are not single bases, such as indels."),
        (kept & lines.FAILED, "Kept {} whose FILTER is not PASS."),
    ):
        if sites.any():
            notes.append(sentence.format(counted(int(np.count_nonzero(sites)), "site")))
    return notes
