"""Limits on the size of input. Each is checked before the memory or the disk space is taken."""

from typing import BinaryIO

from whichk.core.errors import InputError
from whichk.core.options import MAX_K

GB = 1 << 30

UPLOAD_BYTES = 2 * GB  # all files of one drop on the page
UNPACKED_BYTES = 8 * GB  # all that the zips of one drop hold
FILES = 10_000  # in folders and zips together
VCF_BYTES = 64 * GB  # unpacked; a VCF is streamed
TEXT_BYTES = 1 * GB  # unpacked; any other text file is held in memory
LINE_BYTES = 64 << 20  # one line of a VCF
SAMPLES = 100_000
SNPS = 20_000_000
CALLS = 20_000_000_000  # which take 5 GB
DOSES = 2_000_000_000  # calls that are likelihoods, which take 6.5 GB, or dosages
K = MAX_K


def size(n_bytes: int) -> str:
    return f"{n_bytes / GB:.3g} GB" if n_bytes >= GB else f"{n_bytes / (1 << 20):.3g} MB"


def check_text_size(name: str, file: BinaryIO) -> None:
    """Refuse a file that unpacks to more than TEXT_BYTES. It is left at its start."""
    file.seek(TEXT_BYTES)
    if file.read(1):
        raise InputError(f"{name} holds more than {size(TEXT_BYTES)} of text.")
    file.seek(0)


def check_shape(name: str, n_samples: int, n_snps: int) -> None:
    for count, limit, what in (
        (n_samples, SAMPLES, "individuals"),
        (n_snps, SNPS, "SNPs"),
        (n_samples * n_snps, CALLS, "calls (individuals × SNPs)"),
    ):
        if count > limit:
            raise InputError(f"{name} holds more than the limit of {limit:,} {what}. Bring a subset.")


def check_doses(name: str, n_samples: int, n_snps: int, share: float = 1.0) -> None:
    """Refuse too many likelihoods or dosages. `n_snps` SNPs were found in the first `share` of the file.

    A file that is clearly heading over the limit is refused without reading on. The first few lines may not be typical,
    so they must predict twice the limit.
    """
    margin = 2 if n_samples * n_snps < DOSES / 20 else 1.1
    if n_samples * n_snps > DOSES * min(margin * share, 1):
        raise InputError(
            f"{name} holds about {n_samples * n_snps / share:,.0f} calls, and the limit for likelihoods and for "
            f"polyploids is {DOSES:,} (individuals × SNPs). Bring a subset."
        )
