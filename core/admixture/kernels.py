"""The compiled ADMIXTURE iteration: a Newton step on P, a Newton step on Q, and then momentum.

packed.py explains tiles. Tiles are independent within a stage, so any number of threads gives the same result. A core
with no start left to take joins a running ascent. The threads take each stage's parts by a shared counter, from
opposite ends, so that a part tends to stay in one core's cache:

    stage      1 step P        2 Q's derivatives  3 step Q     4 review
    parts      tiles of SNPs   slices of SNPs     tiles of Q   one
                               × tiles of Q
    thread A   → → →       │   → → →          │   →        │   gain: accept, and add momentum
    thread B       ← ← ←   │       ← ← ←      │     ←      │   loss: go back
                           │ = wait until every part before it is done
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
ROUNDING = 2e-6  # a change of ancestry this small is only rounding

# An ascent's counters are one array, so that kernels can change them:
#   BEST             the best log-likelihood so far
#   STEP             the step's length, as a multiple of the Newton step; at most LONGEST_STEP
#   STREAK           accepted iterations in a row
#   N_CONVERGED      iterations in a row that changed the log-likelihood by less than the tolerance
#   N_STALLED        iterations in a row that gained less than the tolerance, or lost
#   REUSE_FROM       the iteration from which Hessians may be reused
#   TOLERATED_LOSS   the largest fall in log-likelihood with which an iteration is still accepted
COUNTERS = 9
BEST, STEP, STREAK, N_CONVERGED, N_STALLED, ITERATIONS, REUSE_FROM, LONGEST_STEP, TOLERATED_LOSS = range(COUNTERS)
PATIENCE = 3  # an ascent has converged when N_CONVERGED reaches this,
STALL_LIMIT = 8  # or when N_STALLED reaches this, since losses from rounding can keep resetting N_CONVERGED
REUSE = 3  # from iteration REUSE_FROM on, a Hessian is reused for this many accepted iterations in a row

# The copies of Q that an ascent keeps. P has the first two.
TRIED = 0  # the values that this iteration changes
ACCEPTED = 1  # where the last accepted step ended
EVALUATED = 2  # where this iteration's step on Q began, which is where its likelihood is taken
# The last EVALUATED that was accepted: the best Q. The best P is TRIED during a STREAK, and otherwise ACCEPTED.
BEST_Q = 3

# The threads of one ascent share a `board` of two counters: the tasks that were taken, and those that are done.
TAKEN, DONE = range(2)
FRONTS = 1 << 28  # TAKEN holds FRONTS × tasks taken, plus the tasks of this stage that were taken from its front
SPINS = 30_000  # how often a waiting thread reads the board before it gives up: about 0.1 ms


@inline
def _part_range(count: int, part: int, parts: int) -> range:
    """The indices of part number `part`, when `count` items are cut into `parts`."""
    return range(count * part // parts, count * (part + 1) // parts)


@inline
def _momentum(counters: Counters) -> float:
    return (counters[STREAK] - 1) / (counters[STREAK] + 2)


@inline
def _needs_hessians(counters: Counters) -> bool:
    """Whether this iteration recomputes the Hessians."""
    return counters[ITERATIONS] <= counters[REUSE_FROM] or counters[STREAK] % REUSE == 0


@kernel
def _step_p(
    planes: Planes, p: Tiles, q: Tiles, hessians: Tiles, counters: Counters, part: int, parts: int, scratch: Tiles
) -> None:
    """Take a Newton step on one part of P's tiles.

    Each tile first follows the last review: onwards with momentum if it accepted the iteration, and otherwise back.
    `hessians` is empty if they are not cached.
    """
    new, old, sums, k_count, pairs = p[TRIED], p[ACCEPTED], scratch[0], p.shape[2], hessians.shape[1]
    is_cached = len(hessians) > 0 and counters[ITERATIONS] >= counters[REUSE_FROM]
    new_hessians, momentum, spare = _needs_hessians(counters) or not is_cached, _momentum(counters), scratch[1]
    for tile in _part_range(len(new), part, parts):
        for row in range(tile * k_count, (tile + 1) * k_count):
            if counters[STREAK]:
                x = load(new, row)
                extrapolated = larger(x + momentum * (x - load(old, row)), larger(0.5 * x, LOW))
                store(new, row, smaller(extrapolated, smaller(0.5 + 0.5 * x, 1 - LOW)))
                store(old, row, x)
            else:
                store(new, row, load(old, row))
        derivatives(planes, tile, new, q, np.int64(0), len(q), np.bool_(False), new_hessians, scratch)
        for pair in range(pairs if is_cached else 0):
            if new_hessians:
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
    """Like `_step_p`, for one group of up to WIDTH loci with many alleles. `sums` keeps gradients and Hessians.

    Two parts may both work on the tile where they meet. Lanes are independent, and each writes only its own.
    """
    new, k_count, new_hessians, loci = (
        p[TRIED],
        p.shape[2],
        _needs_hessians(counters),
        _part_range(len(edges) - 1, part, parts),
    )
    own = edges[loci.start : loci.stop + 1]
    for locus in range(len(own) - 1):
        advance(new, p[ACCEPTED], own[locus], own[locus + 1], counters[STREAK] > 0, _momentum(counters))
    for tile in range(own[0] // WIDTH, -(-own[-1] // WIDTH)):
        derivatives(planes, tile, new, q, np.int64(0), len(q), np.bool_(False), new_hessians, scratch)
        first, stop = max(own[0] - tile * WIDTH, 0), min(own[-1] - tile * WIDTH, WIDTH)
        for row in range(sums.shape[1] if new_hessians else k_count):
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
    new_hessians: bool,
    moments: Tiles,
    logliks: NDArray[np.float64],
    part: int,
    parts: int,
    scratch: Tiles,
) -> None:
    """Sum Q's gradients and Hessians (`moments`) and the log-likelihood, for one part of the work.

    `moments` and `logliks` have an entry for each slice of the SNPs and each tile of Q. The slices let threads share
    even a few tiles of Q evenly, with each thread reading the part of P that it has just written.
    """
    sums, rows = scratch[0], moments.shape[1]
    for entry in _part_range(len(moments), part, parts):
        snp_slice, tile = divmod(entry, len(q))
        blocks = _part_range(len(p), snp_slice, len(moments) // len(q))
        logliks[entry] = derivatives(
            planes, tile, q, p, blocks.start, blocks.stop, np.bool_(True), new_hessians, scratch
        )
        for row in range(rows if new_hessians else q.shape[1] - 1):
            store(moments, entry * rows + row, load(sums, row))


@kernel
def _step_q(q: Tiles, moments: Tiles, step: float, part: int, parts: int, scratch: Tiles) -> None:
    """Add up the slices' gradients and Hessians, and take a Newton step on one part of Q's tiles."""
    sums, rows = scratch[0], moments.shape[1]
    for tile in _part_range(len(q), part, parts):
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
def _is_unchanged(q: Tiles, other: Tiles) -> bool:
    for at in range(q.size):  # noqa: SIM110  (numba has no generator expressions)
        if abs(item(q, at) - item(other, at)) > ROUNDING:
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
    # With many alleles, the likelihood grows with the sum of a row of Q. Correct for that sum's rounding, which would
    # hide small gains.
    for tile in range(len(copies)):
        for lane in range(WIDTH):
            excess = -1.0
            for k in range(q.shape[2]):
                excess += q[EVALUATED, tile, k, lane]
            value -= excess * copies[tile, 0, lane]
    gain = value - counters[BEST]
    counters[ITERATIONS] += 1
    # Where many calls contradict a frequency near 1, the likelihood's rounding can exceed the tolerance.
    if abs(gain) < tolerance or (hold_p and _is_unchanged(q[EVALUATED], q[TRIED])):
        counters[N_CONVERGED] += 1
    elif not (len(copies) and gain < 0):  # with many alleles the tolerance is so fine that a loss may be rounding
        counters[N_CONVERGED] = 0
    counters[N_STALLED] = counters[N_STALLED] + 1 if gain < tolerance else 0
    if counters[N_STALLED] >= STALL_LIMIT:
        counters[N_CONVERGED] = PATIENCE
    new, old, k_count = q[TRIED], q[ACCEPTED], q.shape[2]
    if gain >= -counters[TOLERATED_LOSS]:
        counters[BEST] = value
        counters[STEP] = min(2 * counters[STEP], counters[LONGEST_STEP])
        counters[STREAK] += 1
        _copy(q[EVALUATED], q[BEST_Q])
        momentum = _momentum(counters)
        for first in range(0, len(new) * k_count, k_count):
            total = load(new, first) * 0.0
            for row in range(first, first + k_count):
                x = load(new, row)
                extrapolated = larger(x + momentum * (x - load(old, row)), LOW)
                store(new, row, extrapolated)
                store(old, row, x)
                total = total + extrapolated
            for row in range(first, first + k_count):
                store(new, row, load(new, row) / total)
    else:
        # After a loss, first drop the momentum. If a plain step loses too, go back to the best Q with a shorter step.
        if counters[STREAK]:
            counters[STEP] = min(counters[STEP], 1.0)
        else:
            counters[STEP] /= 4
            _copy(q[BEST_Q], old)
        _copy(old, new)
        counters[STREAK] = 0
    for row in range(len(held) * k_count):
        # Restore the fixed rows. `smaller` and `larger` both ignore the NaN of a free row.
        store(new, row, smaller(load(held, row), larger(load(held, row), load(new, row))))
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
    thread: int,
    budget: int,
    scratch: Tiles,
) -> bool:
    """Do up to `budget` tasks of an ascent. Threads that share a `board` may do so together, and join or leave.

    An iteration has four stages, each of which waits for the one before: P's step, Q's derivatives, Q's step, and the
    review. `parts` has the number of tasks in each of the first three; with none in the first, P stays fixed. `thread`
    is this thread's number. Even threads take a stage's tasks from the front and odd ones from the back, so that a
    task's data tend to stay in one core's cache.

    Returns whether this thread gave up waiting for another.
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
        elif counters[ITERATIONS] >= until or counters[N_CONVERGED] >= PATIENCE:
            break
        elif swap(board, TAKEN, seen, (ticket + 1) * FRONTS + front + 1 - thread % 2):
            part = size - 1 - (taken - front) if thread % 2 else front
            if stage == 0:
                if edges is None:
                    _step_p(planes, p, q[TRIED], hessians, counters, part, size, scratch)
                else:
                    _step_p_by_allele(planes, edges, p, q[TRIED], hessians, counters, part, size, scratch)
            elif stage == 1:
                gather(planes, q[TRIED], p[TRIED], _needs_hessians(counters), moments, logliks, part, size, scratch)
            elif stage == 2:
                _step_q(q[TRIED], moments, counters[STEP], part, size, scratch)
            else:
                _review(q, held, copies, logliks, counters, tolerance, parts[0] == 0)
            done = read(board, DONE)
            while not swap(board, DONE, done, done + 1):
                done = read(board, DONE)
            budget, waited = budget - 1, 0
    return waited == SPINS
