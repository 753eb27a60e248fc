"""A later analysis keeps the Ks that are done, and gives what one long analysis would have given."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from whichk.core import simulate
from whichk.core.admixture import search
from whichk.core.admixture.fit import IncrementalFit
from whichk.core.admixture.search import Search
from whichk.core.analysis import Options, analyse, load
from whichk.core.analysis.costs import chain_seconds
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import Interrupted, options_for
from whichk.core.answer import count
from whichk.core.data.genotypes import as_genotypes
from whichk.core.structure import fit as sampler

SHORT_CHAINS = {"burnin": 50, "steps": 100, "replicates": 2}


def unlabelled(**settings):
    return replace(simulate(**{"n_samples": 60, "n_snps": 600} | settings), truth=None)


def assert_same(one, other):
    assert list(one.fits) == list(other.fits)
    for k, fit in one.fits.items():
        assert np.array_equal(fit.q, other.fits[k].q) and np.array_equal(fit.p, other.fits[k].p)
        assert (fit.logliks, fit.clusters) == (other.fits[k].logliks, other.fits[k].clusters)
    assert one.selection.choices == other.selection.choices and one.answer == other.answer


@pytest.fixture
def fitted_ks(monkeypatch):
    ks, above = [], Search.above
    monkeypatch.setattr(Search, "above", lambda self, below: ks.append(below.q.shape[1] + 1) or above(self, below))
    return ks


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("flaws", [{}, {"relatives": 0.6, "f_root": 0.02, "f_sub": 0.02, "n_snps": 3000}])
def test_going_on_from_a_saved_result_fits_only_the_new_ks(tmp_path, monkeypatch, fitted_ks, large, flaws):
    monkeypatch.setattr(search, "LARGE", 1 if large else search.LARGE)
    data = unlabelled(**flaws)
    whole = analyse(data, kmax=6)
    assert bool(whole.answer.set_aside) == bool(flaws)
    analyse(data, kmax=3).save(tmp_path / "first")
    fitted_ks.clear()
    assert_same(analyse(data, kmax=6, earlier=load(tmp_path / "first")), whole)
    assert fitted_ks == [4, 5, 6]


def test_a_stopped_analysis_goes_on_and_a_longer_one_is_cut_short(fitted_ks):
    def stop(so_far):
        if so_far.fits:
            raise KeyboardInterrupt

    data = unlabelled()
    with pytest.raises(Interrupted) as stopped:
        analyse(data, kmax=8, follow=stop)
    whole, short, done = analyse(data, kmax=8), analyse(data, kmax=4), max(stopped.value.analysis.fits)
    fitted_ks.clear()
    assert_same(analyse(data, kmax=8, earlier=stopped.value.analysis), whole)
    assert_same(analyse(data, kmax=4, earlier=whole), short)
    assert done < 8 and fitted_ks == list(range(done + 1, 9))


@pytest.mark.slow
@pytest.mark.parametrize("change", ["one call", {"seed": 1}, {"restarts": 2}, {"thin": 2}, {"cv": 3}, {"cv": 0}])
def test_an_earlier_result_of_other_calls_or_settings_changes_nothing(change):
    calls = simulate(n_samples=60, n_snps=600).calls.copy()
    earlier = analyse(as_genotypes(calls), kmax=3)
    if change == "one call":
        calls[0, 0], change = (calls[0, 0] + 1) % 3, {}
    data = as_genotypes(calls)
    assert_same(analyse(data, kmax=4, earlier=earlier, **change), analyse(data, kmax=4, **change))


@pytest.mark.slow
def test_chains_that_are_done_are_kept_and_the_lowest_ks_arrive_first(monkeypatch):
    data = unlabelled(markers="microsatellites", n_snps=12)
    monkeypatch.setattr(sampler, "PAUSE", 0)
    monkeypatch.setattr(sampler, "_next_due", lambda began: 0)
    seen, begun, batch = [], [], sampler.Batch
    whole = analyse(data, kmax=5, threads=1, follow=seen.append, **SHORT_CHAINS)
    assert list(dict.fromkeys(len(each.fits) for each in seen)) == [0, 1, 2, 3, 5]
    for each in seen:
        assert all(np.array_equal(fit.q, whole.fits[k].q) for k, fit in each.fits.items())
    earlier = analyse(data, kmax=3, **SHORT_CHAINS)
    monkeypatch.setattr(sampler, "Batch", lambda *given: begun.append(given[-1].k) or batch(*given))
    assert_same(analyse(data, kmax=5, earlier=earlier, **SHORT_CHAINS), whole)
    assert sorted(begun) == [4, 5]


def test_long_chains_are_previewed_by_maximum_likelihood():
    def stop(preview):
        previews.append(preview)
        raise KeyboardInterrupt

    previews = []
    with pytest.raises(KeyboardInterrupt):
        analyse(unlabelled(markers="microsatellites", n_snps=30, f_sub=0.2), steps=10**7, preview=stop)
    (preview,) = previews
    assert preview.options.model == "admixture" and preview.answer.k in preview.fits


def test_chains_are_the_default_only_where_they_take_minutes_or_are_asked_for():
    few, many = (unlabelled(markers="microsatellites", n_samples=600, n_snps=loci) for loci in (20, 300))
    seconds = [chain_seconds(Cohort.of(data), Options(), range(1, 11)) for data in (few, many)]
    assert seconds[0] < 400 and seconds[1] > 1200
    assert [options_for(few).model, options_for(few, kmax=30).model] == ["structure"] * 2
    assert [options_for(many).model, options_for(many, kmax=2).model] == ["admixture"] * 2
    assert [options_for(many, steps=Options.steps).model, options_for(many, burnin=5).model] == ["structure"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("markers", [{}, {"markers": "microsatellites", "n_snps": 20}])
def test_starts_and_folds_in_other_processes_give_the_same_result(markers):
    class Counting(ProcessPoolExecutor):
        tasks = 0

        def submit(self, *given):
            self.tasks += 1
            return super().submit(*given)

    data, options = unlabelled(**markers), Options(model="admixture", kmax=4)
    here = analyse(data, options)
    with Counting(1, multiprocessing.get_context("spawn")) as executor:
        assert_same(analyse(data, options, executor=executor), here)
    assert executor.tasks > 4 * options.cv + 3 * options.restarts


def test_the_answer_is_not_resampled_again_unless_a_call_has_changed(tmp_path, monkeypatch):
    resampled, support_of = [], count.support_of
    monkeypatch.setattr(count, "support_of", lambda *given: resampled.append(1) or support_of(*given))
    calls = simulate(n_samples=60, n_snps=600, f_sub=0.03).calls.copy()
    first = analyse(as_genotypes(calls), kmax=2, cv=0)
    first.save(tmp_path / "first")
    later = analyse(as_genotypes(calls), kmax=4, cv=0, earlier=load(tmp_path / "first"))
    assert first.answer.resamples and len(resampled) == 1
    assert_same(later, analyse(as_genotypes(calls), kmax=4, cv=0))
    calls[0, 0] = (calls[0, 0] + 1) % 3
    analyse(as_genotypes(calls), kmax=2, cv=0, earlier=first)
    assert len(resampled) == 3


@pytest.mark.parametrize("seed", range(2))
def test_the_shorter_search_leaves_the_headlines_ks_alone_and_still_finds_finer_structure(monkeypatch, seed):
    monkeypatch.setattr(search, "LARGE", 1)
    data = unlabelled(scenario="four", n_samples=120, n_snps=3000, f_root=0.1, f_sub=0.04, seed=seed)
    full, short = (IncrementalFit(data, kmax=4, headline_k=headline).up_to(4) for headline in (None, 2))
    assert np.array_equal(full[2].q, short[2].q) and full[2].logliks == short[2].logliks
    assert short[4].loglik == pytest.approx(full[4].loglik, abs=1)
