"""What is recorded as the chains run: sums over every kept step, and Q, P and a trace at evenly spaced steps.

The kept steps are those after the burn-in. As in kernels.py, an array's comment gives its number of rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.structure.copies import Copies
from whichk.core.structure.kernels import Doubles, Rules, Singles, State, Work, update_block
from whichk.core.structure.lanes import LANES, add_to, exact, larger, load, sqrt, store

DRAWS = 2000  # the most draws of Q and P that are averaged
# The bins of each ancestry proportion's histogram, evenly spaced in √q − √(1 − q), and so finest near 0 and 1.
BINS = 64
TRACE = 250, 500  # the most points in the trace of the burn-in, and in that of the kept steps


class Records(NamedTuple):
    burnin: int
    stride: int  # steps between draws of Q and P
    marks: NDArray[np.int64]  # the steps of the trace, counted from 0
    trace: Doubles  # marks·(1 + 2K): the log-likelihood, then each α, then each F
    moments: Doubles  # 3: the first kept log-likelihood, and the sums of the differences from it and of their squares
    alpha: Doubles  # alpha, f, q, p and ancestral are running sums of the `State` arrays with those names
    f: Doubles
    q: Doubles
    p: Singles
    ancestral: Singles
    histograms: NDArray[np.uint16]  # N·K × chains × BINS
    # 1: the parts of steps done so far, counted inside the kernel so that Ctrl-C cannot split one.
    parts: NDArray[np.int64]


def trace_marks(burnin: int, steps: int) -> NDArray[np.int64]:
    """The steps at which the trace is recorded."""
    strides = [max(-(-length // points), 1) for length, points in zip((burnin, steps), TRACE, strict=True)]
    return np.append(np.arange(0, burnin, strides[0]), np.arange(burnin, burnin + steps, strides[1]))


@exact
def advance(copies: Copies, rules: Rules, state: State, work: Work, records: Records, stop: int) -> None:
    """Run and record the chains up to part number `stop`. A step has one part for each block of loci."""
    k, blocks = rules.k, len(copies.blocks) - 1
    mark = 0
    for part in range(records.parts[0], stop):
        step, block = divmod(part, blocks)
        update_block(copies, rules, state, work, step, block)
        records.parts[0] = part + 1
        if block < blocks - 1:
            continue
        while mark < len(records.marks) - 1 and records.marks[mark] < step:
            mark += 1
        if records.marks[mark] == step:
            row = mark * (1 + 2 * k)
            store(records.trace, row, load(state.loglik, 0))
            for c in range(k):
                add_to(records.trace, row + 1 + c, load(state.alpha, c))
                add_to(records.trace, row + 1 + k + c, load(state.f, c))
        if step < records.burnin:
            continue
        if step == records.burnin:
            store(records.moments, 0, load(state.loglik, 0))
        for lane in range(LANES):
            difference = state.loglik[0, lane] - records.moments[0, lane]
            records.moments[1, lane] += difference
            records.moments[2, lane] += difference * difference
        for c in range(k):
            add_to(records.alpha, c, load(state.alpha, c))
            add_to(records.f, c, load(state.f, c))
        if (step - records.burnin) % records.stride == 0:
            for row in range(len(state.p)):
                add_to(records.p, row, load(state.p, row))
            for row in range(len(state.ancestral)):
                add_to(records.ancestral, row, load(state.ancestral, row))
            for row in range(len(state.q)):
                q = load(state.q, row)
                add_to(records.q, row, q)
                store(work.noise, 0, (sqrt(q) - sqrt(larger(1.0 - q, 0.0)) + 1.0) * (BINS / 2))
                for lane in range(records.histograms.shape[1]):
                    records.histograms[row, lane, min(np.uint32(work.noise[0, lane]), np.uint32(BINS - 1))] += 1


def quantile(histograms: NDArray[np.uint16], probability: float) -> NDArray[np.float32]:
    """A quantile of each ancestry proportion, interpolated in its histogram (… × BINS)."""
    cumulative = np.cumsum(histograms, axis=-1, dtype=np.int32)
    wanted = probability * cumulative[..., -1:]
    bin_index = (cumulative < wanted).sum(-1, keepdims=True)
    inside = (np.take_along_axis(cumulative, bin_index, -1) - wanted) / np.take_along_axis(histograms, bin_index, -1)
    gap = (bin_index + 1 - inside)[..., 0] * (2 / BINS) - 1
    return np.asarray((gap + np.sqrt(2 - gap**2)) ** 2 / 4, np.float32)
