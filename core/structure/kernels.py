"""The Gibbs and Metropolis steps (Pritchard, Stephens and Donnelly 2000; Falush, Stephens and Pritchard 2003).

A step goes through the loci a block at a time. It draws the clusters of origin Z of the block's allele copies given P
and Q, then the block's ancestral frequencies ε given Z, and then its P given both. After the last block it updates Q, α
and F. Z is only counted, never stored.

Every array has a column for each chain, and its comment gives its number of rows. A is the number of alleles; with A·K
rows, row a·K + k is allele a in cluster k. A `stream` is the state of the chains' random generators.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.structure.copies import Copies
from whichk.core.structure.functions import LN2, gamma_excess, log, split
from whichk.core.structure.lanes import (
    LANES,
    add_to,
    everywhere,
    exact,
    larger,
    load,
    store,
    where,
)
from whichk.core.structure.variates import log_gammas, normal, normalise, uniform

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]

ANCESTRAL_PERIOD = 4  # steps between draws of ε, which take another pass through the copies
LOWER_BOUND = 1e-6  # the lower bound of α and F, which float32 needs
# In the update of α, a smaller log ancestry is raised to this bound. Without admixture α would otherwise sink toward 0,
# where chains stick. With the bound, α levels off near 0.03, as in STRUCTURE's runs. A larger α is unaffected.
LEAST_LOG_Q = math.log(1e-50)


class Rules(NamedTuple):
    """K, and the fields of `Model` that a step needs."""

    k: int
    correlated: bool
    separate_alphas: bool
    infer_alpha: bool
    alpha_max: float
    alpha_step: float
    allele_prior: float
    one_f: bool
    f_mean: float
    f_sd: float
    metropolis: int


class State(NamedTuple):
    """The present value of every parameter of a batch's chains."""

    streams: NDArray[np.uint32]  # 4: the random generators' state
    q: Singles  # N·K: ancestry proportions
    log_q: Singles  # N·K: exact where q is too small for float32
    p: Singles  # A·K: allele frequencies
    ancestral: Singles  # A: ε, the ancestral allele frequencies
    alpha: Singles  # K: α, the parameter of Q's Dirichlet prior
    f: Singles  # K: F, each cluster's drift from ε
    loglik: Doubles  # 1: the log-likelihood of the P and Q that the step began with


class Work(NamedTuple):
    """The sums that a step gathers over the blocks, and work arrays for one block or for Q."""

    tally: Singles  # N·K: how many of an individual's allele copies come from cluster k or a later one
    new_q: Singles  # N·K: a proposal for Q, drawn from its prior
    new_log_q: Singles
    odds: Singles  # N·2: the proposal's likelihood ratio, as a mantissa and an exponent
    new_f: Singles  # K: a proposal for F
    f_gain: Doubles  # K: what the proposed F adds to the log density of P
    precision: Singles  # K·4: (1 − F)/F and its log, then the same for the proposal
    sums: Doubles  # K: log q summed over individuals, for the update of α
    noise: Singles  # 2: a normal variate, and the log of a uniform one
    bounds: Singles  # K·2: cumulative sums over the clusters, against which a draw is compared
    shapes: Singles  # the Dirichlet parameters of one block's P, or of Q
    logs: Singles  # the logs of the block's frequencies
    founders: Singles  # the Dirichlet parameters of the block's ε (see `_count_founders`)
    todo: NDArray[np.int64]  # the rows whose gamma draws must be tried again


@exact
def update_block(copies: Copies, rules: Rules, state: State, work: Work, step: int, block: int) -> None:
    """Update one block of loci, as part of a step. The last block also updates Q, α and F."""
    k, streams = rules.k, state.streams
    stream = load(streams, 0), load(streams, 1), load(streams, 2), load(streams, 3)
    from_prior = k > 1 and rules.metropolis > 0 and (step + 1) % rules.metropolis == 0
    if block == 0:
        state.loglik[:] = 0
        if rules.correlated:
            stream = _propose_f(stream, rules, state.f, work.new_f, work.precision, work.f_gain)
        if from_prior:
            for i in range(copies.n_samples):
                store(work.odds, 2 * i, everywhere(1.0))
                store(work.odds, 2 * i + 1, everywhere(0.0))
            stream = _draw_q(stream, k, state.alpha, work.tally, work.shapes, work.todo, work.new_log_q, work.new_q)

    edges = copies.edges[copies.blocks[block] : copies.blocks[block + 1] + 1]
    starts, p = copies.starts[edges[0] : edges[-1] + 1], state.p[edges[0] * k : edges[-1] * k]
    ancestral = state.ancestral[edges[0] : edges[-1]]
    stream = _draw_origins(
        stream, k, copies.carriers, starts, state.q, p, work.tally, work.shapes, work.bounds, state.loglik
    )
    if rules.correlated and step % ANCESTRAL_PERIOD == 0:
        stream = _count_founders(
            stream, rules, starts, ancestral, work.shapes, work.precision, work.bounds, work.founders
        )
        stream = log_gammas(stream, work.founders, len(ancestral), work.logs, ancestral, work.todo)
        for locus in range(len(edges) - 1):
            normalise(work.logs, edges[locus] - edges[0], edges[locus + 1] - edges[locus], 1, ancestral)
    for a in range(len(ancestral)):
        for c in range(k):
            prior = (
                load(ancestral, a) * load(work.precision, 4 * c) if rules.correlated else everywhere(rules.allele_prior)
            )
            add_to(work.shapes, a * k + c, prior)
    stream = log_gammas(stream, work.shapes, len(p), work.logs, p, work.todo)
    for locus in range(len(edges) - 1):
        for c in range(k):
            normalise(work.logs, (edges[locus] - edges[0]) * k + c, edges[locus + 1] - edges[locus], k, p)
    if rules.correlated:
        _add_f_gain(k, ancestral, work.logs, work.precision, work.f_gain)
    if from_prior:
        _add_q_odds(k, copies.carriers, starts, state.q, work.new_q, p, work.odds)

    if block == len(copies.blocks) - 2:
        if from_prior:
            stream = _accept_q(stream, k, work.odds, state.q, state.log_q, work.new_q, work.new_log_q, work.tally)
        elif k > 1:
            stream = _draw_q(stream, k, state.alpha, work.tally, work.shapes, work.todo, state.log_q, state.q)
        if k > 1 and rules.infer_alpha:
            stream = _move_alpha(stream, rules, state.log_q, state.alpha, work.sums, work.noise)
        if rules.correlated:
            stream = _accept_f(
                stream, rules, len(copies.edges) - 1, state.f, work.new_f, work.precision, work.f_gain, work.noise
            )
    for row in range(4):
        store(streams, row, stream[row])


@exact
def _draw_origins(
    stream: Any, k: int, carriers: Any, starts: Any, q: Any, p: Any, tally: Any, counts: Any, bounds: Any, loglik: Any
) -> Any:
    """Draw each allele copy's cluster of origin.

    Count them by allele (`counts`) and by individual (`tally`), and add to `loglik`.
    """
    zero = everywhere(0.0)
    for a in range(len(starts) - 1):
        allele_carriers, first = carriers[starts[a] : starts[a + 1]], a * k
        store(counts, first, everywhere(float(len(allele_carriers))))
        if k == 1:
            add_to(loglik, 0, log(load(p, a)) * float(len(allele_carriers)))
            continue
        for c in range(1, k):
            store(counts, first + c, zero)
        product, exponent = everywhere(1.0), zero
        for copy in range(0, len(allele_carriers), 2):  # two copies at a time, which share loads and stores
            paired = everywhere(1.0 if copy + 1 < len(allele_carriers) else 0.0)
            one, two = allele_carriers[copy] * k, allele_carriers[min(copy + 1, len(allele_carriers) - 1)] * k
            sum_one, sum_two = load(q, one) * load(p, first), load(q, two) * load(p, first)
            for c in range(1, k):
                frequency = load(p, first + c)
                store(bounds, 2 * c, sum_one)
                store(bounds, 2 * c + 1, sum_two)
                sum_one, sum_two = sum_one + load(q, one + c) * frequency, sum_two + load(q, two + c) * frequency
            product, split_off = split(product * sum_one * where(paired > 0.0, sum_two, 1.0))
            exponent = exponent + split_off
            stream, u = uniform(stream)
            stream, v = uniform(stream)
            u, v = u * sum_one, v * sum_two * paired
            for c in range(1, k):
                past_one, past_two = (
                    where(load(bounds, 2 * c) < u, 1.0, zero),
                    where(load(bounds, 2 * c + 1) < v, 1.0, zero),
                )
                add_to(tally, one + c, past_one)
                add_to(tally, two + c, past_two)
                add_to(counts, first + c, past_one + past_two)
            add_to(tally, one, everywhere(1.0))
            add_to(tally, two, paired)
        add_to(loglik, 0, log(product) + exponent * LN2)
        for c in range(k - 1):
            store(counts, first + c, load(counts, first + c) - load(counts, first + c + 1))
    return stream


@exact
def _draw_q(stream: Any, k: int, alpha: Any, tally: Any, shapes: Any, todo: Any, log_q: Any, q: Any) -> Any:
    """Draw Q from Dirichlet(α + the counts of origins), and clear the counts.

    Before the first block the counts are 0, so this draws from the prior.
    """
    for i in range(len(q) // k):
        from_later_clusters = everywhere(0.0)
        for c in range(k - 1, -1, -1):
            from_this_or_later = load(tally, i * k + c)
            store(shapes, i * k + c, from_this_or_later - from_later_clusters + load(alpha, c))
            store(tally, i * k + c, everywhere(0.0))
            from_later_clusters = from_this_or_later
    stream = log_gammas(stream, shapes, len(q), log_q, q, todo)
    for i in range(len(q) // k):
        normalise(log_q, i * k, k, 1, q)
    return stream


@exact
def _add_q_odds(k: int, carriers: Any, starts: Any, q: Any, new_q: Any, p: Any, odds: Any) -> None:
    """Multiply one block into each individual's likelihood ratio of `new_q` to `q`, with the origins summed out."""
    for a in range(len(starts) - 1):
        allele_carriers = carriers[starts[a] : starts[a + 1]]
        for copy in range(len(allele_carriers)):
            i = np.int64(allele_carriers[copy])
            old = new = everywhere(0.0)
            for c in range(k):
                old = old + load(q, i * k + c) * load(p, a * k + c)
                new = new + load(new_q, i * k + c) * load(p, a * k + c)
            mantissa, exponent = split(load(odds, 2 * i) * (new / old))
            store(odds, 2 * i, mantissa)
            add_to(odds, 2 * i + 1, exponent)


@exact
def _accept_q(stream: Any, k: int, odds: Any, q: Any, log_q: Any, new_q: Any, new_log_q: Any, tally: Any) -> Any:
    """Accept or reject each individual's proposed ancestry by its likelihood ratio."""
    for i in range(len(q) // k):
        stream, u = uniform(stream)
        accepted = log(u / load(odds, 2 * i)) < load(odds, 2 * i + 1) * LN2
        for row in range(i * k, i * k + k):
            store(q, row, where(accepted, load(new_q, row), load(q, row)))
            store(log_q, row, where(accepted, load(new_log_q, row), load(log_q, row)))
            store(tally, row, everywhere(0.0))
    return stream


@exact
def _move_alpha(stream: Any, rules: Rules, log_q: Any, alpha: Any, sums: Any, noise: Any) -> Any:
    """A Metropolis step for the shared α, or for each cluster's in turn. The terms are large, so it uses float64."""
    k, n = rules.k, len(log_q) // rules.k
    sums[:] = 0
    for i in range(n):
        for c in range(k):
            add_to(sums, c, larger(load(log_q, i * k + c), LEAST_LOG_Q))
    width = 1 if rules.separate_alphas else k
    for first in range(0, k, width):
        stream, x = normal(stream)
        stream, u = uniform(stream)
        store(noise, 0, load(alpha, first) + x * rules.alpha_step)
        store(noise, 1, log(u))
        for lane in range(LANES):
            old, new = np.float64(alpha[first, lane]), np.float64(noise[0, lane])
            if not LOWER_BOUND < new < rules.alpha_max:
                continue
            total = gain = 0.0
            for c in range(k):
                total += alpha[c, lane]
            for c in range(first, first + width):
                gain += (new - old) * sums[c, lane]
            gain += n * (math.lgamma(total + width * (new - old)) - math.lgamma(total))
            if noise[1, lane] < gain - n * width * (math.lgamma(new) - math.lgamma(old)):
                for c in range(first, first + width):
                    alpha[c, lane] = new
    return stream


@exact
def _count_founders(
    stream: Any, rules: Rules, starts: Any, ancestral: Any, counts: Any, precision: Any, bounds: Any, founders: Any
) -> Any:
    """Draw the parameters of ε's Dirichlet posterior with P integrated out. Given P, a small F would freeze ε.

    Without P, a cluster's copies come from a Pólya urn. With θ = (1 − F)/F, a copy of an allele that follows j others
    was drawn afresh from ε with probability θε/(θε + j). Only these copies, the founders, are informative about ε.
    """
    k = rules.k
    for a in range(len(ancestral)):
        before = everywhere(0.0)
        for c in range(k):
            store(bounds, 2 * c, before)
            store(bounds, 2 * c + 1, load(ancestral, a) * load(precision, 4 * c))
            before = before + load(counts, a * k + c)
        n_founders = place = everywhere(0.0)
        # Copies are taken cluster by cluster; the boundaries differ between lanes.
        for _ in range(starts[a + 1] - starts[a]):
            first, shape = load(bounds, 0), load(bounds, 1)
            for c in range(1, k):
                later = load(bounds, 2 * c), load(bounds, 2 * c + 1)
                first, shape = where(later[0] <= place, later, (first, shape))
            stream, u = uniform(stream)
            n_founders = n_founders + where(u * (place - first + shape) <= shape, everywhere(1.0), 0.0)
            place = place + 1.0
        store(founders, a, n_founders + rules.allele_prior)
    return stream


@exact
def _add_f_gain(k: int, ancestral: Any, log_p: Any, precision: Any, f_gain: Any) -> None:
    """Add to `f_gain` the change that the proposed F makes to the log density of one block's P.

    With θ = (1 − F)/F, log Dirichlet(p | θε) is, up to a constant, gamma_excess(θ) plus a term for each allele: θε (log
    p − log ε) − gamma_excess(θε). This sums the alleles' terms.
    """
    for a in range(len(ancestral)):
        e = load(ancestral, a)
        log_e = log(e)
        for c in range(k):
            old, new = e * load(precision, 4 * c), e * load(precision, 4 * c + 2)
            excess = gamma_excess(new, load(precision, 4 * c + 3) + log_e)
            excess = excess - gamma_excess(old, load(precision, 4 * c + 1) + log_e)
            add_to(f_gain, c, (new - old) * (load(log_p, a * k + c) - log_e) - excess)


@exact
def _propose_f(stream: Any, rules: Rules, f: Any, new_f: Any, precision: Any, f_gain: Any) -> Any:
    """Propose F by a normal step with the prior's sd. A step that leaves (0, 1) proposes the present F."""
    x = everywhere(0.0)
    f_gain[:] = 0
    for c in range(rules.k):
        if c == 0 or not rules.one_f:
            stream, x = normal(stream)
        old = load(f, c)
        new = old + x * rules.f_sd
        new = where((new > LOWER_BOUND) & (new < 1 - LOWER_BOUND), new, old)
        store(new_f, c, new)
        for row, value in ((4 * c, old), (4 * c + 2, new)):
            store(precision, row, (1.0 - value) / value)
            store(precision, row + 1, log(load(precision, row)))
    return stream


@exact
def _accept_f(stream: Any, rules: Rules, loci: int, f: Any, new_f: Any, precision: Any, f_gain: Any, noise: Any) -> Any:
    """Accept or reject the proposed F, by the density of P and F's gamma prior."""
    shape, rate = (rules.f_mean / rules.f_sd) ** 2, rules.f_mean / rules.f_sd**2
    width = rules.k if rules.one_f else 1
    for first in range(0, rules.k, width):
        stream, u = uniform(stream)
        old, new = load(f, first), load(new_f, first)
        excess = gamma_excess(load(precision, 4 * first + 2), load(precision, 4 * first + 3))
        excess = excess - gamma_excess(load(precision, 4 * first), load(precision, 4 * first + 1))
        store(noise, 0, excess * float(loci * width) + log(new / old) * (shape - 1) - (new - old) * rate - log(u))
        for lane in range(LANES):
            gain = np.float64(noise[0, lane])
            for c in range(first, first + width):
                gain += f_gain[c, lane]
            if gain > 0:
                for c in range(first, first + width):
                    f[c, lane] = new_f[c, lane]
    return stream
