"""The answer's resolution, against samples whose closest populations lie above it and below it."""

import sys
from pathlib import Path

import numpy as np
import pytest

from whichk.core.answer.count import examine

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from resolution import linked, snps
from tree import sample


@pytest.mark.parametrize(("draw", "k"), [(snps, 2), (snps, 8), pytest.param(linked, 4, marks=pytest.mark.slow)])
def test_a_split_a_little_above_the_resolution_shows_and_one_well_below_it_does_not(draw, k):
    def count(fst, seed):
        return examine(draw(np.random.default_rng(seed), k, fst)).count

    resolution = count(1e-6, 0).resolution
    assert [count(1.3 * resolution, seed).k for seed in range(1, 5)] == [k] * 4
    assert [count(0.4 * resolution, seed).k for seed in range(1, 5)] == [k - 1] * 4


@pytest.mark.slow
def test_many_strong_axes_do_not_keep_a_weak_one_from_repeating():
    assert examine(sample(10014, 10, 15)[0]).count.k == 10
