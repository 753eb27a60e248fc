"""Genotype likelihoods in Beagle's format, as ANGSD and vcftools write it. The first allele is counted.

A line has a marker, its two alleles, and three likelihoods for each individual, beginning with the first allele's
homozygote.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from whichk.core.data.doses import Codes
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.likelihoods import Likelihoods
from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.files import opened
from whichk.core.io import limits
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.vcf_text import check_bgzip, line_chunks
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted

BASES = dict(zip("0123", "ACGT", strict=True))  # ANGSD's numbers
PLACE = re.compile(r"(.+)[_:](\d{1,18})")  # a marker's name, made of its chromosome and position
NOTE = "Genotype likelihoods were used, and no genotype was called."
HEADER = rb"(?i)\A.{0,3}marker[ \t]+allele[1a][ \t]+allele[2b][ \t]"


def read_beagle(path: Path, request: Request) -> Genotypes:
    site_blocks: list[dict[str, np.ndarray]] = []
    with opened(path) as file:
        check_bgzip(path)
        samples = _samples(path.name, file.readline(limits.LINE_BYTES))
        likelihoods = Likelihoods.of_codes(_codes(path, file, samples, request, site_blocks), np.full(len(samples), 2))
    if not site_blocks:
        raise InputError(f"{path.name} has a header but no sites.")
    known = [name for name in site_blocks[0] if all(name in block for block in site_blocks)]
    loci = Loci.of(**{name: np.concatenate([block[name] for block in site_blocks]) for name in known})
    return Genotypes(likelihoods, 2, samples, None, (NOTE,), loci=loci)


def is_unnamed(samples: tuple[str, ...]) -> bool:
    """Whether these are the names that ANGSD gives individuals, which only number them."""
    return all(name == f"Ind{row}" for row, name in enumerate(samples))


def _samples(name: str, header: bytes) -> tuple[str, ...]:
    if not re.match(HEADER, header):
        raise InputError(
            f"{name} does not begin as a Beagle file of likelihoods does: with marker, allele1, allele2 and each "
            "individual's name three times, separated by tabs or spaces."
        )
    if b"\r" in (header := header.strip()):
        raise InputError(f"{name} has the line ends of old Macs. Save it with Unix or Windows line ends.")
    words = header.decode("utf-8-sig").split()
    # Between tabs, names may have spaces in them.
    names = [cell.strip() for cell in header.decode().split("\t")][3:] if header.count(b"\t") > 4 else words[3:]
    if not names or not names[::3] == names[1::3] == names[2::3]:
        raise InputError(f"The header of {name} must name each individual three times, once for each genotype.")
    limits.check_shape(name, len(names) // 3, 1)
    return tuple(names[::3])


def _codes(
    path: Path, file: BinaryIO, samples: tuple[str, ...], request: Request, site_blocks: list[dict[str, np.ndarray]]
) -> Iterator[Codes]:
    """Yield blocks of sites × individuals, and add what is known of each block's loci to `site_blocks`."""
    from whichk.core.io.genotypes.numbers_kernel import scan_beagle  # numba is slow to import

    size, line, n_sites = path.stat().st_size, 1, 0
    for chunk in line_chunks(path.name, file):
        scheduler.progress(f"Reading {path.name}", share := min(getattr(file, "fileobj", file).tell() / size, 1))
        scheduler.checkpoint()
        most = len(chunk) // (6 * len(samples)) + 1  # a call takes at least six bytes
        codes, heads = np.empty((most, len(samples)), np.uint32), np.empty((most, 2), np.intp)
        count, fault = scan_beagle(text := np.frombuffer(chunk, np.uint8), codes, heads)
        if fault >= 0:
            raise _fault(path.name, chunk, fault, line, samples)
        line, n_sites = line + int(np.count_nonzero(text == ord("\n"))) - 4, n_sites + count
        request.admit(path.name, len(samples), n_sites)
        limits.check_doses(path.name, len(samples), n_sites, share)
        if count:
            site_blocks.append(_sites([chunk[start:end].decode().split() for start, end in heads[:count].tolist()]))
            yield codes[:count]


def _sites(rows: list[list[str]]) -> dict[str, np.ndarray]:
    """The fields of `Loci`, from each line's marker and two alleles."""
    alleles = [as_text([BASES.get(row[column], row[column]) for row in rows]) for column in (1, -1)]
    sites = {"id": as_text([row[0] for row in rows]), "allele": alleles[0], "other": alleles[1]}
    places = [place for row in rows if (place := PLACE.fullmatch(row[0]))]
    if len(places) == len(rows):
        sites["chromosome"] = as_text([place[1] for place in places])
        sites["position"] = np.array([int(place[2]) for place in places], np.int64)
    return sites


def _fault(name: str, chunk: bytes, at: int, lines_before: int, samples: tuple[str, ...]) -> InputError:
    """The error for the line of `chunk` in which the scan stopped, at the byte `at`."""
    start = chunk.rfind(b"\n", 0, at) + 1
    number = lines_before + chunk.count(b"\n", 0, start) + 1
    where, words = f"Line {number:,} of {name}", chunk[start : chunk.index(b"\n", at)].split()
    if words[0].lower() == b"marker":
        return InputError(f"{where} is a second header. Where files are joined, keep only the first one's.")
    if len(words) != 3 + 3 * len(samples):
        return InputError(
            f"{where} has {counted(len(words), 'column')}, but the header has {3 + 3 * len(samples):,}. "
            "The file is cut off or damaged."
        )
    column = len(chunk[start:at].split())
    return InputError(
        f"{where} gives {samples[column // 3 - 1]} the likelihood {quoted(words[column].decode())}. A likelihood must "
        "be a number of 0 or more with a decimal point, and not a logarithm."
    )


FORMAT = Format("Beagle", read_beagle, (".beagle",), signature=HEADER)
