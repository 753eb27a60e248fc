"""Random bits that depend only on a key and a position, for kernels."""

import numpy as np

from whichk.core.runtime.jit import inline


@inline
def bits64(key: np.uint64, position: int) -> np.uint64:
    """64 random bits, by SplitMix64."""
    z = key + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@inline
def bits32(key: np.uint32, position: int) -> np.uint32:
    """32 random bits, by MurmurHash3's finaliser. A vector register holds twice as many of these as of `bits64`."""
    z = np.uint32(key ^ np.uint32(np.uint32(position) * np.uint32(0x9E3779B9)))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(z ^ (z >> np.uint32(16)))


def stream(seed: int, *position: int) -> np.random.Generator:
    """An independent random generator for each `position` under one seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=position))
