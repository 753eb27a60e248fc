from functools import cache

import pytest

from whichk.core.drift import prepare_drift
from whichk.core.gaussian import simulate_gaussian


@pytest.fixture(scope="session")
def published():
    """A scenario's name → the prepared data of "Penalized drift: simple admixture event"."""
    return cache(lambda name: prepare_drift(simulate_gaussian(name)))
