"""The drift fit of genotypes, begun from the clusters' tree."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from whichk.app.cli import main
from whichk.app.reports import drift, terminal
from whichk.app.reports.stored_plots import drift_plots, stored_plots
from whichk.core import simulate
from whichk.core.analysis import analyse, load, save
from whichk.core.analysis.drifting import drift_alone
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import relabel
from whichk.core.data.genotypes import as_genotypes
from whichk.core.drift import describe_fit, fit_drift, implied_tree
from whichk.core.drift.cluster_start import ClusterStart
from whichk.core.drift.kept_part import fit_kept_part
from whichk.core.errors import InputError
from whichk.core.gaussian import simulate_gaussian
from whichk.core.runs import UNLABELLED

NESTED = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 0, 1]], bool)


@cache
def admixed():
    data = simulate(scenario="admixed", f_root=0.08, f_sub=0.05, mix=0.3, n_samples=100, n_snps=2000, seed=3)
    return data, drift_alone(data)


def recipe(sentences, group):
    """The percentages by source, from the sentence that calls `group` a mixture."""
    pattern = re.compile(rf"{group} is an? (\d+):(\d+) mixture of (.+) and (.+)\.")
    (match,) = filter(None, map(pattern.fullmatch, sentences))
    return {match[3]: int(match[1]), match[4]: int(match[2])}


def test_a_mixture_and_the_tree_are_read_as_they_were_simulated():
    data, fit = admixed()
    sentences = describe_fit(fit, data.labels)
    assert recipe(sentences, "Admixed") == pytest.approx({"Pop 1": 30, "Pop 2": 70}, abs=4)
    assert re.search(r"\(Pop 1, \(Pop [23], Pop [23]\)\)", sentences[1])
    assert sum("mixture of" in sentence for sentence in sentences) == 1


def test_a_leafs_variance_is_its_simulated_drift():
    data, fit = admixed()
    tree, p = implied_tree(fit, data.labels), data.frequency
    (leaf,) = next(group.mix for group in tree.groups if group.name == "Pop 3")
    drift = next(branch.drift for branch in tree.branches if branch.name == leaf)
    assert drift == pytest.approx(4 * 0.05 * (p * (1 - p)).mean(), rel=0.2)


def test_held_loadings_add_up_along_the_tree_and_are_said_to_be_held():
    data, fit = admixed()
    assert fit.held
    assert (fit.loadings[:, 0] == 1).all()
    assert fit.loadings == pytest.approx(fit.cluster_ancestry @ fit.clades.T, abs=1e-6)
    assert "held on the clusters' tree" in describe_fit(fit, data.labels)[1]
    free = fit_drift(data, start=fit.loadings)
    moved = (free.loadings - fit.loadings)[np.array(data.labels) == "Admixed"].mean(0)
    assert abs(moved).max() > 0.06


def test_a_free_fit_that_keeps_the_tree_corrects_its_start_and_is_not_said_to_be_held():
    data = simulate_gaussian("pair")
    shares = data.loadings[:, 1:].copy()
    shares[shares[:, 0] == 0.5] = 0.6, 0.4
    fit = fit_drift(data, start=ClusterStart(shares, np.array([[1, 1], [1, 0], [0, 1]], bool)))
    assert not fit.held
    assert fit.loadings[data.loadings == 0.5] == pytest.approx(0.5, abs=0.03)
    assert not any("held" in sentence for sentence in describe_fit(fit, data.labels))


def test_a_mixture_without_a_negative_f3_is_not_called_one():
    data, fit = admixed()
    sentences = describe_fit(replace(fit, admixed=np.zeros(data.n_samples, bool)), data.labels)
    assert not any(sentence.startswith("Admixed is") for sentence in sentences)
    assert any(re.fullmatch(r"Admixed loads like .*, which f₃ does not confirm\.", each) for each in sentences)


def test_a_label_that_pools_two_populations_is_not_called_a_mixture():
    data, _ = admixed()
    labels = tuple("Both" if label in ("Pop 1", "Pop 3") else label for label in data.labels)
    sentences = describe_fit(drift_alone(replace(data, labels=labels)), labels)
    assert "Both pools individuals of different clusters." in sentences
    assert not any(sentence.startswith("Both is") for sentence in sentences)


def test_without_labels_the_mixed_individuals_are_a_group():
    data, _ = admixed()
    sentences = describe_fit(drift_alone(replace(data, labels=None)))
    assert recipe(sentences, "Group 4") == pytest.approx({"Group 1": 30, "Group 2": 70}, abs=4)


def test_the_order_of_rows_and_loci_changes_nothing():
    (data, fit), rng = admixed(), np.random.default_rng(0)
    rows = rng.permutation(data.n_samples)
    other = drift_alone(data.take(samples=rows, loci=rng.permutation(data.n_snps)))
    match = abs(other.loadings[:, None] - fit.loadings[rows][:, :, None]).max(0).argmin(1)
    assert other.loadings[:, match] == pytest.approx(fit.loadings[rows], abs=0.02)
    assert other.prior_variances[match] == pytest.approx(fit.prior_variances, rel=0.02)


def test_what_is_set_aside_changes_no_estimate_and_is_placed_afterwards():
    data, _ = admixed()
    rows, loci = np.arange(data.n_samples) % 10 > 0, np.arange(data.n_snps) >= 200
    fit = fit_kept_part(data, rows, loci, ClusterStart(data.truth.q, NESTED))
    part = fit_drift(data.take(samples=rows, loci=loci), start=ClusterStart(data.truth.q[rows], NESTED))
    assert fit.elbo == part.elbo
    assert np.array_equal(fit.covariance, part.covariance)
    assert np.array_equal(fit.factors[loci], part.factors)
    assert fit.loadings[~rows] == pytest.approx(data.truth.q[~rows] @ NESTED.T)
    frequencies = fit.factors[~loci] @ NESTED / 2
    assert abs(frequencies - data.truth.p[:, ~loci].T).mean() < 0.06
    assert "10 individuals and 200 linked loci" in describe_fit(fit, data.labels)[-1]


@pytest.mark.parametrize("start", ["tree", "greedy"])
def test_copies_of_an_individual_get_no_branch_and_load_as_it_does(start):
    calls = np.random.default_rng(1).binomial(2, admixed()[0].truth.p[:2].repeat(30, 0)).astype(np.int8)
    fit = drift_alone(as_genotypes(np.vstack([calls, calls[[0] * 8]])), start=start)
    assert fit.set_aside == (8, 0)
    assert fit.loadings.shape[1] <= 3
    assert fit.loadings[60:] == pytest.approx(np.tile(fit.loadings[0], (8, 1)), abs=0.15)


@pytest.mark.parametrize("scenario", ["one", "gradient"])
def test_data_without_clusters_get_no_tree_of_clusters(scenario):
    fit = drift_alone(simulate(scenario=scenario, n_samples=90, n_snps=1500, seed=1))
    assert (fit.start, fit.clades, fit.held) == ("tree", None, False)


def test_a_penalty_frees_the_loadings():
    data, held = admixed()
    fit = drift_alone(data, penalty=(1, 0))
    assert (fit.clades, fit.held) == (None, False)
    assert abs(fit.loadings - held.loadings).max() > 0.1


def test_a_bad_option_is_refused_by_name():
    with pytest.raises(InputError, match="max_leaves"):
        drift_alone(admixed()[0], max_leaves=0)


def test_the_command_calls_asw_a_mixture_near_admixtures_own_shares(outside, tmp_path):
    folder, out = outside / "hapmap3", tmp_path / "out"
    main(["drift", str(folder / "hapmap3.bed"), "--labels", str(folder / "popmap.txt"), "--out", str(out)])
    labels = np.loadtxt(out / "loadings.csv", str, delimiter=",", skiprows=1, usecols=1, encoding="utf-8-sig")
    african = 100 * np.loadtxt(folder / "hapmap3.3.Q")[labels == "ASW"].mean(0).max()
    said = recipe(json.loads((out / "summary.json").read_bytes())["description"], "ASW")
    assert said == pytest.approx({"YRI": african, "CEU": 100 - african}, abs=4)
    assert any(label.lines[0].startswith("cluster") for label in stored_plots(out, "")["tree"].labels)


def test_an_analysis_says_the_same_as_the_drift_fit_alone_and_keeps_it(tmp_path):
    data, alone = admixed()
    save(analyse(data, kmax=4, cv=0), tmp_path / "out")
    result = load(tmp_path / "out")
    fit = result.drift
    assert f"In the drift fit, {describe_fit(fit, data.labels)[0]}" in terminal.lines(result)
    assert describe_fit(fit, data.labels)[:3] == describe_fit(alone, data.labels)[:3]
    assert fit.loadings == pytest.approx(alone.loadings, abs=0.01)


def test_the_root_is_the_outgroups_and_new_labels_get_their_own_f3():
    data, _ = admixed()
    result = analyse(data, kmax=3, cv=0, outgroup="Pop 3")
    (leaf,) = next(group.mix for group in implied_tree(result.drift, data.labels).groups if group.name == "Pop 3")
    assert next(each.parent for each in implied_tree(result.drift, data.labels).branches if each.name == leaf) == "root"
    assert result.drift.admixed.tolist() == [label == "Admixed" for label in data.labels]
    unmixed = replace(data, labels=tuple(UNLABELLED if label == "Admixed" else label for label in data.labels))
    assert relabel(result, Cohort.of(unmixed), unmixed).drift.admixed is None


def test_a_stored_fit_draws_the_same_tree(tmp_path):
    data, fit = admixed()
    drift.write(fit, data.samples, data.labels, [], tmp_path, "sample", {"start": "tree"})
    trees = stored_plots(tmp_path, "")["tree"], drift_plots(fit, data.samples, data.labels)["tree"]
    stored, fresh = ([label.lines for label in tree.labels] for tree in trees)
    assert stored == fresh
