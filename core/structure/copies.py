"""Genotypes as the sampler reads them: for each allele, the individuals who carry a copy of it."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint

MAX_SAMPLES = 2**16 - 1
BLOCK_ALLELES = 64  # loci are updated in blocks of about this many alleles, whose counts stay in the L1 cache


class Copies(NamedTuple):
    """Each allele's copies, by carrier. As in STRUCTURE, unseen alleles and monomorphic loci are left out."""

    n_samples: int
    carriers: NDArray[np.uint16]  # allele a's copies are in the individuals carriers[starts[a] : starts[a + 1]]
    starts: NDArray[np.int64]
    edges: NDArray[np.int64]  # locus l has the alleles from edges[l] up to edges[l + 1]
    blocks: NDArray[np.int64]  # block b has the loci from blocks[b] up to blocks[b + 1]
    columns: NDArray[np.int64]  # each allele's column in the data, or −1 for the other allele of a SNP
    fixed: NDArray[np.float32]  # for each column of the data, 1 if it is its locus's only allele, and otherwise 0


def copies_of(data: Genotypes) -> Copies:
    if data.n_samples > MAX_SAMPLES:
        raise InputError(f"The sampler takes at most {MAX_SAMPLES:,} individuals, not {data.n_samples:,}.")
    columns = np.flatnonzero((data.frequency > 0) & (data.frequency < 1))
    if not len(columns):
        raise InputError("No locus has more than one allele, so there is nothing to tell individuals apart.")
    if data.loci.by_allele:
        edges = np.append(np.flatnonzero(np.diff(data.loci.index[columns], prepend=-1)), len(columns))
    else:
        edges = np.arange(0, 2 * len(columns) + 1, 2)
    carriers, totals = [], []
    for snps in data.snp_blocks():
        checkpoint()
        calls = data.block(columns=columns[(snps.start <= columns) & (columns < snps.stop)]).T
        if not data.loci.by_allele:
            calls = np.stack([calls, np.where(calls < 0, calls, data.ploidy - calls)], 1).reshape(-1, data.n_samples)
        counts = calls.clip(0)
        carriers.append(np.repeat(np.tile(np.arange(data.n_samples, dtype=np.uint16), len(counts)), counts.ravel()))
        totals.append(counts.sum(1))
    if not data.loci.by_allele:
        columns = np.stack([columns, np.full_like(columns, -1)], 1).ravel()
    blocks = np.append(np.flatnonzero(np.diff(edges[:-1] // BLOCK_ALLELES, prepend=-1)), len(edges) - 1)
    starts = np.append(0, np.cumsum(np.concatenate(totals)))
    fixed = (data.frequency == 1).astype(np.float32)
    return Copies(data.n_samples, np.concatenate(carriers), starts, edges, blocks, columns, fixed)


def digest(copies: Copies) -> str:
    """A SHA-256 hash of the genotypes, by which stored chains are matched to their data."""
    sha = hashlib.sha256(repr([np.shape(each) or each for each in copies]).encode())
    for array in copies[1:]:
        sha.update(np.ascontiguousarray(array).data)
    return sha.hexdigest()
