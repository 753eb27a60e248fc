"""The compiled ADMIXTURE iteration: a Newton step on P, one on Q, then momentum.

Parameters are stored as tiles × K × WIDTH, a tile being WIDTH SNPs (for P) or WIDTH individuals (for Q).
Tiles are independent within a step, so any number of threads gives the same result. Calls are diploid and
come as three bit planes, tiles × rows: at least one copy, two copies, and observed.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.atomics import raise_from, read
from whichk.core.admixture.lanes import WIDTH, clear, frexp, item, larger, load, smaller, store
from whichk.core.jit import inline, kernel

Tiles = NDArray[np.float32]
Bits = NDArray[np.unsignedinteger]
Planes = tuple[Bits, Bits, Bits]

LOW = 1e-5  # ADMIXTURE's bound, on both P and Q
RELAXATION = 1.3  # overshooting each block's optimum saves a fifth of the iterations
BOX_SWEEPS, SIMPLEX_SWEEPS = 4, 8

# An ascent's counters, as one array that kernels can change.
COUNTERS = 6
BEST, STEP, STREAK, CALM, ITERATIONS, KEEP_FROM = range(COUNTERS)
PATIENCE = 3  # iterations in a row that gain less than the tolerance
REUSE = 3  # from iteration KEEP_FROM on, a Hessian serves for this many iterations in a row that gain

# The board on which the threads of one ascent count its tasks.
TAKEN, DONE = range(2)
SPINS = 30_000  # looks at it before a thread stops waiting: about 0.1 ms


@inline
def _pair(a: int, b: int) -> int:
    """Where entry (a, b) of a symmetric matrix is kept."""
    high = max(a, b)
    return high * (high + 1) // 2 + min(a, b)


@inline
def _predict(own: Tiles, tile: int, other: Tiles, block: int, terms: Tiles) -> None:
    """Fill `terms` with h = QP, for each of the block's rows."""
    k_count = own.shape[1]
    for row in range(0, WIDTH, 4):
        at, x = block * k_count * WIDTH + row, load(own, tile * k_count)
        h0, h1 = x * item(other, at), x * item(other, at + 1)
        h2, h3 = x * item(other, at + 2), x * item(other, at + 3)
        for k in range(1, k_count):
            at, x = at + WIDTH, load(own, tile * k_count + k)
            h0, h1 = h0 + x * item(other, at), h1 + x * item(other, at + 1)
            h2, h3 = h2 + x * item(other, at + 2), h3 + x * item(other, at + 3)
        store(terms, row, h0)
        store(terms, row + 1, h1)
        store(terms, row + 2, h2)
        store(terms, row + 3, h3)


@inline
def _derive(planes: Planes, first: int, terms: Tiles, row: int) -> Any:
    """Turn a row's h into the log-likelihood's slope and, WIDTH rows on, its negative curvature.

    Each allele copy contributes log|x|, with x = h or h − 1, so one division serves both. Returns ± the likelihood.
    """
    h, at = load(terms, row), first + row
    a, b, missing = h - clear(item(planes[0], at)), h - clear(item(planes[1], at)), clear(item(planes[2], at))
    both, seen = a * b, 1.0 - missing
    inverse = seen / both
    slope = (a + b) * inverse
    store(terms, row, slope)
    store(terms, WIDTH + row, slope * slope - (inverse + inverse))
    return both * seen + missing


@inline
def _add(sums: Tiles, start: int, stop: int, basis: Tiles, terms: Tiles, first: int) -> None:
    """sums[start:stop] += basis[start:stop] @ terms[first:first + WIDTH], with four sums in registers at a time."""
    rest = stop - (stop - start) % 4
    for t in range(start, rest, 4):
        a, b, c, d = load(sums, t), load(sums, t + 1), load(sums, t + 2), load(sums, t + 3)
        for row in range(WIDTH):
            x, at = load(terms, first + row), t * WIDTH + row
            a, b = a + x * item(basis, at), b + x * item(basis, at + WIDTH)
            c, d = c + x * item(basis, at + 2 * WIDTH), d + x * item(basis, at + 3 * WIDTH)
        store(sums, t, a)
        store(sums, t + 1, b)
        store(sums, t + 2, c)
        store(sums, t + 3, d)
    for t in range(rest, stop):
        a = load(sums, t)
        b = c = d = a * 0.0
        for row in range(0, WIDTH, 4):
            i, at = first + row, t * WIDTH + row
            a, b = a + load(terms, i) * item(basis, at), b + load(terms, i + 1) * item(basis, at + 1)
            c, d = c + load(terms, i + 2) * item(basis, at + 2), d + load(terms, i + 3) * item(basis, at + 3)
        store(sums, t, (a + b) + (c + d))


@kernel
def _moments(planes: Planes, tile: int, own: Tiles, other: Tiles, is_q: bool, anew: bool, scratch: Tiles) -> float:
    """Fill scratch[0] with one tile's gradient and, if `anew`, its negative Hessian. For Q, return its log-likelihood.

    Q's derivatives are along the K − 1 moves from the last cluster to another, which stay on the simplex.
    A block is worked in three loops, because in one its values would not fit in AVX2's registers.
    """
    sums, basis, terms = scratch[0], scratch[1], scratch[2]
    k_count = own.shape[1]
    size = k_count - is_q
    end = size + _pair(size, 0) * anew
    for t in range(end + 1):
        store(sums, t, 0.0)
    exponent = load(sums, 0)
    product = exponent + 1.0
    for block in range(len(other)):
        for k in range(size):
            b = load(other, block * k_count + k)
            if is_q:
                b = b - load(other, block * k_count + size)
            store(basis, k, b)
            for j in range((k + 1) * anew):
                store(basis, size + _pair(k, j), b * load(basis, j))
        _predict(own, tile, other, block, terms)
        first = (tile * len(other) + block) * WIDTH
        if is_q:
            # Multiplying and harvesting exponents replaces logs. Four terms can reach 1e-40.
            for row in range(0, WIDTH, 4):
                pair = _derive(planes, first, terms, row) * _derive(planes, first, terms, row + 1)
                product = product * 2.0**64 * pair
                pair = _derive(planes, first, terms, row + 2) * _derive(planes, first, terms, row + 3)
                product, harvest = frexp(product * pair)
                exponent = exponent + (harvest - 64.0)
        else:
            for row in range(WIDTH):
                _derive(planes, first, terms, row)
        _add(sums, 0, size, basis, terms, 0)
        _add(sums, size, end, basis, terms, WIDTH)
    store(basis, 0, product)
    store(basis, 1, exponent)
    mantissa, power = 1.0, 0.0
    for lane in range(WIDTH):
        mantissa *= basis[0, lane]
        power += basis[1, lane]
    return math.log(mantissa) + power * math.log(2.0)


@kernel
def _step_in_box(p: Tiles, tile: int, sums: Tiles, step: float, spare: Tiles) -> None:
    """Coordinate ascent on each SNP's bounded quadratic.

    A frequency may go nine tenths of the way to a bound: from the bound itself, Newton's way back is slow.
    """
    k_count = p.shape[1]
    first = tile * k_count
    for k in range(k_count):
        x = load(p, first + k)
        store(sums, k, load(sums, k) * step)
        store(spare, 3 * k, 1.0 / (load(sums, k_count + _pair(k, k)) + 1e-6))
        store(spare, 3 * k + 1, larger(0.1 * x, LOW))
        store(spare, 3 * k + 2, smaller(0.9 + 0.1 * x, 1 - LOW))
    for _ in range(BOX_SWEEPS):
        for k in range(k_count):
            old = load(p, first + k)
            new = old + load(sums, k) * load(spare, 3 * k)
            new = smaller(larger(new, load(spare, 3 * k + 1)), load(spare, 3 * k + 2))
            store(p, first + k, new)
            for j in range(k_count):
                store(sums, j, load(sums, j) - (new - old) * load(sums, k_count + _pair(j, k)))


@kernel
def _step_on_simplex(q: Tiles, tile: int, sums: Tiles, step: float, slope: Tiles) -> None:
    """Transfers between pairs of clusters, on each individual's quadratic over the simplex."""
    k_count = q.shape[1]
    first, last = tile * k_count, k_count - 1
    for k in range(last):
        store(slope, k, load(sums, k) * step)
    store(slope, last, 0.0)
    for k in range(k_count):
        store(sums, last + _pair(last, k), 0.0)
    for _ in range(SIMPLEX_SWEEPS):
        for a in range(k_count):
            for b in range(a):
                # One rare allele can push the Hessian to 1e9, and this difference to exactly 0.
                scale = load(sums, last + _pair(a, a)) + load(sums, last + _pair(b, b))
                curvature = larger(scale - 2.0 * load(sums, last + _pair(a, b)), 1e-5 * scale + 1e-6)
                qa, qb = load(q, first + a), load(q, first + b)
                move = smaller(larger((load(slope, a) - load(slope, b)) / curvature, LOW - qa), qb - LOW)
                store(q, first + a, qa + move)
                store(q, first + b, qb - move)
                for j in range(k_count):
                    change = load(sums, last + _pair(j, a)) - load(sums, last + _pair(j, b))
                    store(slope, j, load(slope, j) - move * change)


@kernel
def newton(
    planes: Planes,
    own: Tiles,
    other: Tiles,
    is_q: bool,
    hessians: Tiles,
    counters: NDArray[np.float64],
    part: int,
    parts: int,
    logliks: NDArray[np.float64],
) -> None:
    """Step one part of the tiles of P or of Q. For Q, `logliks` gets each tile's value from before the step."""
    k_count = own.shape[1]
    rows = max(_pair(k_count, 0) + 2 * k_count + 1, 2 * WIDTH)
    raw = np.empty((3 * rows + 1) * WIDTH, np.float32)
    skip = -(raw.ctypes.data // 4) % WIDTH  # a row that straddles cache lines costs twice as much
    scratch = raw[skip : skip + 3 * rows * WIDTH].reshape(3, rows, WIDTH)
    sums, spare = scratch[0], scratch[1]
    size, pairs, step = k_count - is_q, hessians.shape[1], counters[STEP]
    anew = counters[ITERATIONS] <= counters[KEEP_FROM] or counters[STREAK] % REUSE == 0
    for tile in range(len(own) * part // parts, len(own) * (part + 1) // parts):
        value = _moments(planes, tile, own, other, is_q, anew, scratch)
        for pair in range(pairs if counters[ITERATIONS] >= counters[KEEP_FROM] else 0):
            if anew:
                store(hessians, tile * pairs + pair, load(sums, size + pair))
            else:
                store(sums, size + pair, load(hessians, tile * pairs + pair))
        if is_q:
            logliks[tile] = value
            _step_on_simplex(own, tile, sums, step, spare)
        else:
            _step_in_box(own, tile, sums, step, spare)


@kernel
def _copy(source: Tiles, target: Tiles) -> None:
    for row in range(source.shape[0] * source.shape[1]):
        store(target, row, load(source, row))


@kernel
def _review(q: Tiles, p: Tiles, logliks: NDArray[np.float64], counters: NDArray[np.float64], tolerance: float) -> None:
    """Accept or undo the iteration just made, and set up the next.

    q[0] and p[0] were stepped. q[1] and p[1] are the last accepted steps. q[2] is where the Q step began,
    and q[3] where the last accepted one began: (q[3], p[1]) is the best point whose value is known.
    """
    value = 0.0
    for part in logliks:
        value += part
    gain = value - counters[BEST]
    counters[ITERATIONS] += 1
    counters[CALM] = counters[CALM] + 1 if abs(gain) < tolerance else 0
    new_q, new_p, old_q, old_p = q[0], p[0], q[1], p[1]
    k_count = new_q.shape[1]
    if gain >= 0:
        _copy(q[2], q[3])
        momentum = counters[STREAK] / (counters[STREAK] + 3)
        for row in range(len(new_p) * k_count):
            x = load(new_p, row)
            ahead = larger(x + momentum * (x - load(old_p, row)), larger(0.5 * x, LOW))
            store(new_p, row, smaller(ahead, smaller(0.5 + 0.5 * x, 1 - LOW)))
            store(old_p, row, x)
        for first in range(0, len(new_q) * k_count, k_count):
            total = load(new_q, first) * 0.0
            for row in range(first, first + k_count):
                x = load(new_q, row)
                ahead = larger(x + momentum * (x - load(old_q, row)), LOW)
                store(new_q, row, ahead)
                store(old_q, row, x)
                total = total + ahead
            for row in range(first, first + k_count):
                store(new_q, row, load(new_q, row) / total)
        counters[BEST] = value
        counters[STEP] = min(2 * counters[STEP], RELAXATION)
        counters[STREAK] += 1
    else:
        # First give up the momentum. If a plain step loses too, shorten it, from the known point.
        if counters[STREAK]:
            counters[STEP] = min(counters[STEP], 1.0)
        else:
            counters[STEP] /= 4
            _copy(q[3], old_q)
        _copy(old_q, new_q)
        _copy(old_p, new_p)
        counters[STREAK] = 0
    _copy(new_q, q[2])


@kernel
def iterate(
    by_snp: Planes,
    by_individual: Planes,
    hessians: tuple[Tiles, Tiles],
    q: Tiles,
    p: Tiles,
    logliks: NDArray[np.float64],
    counters: NDArray[np.float64],
    tolerance: float,
    until: int,
    board: NDArray[np.int64],
    parts: tuple[int, int],
    budget: int,
) -> bool:
    """Do up to `budget` tasks. Any number of threads may do so at once, with the same `board`, and join or leave.

    An iteration's tasks are the `parts` of P, those of Q, and the review; each stage waits for the one before.
    Returns whether this thread gave up waiting for another, which may have lost its core.
    """
    yes, no = np.bool_(True), np.bool_(False)  # literals would compile `newton` again
    p_parts, q_parts = parts
    steps, waited = p_parts + q_parts, 0
    while budget and waited < SPINS:
        ticket = read(board, TAKEN)
        task = ticket % (steps + 1)
        part = task if task < p_parts else task - p_parts if task < steps else 0
        if read(board, DONE) < ticket - part:
            waited += 1
        elif counters[ITERATIONS] >= until or counters[CALM] >= PATIENCE:
            break
        elif raise_from(board, TAKEN, ticket):
            if task < p_parts:
                newton(by_snp, p[0], q[0], no, hessians[0], counters, part, p_parts, logliks)
            elif task < steps:
                newton(by_individual, q[0], p[0], yes, hessians[1], counters, part, q_parts, logliks)
            else:
                _review(q, p, logliks, counters, tolerance)
            while not raise_from(board, DONE, read(board, DONE)):
                pass
            budget, waited = budget - 1, 0
    return waited == SPINS


@kernel
def transpose(plane: Bits) -> Bits:
    """Turn a bit plane whose tiles run along one side of the matrix into one along the other."""
    tiles, blocks = len(plane), plane.shape[1] // WIDTH
    turned = np.empty((blocks, tiles * WIDTH), plane.dtype)
    for tile in range(tiles):
        for block in range(blocks):
            words = plane[tile, block * WIDTH : (block + 1) * WIDTH]
            for lane in range(WIDTH):
                word = np.uint32(0)
                for row in range(WIDTH):
                    word = np.uint32(word | np.uint32(((words[row] >> lane) & 1) << row))
                turned[block, tile * WIDTH + lane] = word
    return turned
