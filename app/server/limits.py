"""How much one visitor may ask of the server."""

import os

from whichk.core.io import limits

N_RANGE, L_RANGE = (15, 1500), (100, 50_000)  # of the sliders
UPLOAD_VARIABLE = "WHICHK_MAX_UPLOAD_MB"


def upload_bytes() -> int:
    return int(megabytes) << 20 if (megabytes := os.environ.get(UPLOAD_VARIABLE)) else limits.UPLOAD_BYTES
