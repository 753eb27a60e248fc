import os
from pathlib import Path

import pytest
from hypothesis import settings

OUTSIDE = Path(os.environ.get("WHICHK_OUTSIDE") or Path(__file__).resolve().parents[2] / "shared" / "data")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside():
    """The folder of other people's files with known results, which is not part of the project."""
    if not OUTSIDE.is_dir():
        pytest.skip("the outside test data are not beside this checkout")
    return OUTSIDE


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI names the folder of outside data where there is one, and then no test that reads them may skip."""
    report = yield
    needs_them = "outside" in getattr(item, "fixturenames", ())
    if report.skipped and needs_them and os.environ.get("WHICHK_OUTSIDE"):
        report.outcome, report.longrepr = "failed", f"Skipped although the outside data are there: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def hapmap3(outside):
    from whichk.core import fit_admixture, read_genotypes

    folder = outside / "hapmap3"
    data = read_genotypes(folder / "hapmap3.bed", labels=folder / "popmap.txt", all_chromosomes=True)
    return fit_admixture(data, cv=5)
