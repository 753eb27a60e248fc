"""Who is in the sample: each individual's group, ancestry, family and stream of random bits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.simulation.bits import stream
from whichk.core.simulation.scenario import Scenario

SIBLINGS = (4, 12)  # the fewest and the most children of two parents; a group's last family may be cut short


class People(NamedTuple):
    group: NDArray[np.intp]  # N
    ancestries: NDArray[np.float64]  # distinct ancestries × leaves of the tree
    ancestry: NDArray[np.intp]  # N: each individual's row of `ancestries`
    keys: NDArray[np.uint64]  # N: each individual's random key
    family: NDArray[np.intp]  # N: each individual's family, or −1 if unrelated. Siblings are in adjacent rows
    parents: NDArray[np.uint64]  # families × 2 keys. Parents are not sampled, and have their first child's ancestry


def draw_people(scenario: Scenario, n_samples: int, relatives: float, seed: int) -> People:
    """Draw the sample's individuals, of whom the share `relatives` are in families.

    An individual's key depends on its group and its place in the group, not on its row, so it survives a change of N.
    Families fill each group from its first place on, so more `relatives` replace individuals one at a time.
    """
    counts = scenario.sizes(n_samples)
    group = np.repeat(np.arange(len(counts)), counts)
    keys = np.concatenate([stream(seed, 1, g).integers(2**64, size=n, dtype=np.uint64) for g, n in enumerate(counts)])
    ancestries, ancestry = scenario.ancestries(counts)
    family, row = np.full(n_samples, -1), 0
    parents: list[NDArray[np.uint64]] = []
    for g, count in enumerate(counts if relatives else ()):
        rng, place, n_related = stream(seed, 3, g), 0, int(relatives * count + (g + 0.5) / len(counts))
        while n_related - place > 1:
            size = min(int(rng.integers(*SIBLINGS, endpoint=True)), n_related - place)
            members = slice(row + place, row + place + size)
            family[members], ancestry[members] = len(parents), ancestry[row + place]
            parents.append(rng.integers(2**64, size=2, dtype=np.uint64))
            place += size
        row += count
    return People(group, ancestries, ancestry, keys, family, np.array(parents, np.uint64).reshape(-1, 2))
