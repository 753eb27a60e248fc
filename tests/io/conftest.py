import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under a name, and return the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def calls():
    """24 × 40 diploid calls with some missing, in which the counted allele is the commoner one."""
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.75, (24, 40)).astype(np.int8)
    calls[rng.random(calls.shape) < 0.05] = -1
    return calls
