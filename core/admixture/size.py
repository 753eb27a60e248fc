"""How much memory a fit takes, and the refusal of one that cannot be made, before any work is done."""

from whichk.core.admixture.ascent import WIDE
from whichk.core.data.spectrum import AXES
from whichk.core.errors import InputError
from whichk.core.runtime.available import available_memory
from whichk.core.runtime.scheduler import CORES

TRIFLE = 200 << 20  # bytes, for which the system is not even asked
OVERHEAD = 70 << 20  # compiled kernels, blocks of calls and threads' stacks
RETAINED = 150 << 20  # about the most that the allocator keeps of the arrays that starts have freed


def memory_needed(n_samples: int, n_columns: int, *, kmax: int, restarts: int, cv: int) -> int:
    """An estimate of the bytes that the calls and `fit_admixture` take together, at the highest of its stages."""
    n, columns, k = n_samples, n_columns, kmax
    side, plane = min(n, columns), -(-n // 32) * 4 * columns
    data = n * columns + 32 * columns + 6 * plane
    decomposing = 12 * side**2 + (5 * n * columns if n > columns else 0)

    # P is float32 in ascents and until the last K is done, and float64 in starts and results.
    ascent, start = 8 * k * columns + 16 * k * n, 12 * k * columns
    derivatives = 2 * k * (k + 1) * (columns + 2 * n)
    lower = 2 * k * (k - 1) * (columns + 2 * n)
    starts = 8 * n * (2 * k * AXES + 600 + 5 * k * restarts)
    searching = lower + 8 * k * columns + (restarts + 2) * ascent + start + starts
    polishing = lower + restarts * ascent + derivatives

    results = 4 * k * (k + 1) * (columns + n)
    folds_at_once = min(cv, CORES) if k * columns < WIDE else 1
    validating = results + cv * plane + folds_at_once * (4 * plane + ascent + max(derivatives, start)) if cv else 0
    arrays = data + max(decomposing, searching, polishing, results, validating)
    return OVERHEAD + arrays + min(searching // 2, RETAINED)


def check_fit_size(n_samples: int, n_columns: int, *, kmax: int, restarts: int, cv: int, loaded: bool = False) -> None:
    """Raise `InputError` if such a fit cannot be made. `loaded` says that the calls are in memory already."""
    if kmax > n_samples:
        raise InputError(f"Kmax is {kmax}, but there are only {n_samples} individuals. Lower Kmax.")

    def needed(k: int) -> int:
        return memory_needed(n_samples, n_columns, kmax=k, restarts=restarts, cv=cv) - loaded * n_samples * n_columns

    if needed(kmax) < TRIFLE or needed(kmax) <= (available := available_memory()):
        return
    largest = next((k for k in range(kmax - 1, 0, -1) if needed(k) <= available), None)
    advice = f"The largest Kmax that would fit is {largest}" if largest else "No Kmax would fit"
    raise InputError(
        f"Fitting {n_samples:,} × {n_columns:,} calls to Kmax {kmax} needs about {needed(kmax) / 1e9:,.2f} GB of "
        f"memory, and {available / 1e9:,.2f} GB is available. {advice}. Fewer loci would need less."
    )
