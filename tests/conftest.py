from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside():
    """The folder of other people's files with known results, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside test data are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def hapmap3(outside):
    from whichk.core import fit_admixture, read_genotypes

    folder = outside / "hapmap3"
    return fit_admixture(read_genotypes(folder / "hapmap3.bed", labels=folder / "popmap.txt"), cv=5)
