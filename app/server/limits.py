"""How much one visitor may ask of the server."""

import os
from typing import Any

from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.simulation.settings import NUMBERS

N_RANGE: Any = NUMBERS["n_samples"].slider
L_RANGE: Any = NUMBERS["n_snps"].slider
UPLOAD_VARIABLE, MEMORY_VARIABLE = "WHICHK_MAX_UPLOAD_MB", "WHICHK_MAX_MEMORY_GB"
SHARED_MEMORY_GB, LEAST_MEMORY_GB = 1.0, 0.2


def upload_bytes() -> int:
    """The most bytes that one upload may have."""
    return int(megabytes) << 20 if (megabytes := os.environ.get(UPLOAD_VARIABLE)) else limits.UPLOAD_BYTES


def memory_bytes() -> int | None:
    """One visitor's limit on memory, or None if each may use whatever the machine has."""
    return int(float(gigabytes) * 1e9) if (gigabytes := os.environ.get(MEMORY_VARIABLE)) else None


def limit_memory(gigabytes: float | None) -> None:
    """Set each visitor's limit on memory. None stands for the default of a shared server."""
    gigabytes = SHARED_MEMORY_GB if gigabytes is None else gigabytes
    if not LEAST_MEMORY_GB <= gigabytes <= 1e6:
        raise InputError(f"--max-memory is in gigabytes, and must be at least {LEAST_MEMORY_GB:g}, not {gigabytes:g}.")
    os.environ[MEMORY_VARIABLE] = str(gigabytes)
