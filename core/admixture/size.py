"""Estimate the memory that a fit takes, and refuse a fit that would not have enough, before any work is done."""

from whichk.core.admixture.ascent import WIDE, hessian_bytes
from whichk.core.admixture.search import LARGE
from whichk.core.checks.king import MOST_MARKERS
from whichk.core.checks.markers import LINKAGE_ROWS
from whichk.core.checks.similarity import MOST_ROWS
from whichk.core.data.bits import TILE, tiles_for
from whichk.core.data.spectrum import EXACT
from whichk.core.errors import InputError
from whichk.core.runtime.available import available_memory
from whichk.core.runtime.scheduler import CORES

ALWAYS_AVAILABLE = 200 << 20  # a fit that needs fewer bytes is allowed without asking the system
PER_COLUMN = 60  # bytes for a column's ID, counts and frequencies


def memory_needed(
    n_samples: int, n_columns: int, *, kmax: int, restarts: int, cv: int, checks: bool = True, copied: bool = False
) -> int:
    """The bytes that `analyse` takes at its peak, with the calls, but without Python and its libraries (220 MB).

    Without `checks` it is `fit_admixture` alone. `copied` counts the second copy of the data that a filter makes, or
    the setting aside of relatives and regions. The factors are measured, on data with missing calls, which take most.
    """
    n, columns = n_samples, n_columns
    blocks = min(30_000_000 + 25_000_000 * min(CORES, 16), 5_000_000 + 8 * n * columns)
    stages = [_spectrum(n, columns) + checks * _checks(n, columns)]
    stages += [_fit(n, columns, k, restarts, cv) for k in range(1, kmax + 1)]
    return _data(n, columns) * (1 + copied) + blocks + max(stages)


def _data(n: int, columns: int) -> int:
    return (tiles_for(n) * TILE // 4 + PER_COLUMN) * columns


def _spectrum(n: int, columns: int) -> int:
    side = min(n, columns)
    return 12 * side**2 if side <= EXACT else 5000 * side


def _checks(n: int, columns: int) -> int:
    """Bytes for the checks: matrices over pairs of individuals, the markers' statistics, and the bits for kinship."""
    pairs = 56 * min(n, MOST_ROWS) ** 2
    return pairs + (70 + min(n, LINKAGE_ROWS) // 4) * columns + 3 * n * min(columns, MOST_MARKERS) // 8


def _fit(n: int, columns: int, k: int, restarts: int, cv: int) -> int:
    """Bytes for one K. An ascent holds P twice, and its start or result once. Other large Ps wait in files."""
    p, starts = 4 * k * columns, (4000 + 1100 * k) * n
    ascent = 2 * p + max(p, hessian_bytes(n, columns, k)) + p // 4
    if k * columns >= WIDE:
        return starts + ascent
    waiting = restarts * p * (2 if n * columns >= LARGE else min(k, 6))  # on small data, some lower Ks' ascents too
    return starts + min(CORES, max(restarts, cv * k)) * ascent + waiting


def check_fit_size(
    n_samples: int, n_columns: int, *, kmax: int, restarts: int, cv: int, loaded: bool = False, checks: bool = False
) -> None:
    """Raise `InputError` if such a fit cannot be made. `loaded` says that the calls are in memory already."""
    if kmax > n_samples:
        raise InputError(f"Kmax is {kmax}, but there are only {n_samples} individuals. Lower Kmax.")

    def needed(k: int) -> int:
        size = memory_needed(n_samples, n_columns, kmax=k, restarts=restarts, cv=cv, checks=checks)
        return size - loaded * _data(n_samples, n_columns)

    if needed(kmax) < ALWAYS_AVAILABLE or needed(kmax) <= (available := available_memory()):
        return
    largest = next((k for k in range(kmax - 1, 0, -1) if needed(k) <= available), None)
    advice = f"The largest Kmax that would fit is {largest}" if largest else "No Kmax would fit"
    raise InputError(
        f"Fitting {n_samples:,} × {n_columns:,} calls to Kmax {kmax} needs about {needed(kmax) / 1e9:,.2f} GB of "
        f"memory, and {available / 1e9:,.2f} GB is available. {advice}. Fewer loci would need less."
    )
