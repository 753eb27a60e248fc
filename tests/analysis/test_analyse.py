from dataclasses import replace

import numpy as np
import pytest
from flaws import sample, with_calls, with_inversion, with_siblings

from whichk.core import InputError, Options, analyse, choose_k, fit_admixture, read_genotypes, simulate
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import options_for, refuse_early, relabel
from whichk.core.data.source import Source
from whichk.core.io import write_genepop

QUICK_CHAINS = {"replicates": 4, "burnin": 2000, "steps": 1000, "kmax": 4}


def verdicts(result):
    return [step.verdict for step in result.answer.ladder]


def groups(side):
    return {part.group for part in side.parts}


def test_on_clean_data_it_is_the_plain_fit_with_every_criterion():
    data = simulate()
    result, plain = analyse(data), fit_admixture(data, cv=5)
    assert result.selection == choose_k(plain) and result.answer.set_aside is None
    assert all(np.array_equal(result.fits[k].q, plain[k].q) for k in range(1, 6))
    assert (result.answer.k, result.answer.shape, result.selection.delta_k.pick) == (3, "clusters", 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_ladder_says_who_is_parted_and_what_that_is_worth(seed):
    two, three, *_ = (result := analyse(sample(f_root=0.15, f_sub=0.05, seed=seed), cv=0)).answer.ladder
    assert verdicts(result) == ["repeats", "repeats", "noise", "noise"]
    assert list(map(groups, two.sides)) == [{"Pop 1"}, {"Pop 2", "Pop 3"}]
    assert sorted(map(sorted, map(groups, three.sides))) == [["Pop 2"], ["Pop 3"]]
    assert three.fst == pytest.approx(0.05, rel=0.15)
    # Of three equal groups, the sisters' contrast holds F_sub / 2 and the outgroup's (F_out + F_root + F_sub / 2) / 3.
    inner, outer = 0.05 * 0.85 / 2, (0.1925 + 0.15 + 0.05 * 0.85 / 2) / 3
    assert (two.share, three.share) == pytest.approx(np.array([outer, inner]) / (outer + inner), abs=0.04)


def test_kmax_is_the_answer_plus_two_and_at_least_five_unless_it_is_given():
    assert analyse(simulate(scenario="four"), cv=0).options.kmax == 6
    assert analyse(simulate(scenario="one"), cv=0).options.kmax == 5
    assert analyse(simulate(n_samples=4, n_snps=200)).options.kmax == 4
    low = analyse(simulate(scenario="four"), kmax=2, cv=0)
    assert (max(low.fits), low.answer.k) == (2, 4)


@pytest.mark.slow
@pytest.mark.parametrize(("flaw", "cause"), [(with_siblings, "family"), (with_inversion, "linked region")])
def test_a_flaw_that_would_take_a_cluster_is_set_aside_and_nobody_leaves(flaw, cause):
    data = flaw(sample(f_sub=0.015, n_snps=4000))
    plain, result = analyse(data, as_is=True, cv=0), analyse(data, cv=0)
    assert plain.answer.k == result.answer.k == 3
    assert plain.answer.taken.verdict == result.answer.set_aside.cause == cause and plain.answer.set_aside is None
    np.testing.assert_array_equal(plain.fits[3].q, fit_admixture(data)[3].q)
    fit = result.fits[3]
    assert verdicts(result)[:2] == ["repeats", "repeats"] and (fit.q.shape, fit.p.shape) == ((150, 3), (3, 4000))
    main = fit.q.argmax(1).reshape(3, 50)
    assert (main == main[:, -1:]).all() and len(set(main[:, -1])) == 3
    np.testing.assert_allclose((fit.q @ fit.p).mean(0), data.frequency, atol=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_clones_that_take_the_deepest_split_are_a_family_though_their_population_leans_toward_them(seed):
    data = sample(n_samples=120, seed=seed)
    clones = with_calls(data, data.calls[np.r_[[0] * 18, 18:120]])
    assert verdicts(analyse(clones, as_is=True, cv=0))[:3] == ["family", "repeats", "repeats"]
    result = analyse(clones, cv=0)
    assert (result.answer.set_aside.k, verdicts(result)[:2]) == (2, ["repeats", "repeats"])
    main = result.fits[3].q.argmax(1).reshape(3, 40)
    assert (main == main[:, -1:]).all() and len(set(main[:, -1])) == 3


def test_a_population_is_no_family_for_being_full_of_relatives():
    data = sample(n_samples=120, f_root=0.2)
    twice = with_calls(data, data.calls[np.r_[np.arange(40) // 2, 40:120]])
    result = analyse(twice, cv=0)
    assert (result.answer.set_aside, verdicts(result)[:2]) == (None, ["repeats", "repeats"])


def test_a_kmax_above_the_number_of_unrelated_individuals_is_fitted_as_it_is():
    data = with_siblings(sample(n_samples=24, sizes=(2, 1, 1), n_snps=3000), 8)
    assert analyse(data, cv=0).answer.set_aside
    result = analyse(data, kmax=19, restarts=1, cv=0)
    assert (result.answer.set_aside, max(result.fits)) == (None, 19)


def test_a_flaw_above_the_answer_is_named_and_changes_no_fit():
    result = analyse(with_siblings(sample(scenario="one", n_snps=4000)), cv=0)
    assert (result.answer.k, result.answer.set_aside, verdicts(result)[0]) == (1, None, "family")
    assert set(result.answer.ladder[0].sides[0].members) == set(result.cohort.samples[:10])


def test_other_labels_need_no_fit():
    data = sample(n_samples=60, n_snps=900, f_sub=0.1)
    other = replace(data, labels=("east",) * 20 + ("west",) * 40)
    assert relabel(analyse(data), Cohort.of(other)).answer == analyse(other).answer


@pytest.mark.slow
def test_structures_model_is_the_default_for_microsatellites_and_gives_evannos_pick():
    seen = []
    data = simulate(markers="microsatellites", n_samples=90, n_snps=15, f_root=0.01, f_sub=0.15)
    result = analyse(data, watch=seen.append, **QUICK_CHAINS)
    assert (result.options.model, result.selection.delta_k_name) == ("structure", "evanno")
    assert result.answer.k == result.selection.delta_k.pick == 3 and verdicts(result)[:2] == ["repeats"] * 2
    lnp = [chain.lnp for chain in result.sampling.chains if chain.k == 3]
    assert result.selection.loglik[3] == pytest.approx(np.mean(lnp)) and len(lnp) == 4
    assert seen and seen[-1].ks == [1, 2, 3, 4]
    assert analyse(data, model="admixture").selection.delta_k_name == "delta"


def test_structures_parameter_files_set_the_model_and_options_win_over_them():
    params = {"BURNIN": "70", "NUMREPS": "90", "FREQSCORR": "0", "ALPHAMAX": "5", "MAXPOPS": "2"}
    data = replace(simulate(markers="microsatellites", n_samples=30, n_snps=8), source=Source(params=params))
    result = analyse(data, steps=50, replicates=2)
    model = result.sampling.model
    assert (model.burnin, model.steps, model.correlated, model.alpha_max, max(result.fits)) == (70, 50, False, 5, 5)
    linkage = replace(data, source=Source(params={"LINKAGE": "1"}))
    with pytest.raises(InputError, match="LINKAGE"):
        analyse(linkage)
    assert options_for(linkage, model="admixture") == Options(model="admixture")


@pytest.mark.parametrize("bad", [{"kmax": 31}, {"cv": 1}, {"model": "x"}, {"min_maf": 0.6}, {"prune": float("nan")}])
def test_a_bad_option_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Options(**bad)


def test_a_fit_that_cannot_be_made_is_refused_by_its_shape_unless_filters_may_shrink_it(monkeypatch):
    monkeypatch.setattr("whichk.core.admixture.size.available_memory", lambda: 4_000_000_000)
    with pytest.raises(InputError, match="GB of memory"):
        refuse_early(Options())(30_000, 600_000)
    assert refuse_early(Options(thin=100))(30_000, 600_000) is None
    assert refuse_early(Options(min_maf=0.4)) is None


@pytest.mark.slow
def test_hapmap3_and_anolis(outside, hapmap3):
    assert analyse(hapmap3.data, cv=0).answer.k == 3
    folder = outside / "genotypes/anolis"
    data = read_genotypes(next(folder.glob("*.vcf.gz")), labels=folder / "punctatus_n46_meta.csv")
    assert analyse(data, cv=0).answer.main_k == 3


def test_a_readers_running_count_of_individuals_is_not_held_against_kmax(tmp_path):
    write_genepop(simulate(markers="microsatellites", n_samples=12, n_snps=5), tmp_path / "few.gen")
    assert read_genotypes(tmp_path / "few.gen", check=refuse_early(Options(kmax=4))).n_samples == 12
    with pytest.raises(InputError, match="only 12 individuals"):
        analyse(read_genotypes(tmp_path / "few.gen"), kmax=13)


def test_the_chains_estimates_do_not_check_the_sample_again(monkeypatch):
    stages, seen = [], []
    monkeypatch.setattr("whichk.core.checks.survey.progress", stages.append)
    data = simulate(markers="microsatellites", n_samples=60, n_snps=15, f_root=0.01, f_sub=0.15)
    result = analyse(data, watch=seen.append, replicates=2, burnin=100, steps=100, kmax=3)
    assert stages.count("Checking the sample") == 1
    assert seen and all(each.selection.choices["held_out"] == result.selection.choices["held_out"] for each in seen)


def test_even_small_data_give_each_k_as_it_ends():
    reached = []
    data = replace(simulate(n_samples=60, n_snps=300), truth=None)
    analyse(data, kmax=5, cv=0, follow=lambda so_far: reached.append(len(so_far.fits)))
    assert list(dict.fromkeys(reached)) == [0, 2, 3, 4, 5]
