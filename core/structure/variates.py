"""Random variates on vectors (see lanes.py). Each lane has its own stream, which advances only when that lane draws."""

import math
from typing import Any

from whichk.core.structure.functions import exp, log, polynomial
from whichk.core.structure.lanes import (
    anywhere,
    as_float,
    everywhere,
    exact,
    larger,
    load,
    sqrt,
    store,
    top_bits,
    traced,
    where,
)

REJECTED = 1e30  # stands in place of the log of a gamma variate whose draw was rejected


@traced
def uniform(stream: Any) -> Any:
    """Returns the advanced stream and a number strictly between 0 and 1, by Blackman and Vigna's xoshiro128+."""
    a, b, c, d = stream
    u = as_float(top_bits(a + d, 24) | 1) * 2.0**-24
    c, d = c ^ a, d ^ b
    return (a ^ d, b ^ c, c ^ (b << 9), d << 11 | top_bits(d, 11)), u


@traced
def normal(stream: Any) -> Any:
    """Returns the advanced stream and a standard normal variate, by Box and Muller with an angle within ± π/2."""
    stream, u = uniform(stream)
    stream, v = uniform(stream)
    angle = (v - 0.5) * math.pi
    sine = angle * polynomial(angle * angle, [(-1) ** n / math.factorial(2 * n + 1) for n in range(6)])
    return stream, sqrt(-2 * log(u)) * sine


@traced
def _attempt(stream: Any, shape: Any, x: Any) -> Any:
    """One try at the log of a gamma variate, from the normal variate `x`. A failed try gives REJECTED.

    Marsaglia and Tsang's method draws for shape + 1, and a factor exp(−E/shape), with E exponential, brings this down
    to the shape. The margin by which the acceptance test is passed is itself exponential, and serves as E.
    """
    stream, u = uniform(stream)
    d = shape + 2 / 3
    root = 1 + x / sqrt(9 * d)
    t, log_root = root - 1, log(root)
    margin = 3 * d * (log_root - t * polynomial(t, (1, -1 / 2, 1 / 3))) - log(u)
    return stream, where((root > 0) & (margin > 0), log(d) + 3 * log_root - margin / shape, REJECTED)


@exact
def log_gammas(stream: Any, shapes: Any, count: int, logs: Any, spare: Any, todo: Any) -> Any:
    """Fill rows of `logs` with logs of gamma variates, which never underflow. Returns the stream.

    No branch depends on a draw: the rows in which any lane was rejected are listed, and tried again. The loops
    are short, so that the processor can overlap their iterations. `spare` and `todo` are work arrays.
    """
    for row in range(count):
        stream, x = normal(stream)
        store(logs, row, x)
    for row in range(count):
        stream, value = _attempt(stream, load(shapes, row), load(logs, row))
        store(logs, row, value)
        todo[row] = row
    while count:
        n_rejected = 0
        for row in todo[:count]:
            todo[n_rejected] = row
            n_rejected += anywhere(load(logs, row) >= REJECTED)
        count = n_rejected
        for place in range(count):
            advanced, x = normal(stream)
            stream = where(load(logs, todo[place]) >= REJECTED, advanced, stream)
            store(spare, place, x)
        for place in range(count):
            row = todo[place]
            advanced, value = _attempt(stream, load(shapes, row), load(spare, place))
            rejected = load(logs, row) >= REJECTED
            stream = where(rejected, advanced, stream)
            store(logs, row, where(rejected, value, load(logs, row)))
    return stream


@exact
def normalise(logs: Any, first: int, count: int, stride: int, proportions: Any) -> None:
    """Turn `count` rows of log-gammas into a Dirichlet variate in `proportions`, whose logs replace `logs`."""
    highest = load(logs, first)
    for j in range(1, count):
        highest = larger(highest, load(logs, first + j * stride))
    total = everywhere(0.0)
    for j in range(count):
        proportion = exp(load(logs, first + j * stride) - highest)
        store(proportions, first + j * stride, proportion)
        total = total + proportion
    log_total, scale = log(total), 1.0 / total
    for j in range(count):
        row = first + j * stride
        store(logs, row, load(logs, row) - highest - log_total)
        store(proportions, row, load(proportions, row) * scale)
