"""How much one visitor may ask of the server."""

import os
from typing import Any

from whichk.core.io import limits
from whichk.core.simulation.settings import NUMBERS

N_RANGE: Any = NUMBERS["n_samples"].slider
L_RANGE: Any = NUMBERS["n_snps"].slider
UPLOAD_VARIABLE = "WHICHK_MAX_UPLOAD_MB"


def upload_bytes() -> int:
    return int(megabytes) << 20 if (megabytes := os.environ.get(UPLOAD_VARIABLE)) else limits.UPLOAD_BYTES
