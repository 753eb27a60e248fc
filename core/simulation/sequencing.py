"""Sequencing at a given depth: the genotype likelihoods that reads give, and the calls that a caller makes of them."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from whichk.core.data.bits import EVERY, MISSING, Bits, block_width
from whichk.core.data.blocks import ranges
from whichk.core.data.doses import Codes
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.likelihoods import Likelihoods
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint

MOST_DEPTH = 200
SURE = 30  # error-free reads given to a genotype that is known, which leave no doubt about it


def sequence(
    data: Genotypes, depth: ArrayLike, *, error: float = 0.005, seed: int = 0, known: ArrayLike = False
) -> Genotypes:
    """The same diploids, known only by the likelihoods of their reads.

    A call's number of reads is Poisson with the mean `depth`, which is one number or one for each individual. A read
    shows the wrong allele with the chance `error`. A missing call gets no read. The individuals that `known` marks
    keep their true genotypes, which is much quicker than drawing deep reads for them.
    """
    if data.doses or data.ploidy != 2 or data.loci.by_allele:
        raise InputError("Only diploid calls at SNPs can be sequenced.")
    depths = np.asarray(depth, float)
    if depths.shape not in ((), (data.n_samples,)) or not ((depths > 0) & (depths <= MOST_DEPTH)).all():
        raise InputError(f"depth must be above 0 and at most {MOST_DEPTH}: one number, or one for each individual.")
    if not 0 < error < 0.5:
        raise InputError(f"error must lie between 0 and 0.5, not {error!r}.")
    rng, chances = np.random.default_rng([seed, 5]), np.array([error, 0.5, 1 - error])

    depths, sure = np.where(known, 0, depths), np.where(known, SURE, 0)

    def read(part: slice) -> Codes:
        checkpoint()
        calls = data.block(columns=part).T
        reads = rng.poisson(depths, calls.shape) * (calls >= 0)
        counted = rng.binomial(reads, chances[calls])
        reads, counted = reads + sure * (calls >= 0), counted + sure // 2 * calls.clip(0)
        counts = np.arange(reads.max() + 1)
        return Likelihoods.of_reads(counts[:, None], counts, error)[counted, reads - counted]

    return replace(data, bits=Likelihoods.of_codes(map(read, data.snp_blocks()), data.ploidies))


def call_genotypes(data: Genotypes) -> Genotypes:
    """Call each genotype as joint callers do: the likeliest, with the sample's allele frequency as the prior.

    A call without reads is missing. Calls from few reads lean toward the common allele, which makes them look alike.
    """
    if not isinstance(likelihoods := data.doses, Likelihoods) or data.kind != "likelihoods":
        raise InputError("Only genotype likelihoods can be called.")
    bits = Bits.blank(*data.shape)
    for part in ranges(data.n_columns, block_width(data.n_samples)):
        checkpoint()
        prior = data.frequency[part, None].clip(1e-4, 1 - 1e-4).astype(np.float32)
        none, one, two = likelihoods.posterior(EVERY, part, prior)
        calls = np.where(two > np.maximum(one, none), np.int8(2), one > none).T
        bits.put(part.start, np.where(data.block(columns=part) < 0, np.int8(MISSING), calls), 2)
    return replace(data, bits=bits)
