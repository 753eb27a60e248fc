"""A chain is the same however it is run, stopped or watched."""

import dataclasses
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import pytest
from flaws import without

from whichk.core import InputError, choose_k, simulate
from whichk.core.modes import find_modes
from whichk.core.options.sampler import Model
from whichk.core.runs import puechmaille
from whichk.core.runtime.scheduler import Cancelled, Job, working
from whichk.core.structure import batch, fit, store
from whichk.core.structure.copies import copies_of
from whichk.core.structure.fit import fit_structure

SHORT = {"kmax": 3, "replicates": 3, "burnin": 60, "steps": 60}


@pytest.fixture(scope="module")
def data():
    return simulate(markers="microsatellites", n_samples=30, n_snps=15, f_root=0.2, f_sub=0.2)


@pytest.fixture(scope="module")
def plain(data):
    return fit_structure(data, threads=1, **SHORT)


def assert_same(runs, expected):
    for chain in expected.chains:
        np.testing.assert_equal(dataclasses.asdict(runs.chain(chain.name)), dataclasses.asdict(chain))


def test_three_clear_populations_are_found_by_the_code_for_finished_runs():
    data = simulate(markers="microsatellites", scenario="star", n_samples=60, f_root=0.1, f_sub=0.1)
    runs = fit_structure(data, replicates=8, burnin=1000, steps=500)
    picks = choose_k(runs).picks
    assert picks["evanno"] == picks["eigen_gap"] == puechmaille(runs).picks["MedMedK"] == 3
    assert [run.loglik for run in runs.runs] == [chain.lnp for chain in runs.chains]
    (mode,) = find_modes(runs)[3]
    chain = runs.chain(mode.runs[0].name).aligned(data.truth.q)
    assert np.abs(chain.q - data.truth.q).mean() < 0.03
    assert np.abs(chain.p - data.truth.p).mean() < 0.04
    assert (chain.q_low <= chain.q).all() and (chain.q <= chain.q_high + 0.01).all()
    assert chain.f == pytest.approx([0.19] * 3, abs=0.07)


def test_a_chain_does_not_depend_on_its_neighbours_the_threads_or_the_slices(data, plain, monkeypatch):
    assert_same(fit_structure(data, **SHORT | {"kmax": 4, "replicates": 19}), plain)
    monkeypatch.setattr(batch, "SLICE", 1)
    monkeypatch.setattr(fit, "LANES", 2)  # so that the third chain is in the first lane
    assert_same(fit_structure(data, **SHORT), plain)
    others = fit_structure(data, seed=1, **SHORT)
    assert len({chain.lnp for chain in plain.chains + others.chains}) == 18


@pytest.mark.slow
def test_a_chain_does_not_depend_on_the_processor(plain):
    """The plainest target that LLVM has: on x86, vectors of four and no fused multiply-add."""
    code = (
        "import pickle, sys; from whichk.core.structure.fit import fit_structure;"
        f"pickle.dump(fit_structure(pickle.load(sys.stdin.buffer), **{SHORT}), sys.stdout.buffer)"
    )
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(plain.data), env=env)
    assert_same(pickle.loads(output), plain)


@pytest.mark.parametrize("make", [ThreadPoolExecutor, lambda count: ProcessPoolExecutor(count, get_context("spawn"))])
def test_an_executor_gives_the_same_chains_and_they_are_kept(data, plain, make, tmp_path):
    with make(1) as executor, working() as job:
        assert_same(fit_structure(data, executor=executor, store=tmp_path, **SHORT), plain)
    assert job.fraction == pytest.approx(1)
    assert len(list(tmp_path.glob("*/*"))) == 9


def test_the_stage_is_sampling_while_an_executor_has_finished_nothing():
    stages = []

    class Noting(ThreadPoolExecutor):
        def submit(self, *arguments):
            stages.append(job.stage)
            return super().submit(*arguments)

    with Noting(1) as executor, working() as job:
        fit_structure(simulate(n_samples=9, n_snps=20), executor=executor, **SHORT)
    assert stages == [fit.STAGE] * 3


@pytest.mark.parametrize("room", [0, fit.PREVIEW_MEMORY])
def test_a_watcher_sees_every_k_before_any_has_finished(data, plain, monkeypatch, room):
    monkeypatch.setattr(fit, "PREVIEW_MEMORY", room)
    monkeypatch.setattr(fit, "PAUSE", 0)
    monkeypatch.setattr(fit, "_next_due", lambda began: 0)
    monkeypatch.setattr(batch, "SLICE", 1)
    seen = []
    with working(threads=1) as job:
        assert_same(fit_structure(data, watch=lambda runs: seen.append((runs, job.fraction)), **SHORT), plain)
    early = [runs for runs, _ in seen if not any(chain.finished for chain in runs.chains)]
    assert list(early[-1].logliks) == [1, 2, 3]
    for runs, _ in seen:
        assert not runs.finished
        assert all(np.isfinite(run.loglik) and np.allclose(run.q.sum(1), 1) for run in runs.runs)
    fractions = [fraction for _, fraction in seen]
    assert fractions == sorted(fractions) and fractions[0] < 0.01 and fractions[-1] == pytest.approx(1)


def test_a_stopped_run_goes_on_from_its_finished_chains(data, plain, tmp_path, monkeypatch):
    started, job = [], Job(threads=1)

    def counted(copies, model, task):
        started.append(task)
        if len(started) == 2:
            job.cancel()
        return batch.Batch(copies, model, task)

    monkeypatch.setattr(store, "Batch", counted)
    with pytest.raises(Cancelled), working(job):
        fit_structure(data, store=tmp_path, **SHORT)
    (damaged,) = tmp_path.glob("*/K1-2.npz")
    damaged.write_bytes(damaged.read_bytes()[:500])
    for expected in ([(1, (2,)), (2, (1, 2, 3)), (3, (1, 2, 3))], []):
        before = len(started)
        assert_same(fit_structure(data, store=tmp_path, **SHORT), plain)
        assert sorted(started[before:]) == expected


class Killed(BaseException):
    """An end with no chance to save."""


@pytest.fixture
def taken(monkeypatch):
    """The parts taken so far. Where `taken.end` says, the next slice ends the run."""
    taken, advance = SimpleNamespace(parts=0, end=None), batch.advance

    def counted(*arguments):
        *_, records, stop = arguments
        taken.parts += stop - records.parts[0]
        advance(*arguments)
        if taken.end and taken.parts == taken.end[0]:
            raise taken.end[1]

    monkeypatch.setattr(batch, "advance", counted)
    monkeypatch.setattr(batch, "SLICE", 1)
    return taken


@pytest.mark.slow
@pytest.mark.parametrize("watch", [None, lambda runs: None])
@pytest.mark.parametrize("end", [Cancelled, KeyboardInterrupt, Killed])
@pytest.mark.parametrize("share", [0.02, 0.27, 0.6, 1])
def test_a_run_goes_on_from_the_very_part_of_a_step_where_it_ended(taken, tmp_path, monkeypatch, end, share, watch):
    data, settings = simulate(n_samples=12, n_snps=700), SHORT | {"threads": 1, "watch": watch}
    expected = fit_structure(data, **settings)
    parts, taken.parts = taken.parts, 0
    assert parts > 3 * 120  # a step has several
    taken.end = min(int(share * parts) | 1, parts), end
    if end is Killed:
        monkeypatch.setattr(fit, "SAVE_EVERY", 0)
        monkeypatch.setattr(fit, "_next_due", lambda began: 0)
        taken.end = min(taken.end[0], 41), end
    with pytest.raises(end):
        fit_structure(data, store=tmp_path, **settings)
    monkeypatch.setattr(fit, "SAVE_EVERY", 1e9)
    taken.end = None
    assert_same(fit_structure(data, store=tmp_path, **settings), expected)
    assert taken.parts == parts + (end is Killed)
    assert not list(tmp_path.glob("*/*unfinished*"))


def test_a_stopped_batch_goes_on_after_a_smaller_run_has_finished_some_of_its_chains(data, taken, tmp_path):
    settings = SHORT | {"kmin": 3, "threads": 1}
    expected = fit_structure(data, **settings)
    parts, taken.parts, taken.end = taken.parts, 0, (50, Cancelled)
    with pytest.raises(Cancelled):
        fit_structure(data, store=tmp_path, **settings)
    taken.end = None
    fit_structure(data, store=tmp_path, **settings | {"replicates": 1})
    taken.parts = 0
    assert_same(fit_structure(data, store=tmp_path, **settings), expected)
    assert taken.parts == parts - 50


def test_progress_counts_only_what_is_left_and_a_damaged_batch_starts_again(data, plain, taken, tmp_path, monkeypatch):
    settings, shares = SHORT | {"kmin": 3, "threads": 1, "store": tmp_path}, []
    monkeypatch.setattr(fit, "progress", lambda stage, share=0: shares.append(share))
    for steps in (100, 110):
        shares.clear()
        taken.end = steps * (len(copies_of(data).blocks) - 1), Cancelled
        with pytest.raises(Cancelled):
            fit_structure(data, **settings)
    assert shares[-1] == pytest.approx(0.5, abs=0.051)
    (damaged,) = tmp_path.glob("*/*unfinished*")
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    taken.end = None
    assert_same(plain, fit_structure(data, **settings))


def test_other_data_or_settings_do_not_take_stored_chains(data, tmp_path):
    calls = [(data, {}), (data, {"seed": 1}), (data, {"f_mean": 0.02}), (data.take(samples=np.arange(30)[::-1]), {})]
    found = {fit_structure(each, store=tmp_path, **SHORT | more).chains[-1].lnp for each, more in calls}
    assert len(found) == len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("settings", [{}, {"alpha": 1e-4, "infer_alpha": False, "allele_prior": 1e-3, "f_mean": 0.99}])
@pytest.mark.parametrize("correlated", [True, False])
@pytest.mark.parametrize("markers", ["snps", "microsatellites"])
def test_fixed_differences_and_empty_individuals_leave_all_finite(markers, correlated, settings):
    data = simulate(markers=markers, n_samples=30, n_snps=60, f_root=0.9, f_sub=0.9)
    data = without(data, 0)
    for k in (1, 2, 30):
        runs = fit_structure(data, kmin=k, kmax=k, burnin=0, steps=200, correlated=correlated, **settings)
        for chain in runs.chains:
            assert all(np.isfinite(value).all() for value in vars(chain).values() if value is not None)
            assert chain.p.min() >= 0 and chain.p.max() <= 1 + 1e-4 and chain.mean_loglik < 0.01


@pytest.mark.parametrize(
    "bad",
    [
        {"kmax": 0},
        {"kmax": 31},
        {"kmin": 6},
        {"replicates": 0},
        {"steps": 1},
        {"burnin": -1},
        {"alpha": 11},
        {"f_sd": 0},
    ],
)
def test_a_bad_setting_is_named(data, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        fit_structure(data, **bad)


def test_what_cannot_be_sampled_is_refused_at_once(data, tmp_path):
    with pytest.raises(InputError, match="more than one allele"):
        fit_structure(np.full((9, 9), 2))
    with pytest.raises(InputError, match="Thin the loci"):
        fit_structure(simulate(n_samples=30, n_snps=20_000), kmax=30, replicates=200)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot keep chains"):
        fit_structure(data, store=tmp_path / "file")


def test_progress_follows_the_busiest_core(data):
    model, short, long = Model(burnin=0, steps=100), batch.Task(2, (1,)), batch.Task(9, (1,))
    sampling = fit._Sampling(copies_of(data), model, None, None)
    with working() as job:
        sampling.begin({short: 0, long: 0}, cores=2)
        sampling.count_progress(short, 100)
        assert job.fraction == 0
        sampling.count_progress(long, 40)
        assert job.fraction == pytest.approx(0.4)
