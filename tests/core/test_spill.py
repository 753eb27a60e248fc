import copy
import gc
import pickle
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from whichk.core.admixture.results import Fit
from whichk.core.runtime import spill


def fit_of(p):
    return Fit(np.ones((2, len(p))), p, -1.0, (-1.0,), True, 1, ())


def resident():
    return psutil.Process().memory_info().rss


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda p: p[::-1, ::2]])
def test_a_large_p_is_an_ordinary_array(layout):
    p = layout(np.random.default_rng(0).random((3, 800_000), np.float32))
    fit = fit_of(p)
    for each in (fit, replace(fit, loglik=0), copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))):
        assert type(each.p) is np.ndarray and each.p.dtype == p.dtype and np.array_equal(each.p, p)
    assert np.array_equal(replace(fit, p=fit.p[::-1]).p, p[::-1])
    apart = copy.deepcopy(fit)
    fit.p[0, 0] = 7
    assert fit.p[0, 0] == 7 and apart.p[0, 0] == p[0, 0]
    row = fit.p[1]
    del fit
    gc.collect()
    assert np.array_equal(row, p[1])


def test_it_takes_memory_only_while_in_use():
    before = resident()
    fit = fit_of(np.ones((4, 4_000_000), np.float32))
    p = fit.p
    total = sum(block.sum(dtype=float) for block in spill.in_blocks(p, 300_000))
    assert total == p.size and resident() - before < 16e6
    assert p.sum(dtype=float) == p.size and resident() - before > 48e6
    del p
    assert resident() - before < 16e6


@pytest.mark.skipif(sys.platform == "win32", reason="counts file descriptors")
def test_one_file_serves_every_copy_of_a_fit_and_goes_with_the_last():
    gc.collect()
    before = psutil.Process().num_fds()
    fits = [replace(fit_of(np.ones((1, 1 << 20))), iterations=0)]
    fits.append(replace(fits[0], iterations=2))
    assert psutil.Process().num_fds() == before + 1
    fits.clear()
    assert psutil.Process().num_fds() == before


def test_without_room_for_a_file_it_stays_in_memory(monkeypatch):
    monkeypatch.setattr(spill, "MOST_FILES", 0)
    p = np.ones((1, 1 << 20))
    assert fit_of(p).p is p


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.parametrize("room", [1000, 4_000_007])
def test_a_disk_that_fills_loses_nothing(room):
    import resource

    p, usual = np.ones((1, 1_000_003), np.float32), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        fit = fit_of(p)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert fit.p is p
