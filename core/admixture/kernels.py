"""The compiled ADMIXTURE iteration: a Newton step on P, one on Q, then momentum.

Tiles are independent within a stage, so any number of threads gives the same result.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.alleles import advance, step_loci
from whichk.core.admixture.newton import derivatives, step_in_box, step_on_simplex
from whichk.core.admixture.packed import LOW, Planes, Tiles
from whichk.core.runtime.atomics import read, swap
from whichk.core.runtime.jit import inline, kernel
from whichk.core.runtime.simd import WIDTH, item, larger, load, smaller, store

Counters = NDArray[np.float64]

RELAXATION = 1.3  # overshooting each block's optimum saves a fifth of the iterations
STILL = 2e-6  # a move of ancestry that is only rounding

# An ascent's counters, as one array that kernels can change.
COUNTERS = 9
BEST, STEP, STREAK, CALM, IDLE, ITERATIONS, KEEP_FROM, LONGEST_STEP, FORGIVEN_LOSS = range(COUNTERS)
PATIENCE = 3  # iterations in a row that gain less than the tolerance
STALLED = 8  # the same, where losses that are only rounding keep breaking the row
REUSE = 3  # from iteration KEEP_FROM on, a Hessian serves for this many iterations in a row that gain

# The copies of Q that an ascent keeps. P has the first two.
TRIED = 0  # what this iteration steps
ACCEPTED = 1  # where the last accepted step ended
EVALUATED = 2  # where this iteration's step on Q began, which is where its likelihood is taken
KNOWN = 3  # the last accepted EVALUATED. With P's TRIED during a STREAK, or else its ACCEPTED, it is the best point

# The board on which the threads of one ascent count its tasks.
TAKEN, DONE = range(2)
FRONTS = 1 << 28  # TAKEN holds this times the count, plus how many of the present stage went from its front
SPINS = 30_000  # looks at it before a thread stops waiting: about 0.1 ms


@inline
def _share(count: int, part: int, parts: int) -> range:
    return range(count * part // parts, count * (part + 1) // parts)


@inline
def _momentum(counters: Counters) -> float:
    return (counters[STREAK] - 1) / (counters[STREAK] + 2)


@inline
def _anew(counters: Counters) -> bool:
    return counters[ITERATIONS] <= counters[KEEP_FROM] or counters[STREAK] % REUSE == 0


@kernel
def _step_p(
    planes: Planes, p: Tiles, q: Tiles, hessians: Tiles, counters: Counters, part: int, parts: int, scratch: Tiles
) -> None:
    """Step one part of P's tiles, once they have followed the last review: onwards with momentum, or back.

    `hessians` is empty where they are not kept.
    """
    new, old, sums, k_count, pairs = p[TRIED], p[ACCEPTED], scratch[0], p.shape[2], hessians.shape[1]
    kept = len(hessians) > 0 and counters[ITERATIONS] >= counters[KEEP_FROM]
    anew, momentum, spare = _anew(counters) or not kept, _momentum(counters), scratch[1]
    for tile in _share(len(new), part, parts):
        for row in range(tile * k_count, (tile + 1) * k_count):
            if counters[STREAK]:
                x = load(new, row)
                ahead = larger(x + momentum * (x - load(old, row)), larger(0.5 * x, LOW))
                store(new, row, smaller(ahead, smaller(0.5 + 0.5 * x, 1 - LOW)))
                store(old, row, x)
            else:
                store(new, row, load(old, row))
        derivatives(planes, tile, new, q, np.int64(0), len(q), np.bool_(False), anew, scratch)
        for pair in range(pairs if kept else 0):
            if anew:
                store(hessians, tile * pairs + pair, load(sums, k_count + pair))
            else:
                store(sums, k_count + pair, load(hessians, tile * pairs + pair))
        step_in_box(new, tile, sums, counters[STEP], spare)


@kernel
def _step_p_by_allele(
    planes: Planes,
    edges: NDArray[np.intp],
    p: Tiles,
    q: Tiles,
    sums: Tiles,
    counters: Counters,
    part: int,
    parts: int,
    scratch: Tiles,
) -> None:
    """`_step_p` for one group of at most WIDTH loci with many alleles. `sums` keeps gradients as well as Hessians.

    Two parts may both work on the tile where they meet. Lanes are independent, and each writes only its own.
    """
    new, k_count, anew, loci = p[TRIED], p.shape[2], _anew(counters), _share(len(edges) - 1, part, parts)
    own = edges[loci.start : loci.stop + 1]
    for locus in range(len(own) - 1):
        advance(new, p[ACCEPTED], own[locus], own[locus + 1], counters[STREAK] > 0, _momentum(counters))
    for tile in range(own[0] // WIDTH, -(-own[-1] // WIDTH)):
        derivatives(planes, tile, new, q, np.int64(0), len(q), np.bool_(False), anew, scratch)
        first, stop = max(own[0] - tile * WIDTH, 0), min(own[-1] - tile * WIDTH, WIDTH)
        for row in range(sums.shape[1] if anew else k_count):
            if stop - first == WIDTH:
                store(sums, tile * sums.shape[1] + row, load(scratch, row))
            else:
                for lane in range(first, stop):
                    sums[tile, row, lane] = scratch[0, row, lane]
    step_loci(new, sums, own, counters[STEP], scratch[1])


@kernel
def gather(
    planes: Planes,
    q: Tiles,
    p: Tiles,
    anew: bool,
    moments: Tiles,
    logliks: NDArray[np.float64],
    part: int,
    parts: int,
    scratch: Tiles,
) -> None:
    """Fill one part of `moments` and `logliks`, which have an entry for each slice of the SNPs and each tile of Q.

    The slices let threads share a few tiles evenly, each reading the P that it has just written.
    """
    sums, rows = scratch[0], moments.shape[1]
    for entry in _share(len(moments), part, parts):
        piece, tile = divmod(entry, len(q))
        blocks = _share(len(p), piece, len(moments) // len(q))
        logliks[entry] = derivatives(planes, tile, q, p, blocks.start, blocks.stop, np.bool_(True), anew, scratch)
        for row in range(rows if anew else q.shape[1] - 1):
            store(moments, entry * rows + row, load(sums, row))


@kernel
def _step_q(q: Tiles, moments: Tiles, step: float, part: int, parts: int, scratch: Tiles) -> None:
    sums, rows = scratch[0], moments.shape[1]
    for tile in _share(len(q), part, parts):
        for row in range(rows):
            total = load(moments, tile * rows + row)
            for entry in range(len(q) + tile, len(moments), len(q)):
                total = total + load(moments, entry * rows + row)
            store(sums, row, total)
        step_on_simplex(q, tile, sums, step, scratch[1])


@kernel
def _copy(source: Tiles, target: Tiles) -> None:
    for row in range(source.shape[0] * source.shape[1]):
        store(target, row, load(source, row))


@inline
def _is_still(q: Tiles, other: Tiles) -> bool:
    for at in range(q.size):  # noqa: SIM110  (numba has no generator expressions)
        if abs(item(q, at) - item(other, at)) > STILL:
            return False
    return True


@kernel
def _review(
    q: Tiles,
    held: Tiles,
    copies: Tiles,
    logliks: NDArray[np.float64],
    counters: Counters,
    tolerance: float,
    hold_p: bool,
) -> None:
    """Accept or undo the iteration just made, and set up Q for the next. P follows in its own step.

    `held` has the ancestries that may not move, and NaN for the others. It is empty where all are free.
    `copies` has each individual's number of allele copies. It is empty for SNPs.
    """
    value = 0.0
    for part in logliks:
        value += part
    # By allele, the likelihood grows with the sum of a row of Q, whose rounding would drown small gains.
    for tile in range(len(copies)):
        for lane in range(WIDTH):
            excess = -1.0
            for k in range(q.shape[2]):
                excess += q[EVALUATED, tile, k, lane]
            value -= excess * copies[tile, 0, lane]
    gain = value - counters[BEST]
    counters[ITERATIONS] += 1
    # Where many calls defy a frequency near 1, the likelihood's rounding can exceed the tolerance.
    if abs(gain) < tolerance or (hold_p and _is_still(q[EVALUATED], q[TRIED])):
        counters[CALM] += 1
    elif not (len(copies) and gain < 0):  # by allele the tolerance is so fine that a loss may be only rounding
        counters[CALM] = 0
    counters[IDLE] = counters[IDLE] + 1 if gain < tolerance else 0
    if counters[IDLE] >= STALLED:
        counters[CALM] = PATIENCE
    new, old, k_count = q[TRIED], q[ACCEPTED], q.shape[2]
    if gain >= -counters[FORGIVEN_LOSS]:
        counters[BEST] = value
        counters[STEP] = min(2 * counters[STEP], counters[LONGEST_STEP])
        counters[STREAK] += 1
        _copy(q[EVALUATED], q[KNOWN])
        momentum = _momentum(counters)
        for first in range(0, len(new) * k_count, k_count):
            total = load(new, first) * 0.0
            for row in range(first, first + k_count):
                x = load(new, row)
                ahead = larger(x + momentum * (x - load(old, row)), LOW)
                store(new, row, ahead)
                store(old, row, x)
                total = total + ahead
            for row in range(first, first + k_count):
                store(new, row, load(new, row) / total)
    else:
        # First give up the momentum. If a plain step loses too, shorten it, from the known point.
        if counters[STREAK]:
            counters[STEP] = min(counters[STEP], 1.0)
        else:
            counters[STEP] /= 4
            _copy(q[KNOWN], old)
        _copy(old, new)
        counters[STREAK] = 0
    for row in range(len(held) * k_count):
        store(new, row, smaller(load(held, row), larger(load(held, row), load(new, row))))  # both pass over a NaN
    _copy(new, q[EVALUATED])


@kernel
def iterate(
    planes: Planes,
    edges: NDArray[np.intp] | None,
    hessians: Tiles,
    moments: Tiles,
    q: Tiles,
    p: Tiles,
    held: Tiles,
    copies: Tiles,
    logliks: NDArray[np.float64],
    counters: Counters,
    tolerance: float,
    until: int,
    board: NDArray[np.int64],
    parts: tuple[int, int, int],
    seat: int,
    budget: int,
    scratch: Tiles,
) -> bool:
    """Do up to `budget` tasks. Any number of threads may do so at once, with the same `board`, and join or leave.

    An iteration has four stages, each of which waits for the one before: the `parts` of P's step, of Q's moments and
    of Q's step, and the review. Even seats take a stage's parts from the front and odd ones from the back, so that a
    part tends to stay in one core's cache. Returns whether this thread gave up waiting for another.
    With no parts in the first stage, P stays as it is.
    """
    sizes, waited = (*parts, 1), 0
    while budget and waited < SPINS:
        seen = read(board, TAKEN)
        ticket, front = divmod(seen, FRONTS)
        stage, taken = 0, ticket % sum(sizes)
        while taken >= sizes[stage]:
            stage, taken = stage + 1, taken - sizes[stage]
        size, front = sizes[stage], front if taken else 0
        if read(board, DONE) < ticket - taken:
            waited += 1
        elif counters[ITERATIONS] >= until or counters[CALM] >= PATIENCE:
            break
        elif swap(board, TAKEN, seen, (ticket + 1) * FRONTS + front + 1 - seat % 2):
            part = size - 1 - (taken - front) if seat % 2 else front
            if stage == 0:
                if edges is None:
                    _step_p(planes, p, q[TRIED], hessians, counters, part, size, scratch)
                else:
                    _step_p_by_allele(planes, edges, p, q[TRIED], hessians, counters, part, size, scratch)
            elif stage == 1:
                gather(planes, q[TRIED], p[TRIED], _anew(counters), moments, logliks, part, size, scratch)
            elif stage == 2:
                _step_q(q[TRIED], moments, counters[STEP], part, size, scratch)
            else:
                _review(q, held, copies, logliks, counters, tolerance, parts[0] == 0)
            done = read(board, DONE)
            while not swap(board, DONE, done, done + 1):
                done = read(board, DONE)
            budget, waited = budget - 1, 0
    return waited == SPINS
