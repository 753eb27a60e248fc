"""The tree and f₃ in a result: its files, its words, its ladder and its figure."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flaws import gradient, tree
from made_up import assert_legible, texts

from whichk.app.cli import main
from whichk.app.figures.paper import figure, plot_names
from whichk.app.reports import results, terminal, tree_text, tree_words
from whichk.app.reports.methods import methods
from whichk.core import InputError, analyse, load, simulate
from whichk.core.analysis.lineage import ladder_by_trees
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import relabel
from whichk.core.answer.ladder import side
from whichk.core.simulation.scenario import Branch, Group, Scenario
from whichk.core.tree import Split

FOUR = tree(Out=("root", 0.05), abc=("root", 0.05), A=("abc", 0.15), bc=("abc", 0.05), B=("bc", 0.04), C=("bc", 0.04))
MIXED = replace(FOUR, groups=(*FOUR.groups, Group("<M>", {"Out": 0.5, "C": 0.5})))
QUICK = {"cv": 0, "restarts": 1}


@pytest.fixture(scope="module")
def data():
    return simulate(scenario=MIXED, n_samples=100, n_snps=2500, seed=1)


@pytest.fixture(scope="module")
def result(data):
    return analyse(data, outgroup="Out", **QUICK)


def column(result, group, k=4):
    return int(result.fits[k].q[np.array(result.cohort.labels) == group].mean(0).argmax())


def test_each_k_up_to_the_answer_has_a_tree_rooted_by_the_outgroup(result):
    assert list(result.trees) == [3, 4]
    found = result.trees[4]
    assert found.root.children[0].clusters == (column(result, "Out"),)
    assert [set(split.clusters) for split in found.splits] == [{column(result, "B"), column(result, "C")}]
    assert "beyond the answer" in tree_words.why_no_tree(result, 5)


def test_an_outgroup_must_be_a_group_and_have_a_branch_of_its_own(data, result):
    with pytest.raises(InputError, match=r"'Atlantis' is no group.*Out, A, B"):
        analyse(data, outgroup="Atlantis")
    labels = tuple("Both" if label in ("Out", "B") else label for label in data.labels)
    apart = relabel(result, replace(result.cohort, labels=labels))
    apart = replace(apart, figure=replace(apart.figure, outgroup="Both"))
    assert apart.trees[4].outgroup is None
    assert "no branch at K = 4 leads to Both alone" in tree_words.caption(apart, apart.trees[4])


def test_the_folder_holds_the_tree_and_f3_and_opens_as_it_was(result, tmp_path):
    results.save_with_report(result, tmp_path / "r")
    stored = json.loads((tmp_path / "r/summary.json").read_text("utf-8"))["tree"]
    (split,), newick = result.trees[4].splits, result.trees[4].newick
    assert stored["newick"] == newick == (tmp_path / f"r/{result.name}.4.nwk").read_text().strip()
    assert stored["splits"] == [
        {"clusters": list(split.clusters), "length": split.length, "support": 1, "error": split.error}
    ]
    with (tmp_path / "r/tables/f3.csv").open(encoding="utf-8-sig") as file:
        lowest = next(csv.DictReader(file))
    assert (lowest["group"], lowest["source_1"], lowest["source_2"]) == ("<M>", "C", "Out")
    assert float(lowest["z"]) == pytest.approx(result.f3[0].z)
    again = load(tmp_path / "r")
    assert (again.trees, again.f3) == (result.trees, result.f3)
    report = (tmp_path / "r/report.html").read_text("utf-8")
    assert "&lt;M&gt; is a mixture" in report and "<M>" not in report


def test_a_folder_of_an_earlier_release_says_why_it_has_no_tree():
    old = load(Path(__file__).parents[1] / "release-0.3/fit")
    assert old.trees == {} and "stored none" in results.show(old).html


def test_the_words_give_the_numbers_that_were_computed(result):
    said, lowest = " ".join(terminal.lines(result)), result.f3[0]
    assert f"<M> is a mixture of populations related to C and Out (f₃ = −{-lowest.f3:.4f} ± {lowest.error:.4f}" in said
    assert said.count("is a mixture") == 1 and "Rooted by Out" in said and "No tree fits" not in said
    paragraph, references = methods(result)
    assert "with Out as the outgroup" in paragraph and "significantly negative for <M>." in paragraph
    assert any(work.startswith("Saitou") for work in references)


def test_the_command_draws_the_tree_with_a_line_for_each_cluster(result):
    splits = (Split((0, 3), 0.1, 0.57), Split((2, 4), 0.1, 1.0), *(Split((leaf,), 0.1) for leaf in range(5)))
    five = replace(result.trees[4], k=5, branches=splits, root_at=0.05)
    assert tree_text.drawing(five, "ABCDE") == [
        "┌57─┬───── A",
        "│   └───── D",
        "└57─┬───── B",
        "    └100┬─ C",
        "        └─ E",
    ]
    assert f"  ┌───────── {column(result, 'Out') + 1}: Out" in terminal.lines(result)
    b, c = sorted(column(result, group) + 1 for group in "BC")
    assert f"groups clusters {b} + {c} (100 % support) and " in tree_words.findings(result)[0]


def test_an_outgroup_that_is_a_mixture_is_called_a_poor_one(result):
    for outgroup, is_mixed in (("Out", False), ("<M>", True)):
        said = tree_words.on_root(result, replace(result.trees[4], outgroup=outgroup))
        assert ("a poor outgroup" in said) == is_mixed


def test_a_mixed_bar_without_a_negative_f3_is_unconfirmed(result):
    hidden = tuple(replace(test, f3=abs(test.f3)) for test in result.f3)
    (said,) = tree_words.mixtures(replace(result, lineage=replace(result.lineage, f3=hidden)))
    assert "bars of <M>" in said and "unconfirmed, not refuted" in said
    hinted = (replace(result.f3[0], f3=-3.2 * result.f3[0].error),)
    (said,) = tree_words.mixtures(replace(result, lineage=replace(result.lineage, f3=hinted)))
    assert "points to <M>" in said and "(Z = −3.2), but" in said


def test_new_labels_get_their_own_f3_or_none(data, result):
    pooled = replace(data, labels=tuple("X" if row % 2 and g in ("A", "B") else g for row, g in enumerate(data.labels)))
    tested = relabel(result, Cohort.of(pooled), pooled)
    assert any(said.startswith("X pools unmixed individuals") for said in tree_words.mixtures(tested))
    assert "f₃ is negative for X, but pooled" in " ".join(terminal.lines(tested))
    untested = relabel(result, Cohort.of(pooled))
    assert untested.f3 == () and "takes the genotypes" in tree_words.on_f3(untested)
    assert untested.trees == result.trees


def test_a_pool_that_the_bars_do_not_show_is_not_called_a_mixture(data):
    """At K = 2, B and C share a cluster."""
    pooled = replace(data, labels=tuple("X" if row % 2 and g in ("B", "C") else g for row, g in enumerate(data.labels)))
    found = analyse(pooled, kmax=2, **QUICK)
    (test,) = (test for test in found.f3 if test.group == "X")

    def said(test):
        return tree_words.mixtures(replace(found, lineage=replace(found.lineage, f3=(test,))))[0]

    assert said(test).startswith("X has a negative f₃ with B and C") and "not shown to be admixed" in said(test)
    assert f"{abs(test.in_individuals):.4f}" in said(test)
    assert "their bars are not mixed" in said(replace(test, in_individuals=None))
    assert "In X most of that was lost" in methods(found)[0]


def test_without_labels_sets_of_alike_individuals_are_tested(data):
    bare = analyse(replace(data, labels=None), kmax=4, **QUICK)
    (mixture,) = (test for test in bare.f3 if test.confirmed)
    assert {data.labels[row] for row, name in enumerate(bare.lineage.sets) if name == mixture.group} == {"<M>"}
    own = sorted(column(replace(bare, cohort=Cohort.of(data)), group) + 1 for group in ("Out", "C"))
    (said,) = tree_words.mixtures(bare)
    assert said.startswith(f"The set of 20 individuals between clusters {own[0]} and {own[1]} is a mixture")
    assert mixture.expected_z == mixture.z and "themselves" not in said

    other = replace(mixture, sources=("cluster 9", mixture.sources[1]), expected_z=-4.3)
    (said,) = tree_words.mixtures(replace(bare, lineage=replace(bare.lineage, f3=(other,))))
    assert said.endswith(f"clusters {own[0]} and {own[1]} themselves give Z = −4.3.")


def test_groups_that_were_not_tested_and_clusters_that_hold_part_of_a_group_are_named(data, result):
    labels = ("Lone", *("Big" if label in ("A", "B", "C") else label for label in data.labels[1:]))
    merged = replace(data, labels=labels)
    found = relabel(result, Cohort.of(merged), merged)
    assert tree_words.on_f3(found).endswith("too few unrelated members or calls: Lone.")
    assert tree_words.leaf_names(found, 4)[column(result, "A")] == f"{column(result, 'A') + 1}: part of Big"


def test_the_card_gives_the_errors_of_the_lengths(result):
    errors, said = [branch.error for branch in result.trees[4].branches], tree_words.on_lengths(result.trees[4])
    assert [float(each) for each in re.findall(r"0\.\d+", said)] == pytest.approx([min(errors), max(errors)], rel=0.05)
    assert said in results.show(result).html


def test_a_cluster_that_draws_on_two_branches_is_named():
    """A mixture that has drifted since gets a cluster of its own, and a positive f₃."""
    sources = simulate(scenario=FOUR, n_samples=80, n_snps=4000, seed=2)
    rng, p = np.random.default_rng(0), sources.truth.p[[0, 3]].mean(0).clip(1e-3, 1 - 1e-3)
    calls = np.vstack([sources.calls, rng.binomial(2, rng.beta(9 * p, 9 * (1 - p)), (20, 4000))]).astype(np.int8)
    old = type(sources).of(calls, 2, tuple(map(str, range(100))), (*sources.labels, *["Old"] * 20))
    found = analyse(old, kmax=5, **QUICK)
    said = tree_words.misfit(found, found.trees[5])
    assert said.startswith("No tree fits") and ": Old” draws on two branches" in said
    assert not any(test.confirmed for test in found.f3)
    assert "No tree fits" in results.show(found).html
    assert any(line.startswith("No tree fits") and "Old” draws on two" in line for line in terminal.lines(found))
    misfit = found.trees[5].misfit
    anyone = replace(misfit, mixtures=tuple(replace(misfit.mixtures[0], cluster=cluster) for cluster in range(5)))
    said = tree_words.misfit(found, replace(found.trees[5], misfit=anyone))
    assert "do not single out" in said and "draws on" not in said
    nobody = replace(anyone, mixtures=tuple(replace(each, left=misfit.share) for each in anyone.mixtures))
    assert "No single mixed cluster explains" in tree_words.misfit(found, replace(found.trees[5], misfit=nobody))

    a, b = (np.array(old.labels) == old.labels[found.fits[5].q[:, column].argmax()] for column in misfit.pair)
    a, b, p = calls[a] / 2, calls[b] / 2, calls.mean(0) / 2
    f2 = (a.mean(0) - b.mean(0)) ** 2 - a.var(0, ddof=1) / len(a) - b.var(0, ddof=1) / len(b)
    distance, path = map(float, re.search(r"are F = (\S+) apart, but (\S+) on the best tree", said).groups())
    assert distance == pytest.approx(f2.sum() / (p @ (1 - p)), rel=0.02)
    assert path == pytest.approx(found.trees[5].distances[misfit.pair], abs=1e-3) and path != distance


def test_the_ladder_sets_a_new_cluster_against_its_neighbour_on_the_tree(data, result):
    *_, step = steps = result.answer.ladder[:3]
    astray = replace(step, sides=(step.sides[0], steps[0].sides[0]), fst=1.0)
    answer = replace(result.answer, ladder=(*steps[:2], astray))
    read = ladder_by_trees(answer, result.trees, result.fits, result.fst, data).ladder[2]
    assert {side.parts[0].group for side in read.sides} == {"B", "C"}
    assert read.fst == step.fst == result.fst[4][column(result, "B"), column(result, "C")]


@pytest.mark.slow
def test_on_a_sample_shaped_like_hapmap_3_mexicans_never_split_from_africans():
    """MEX is small and draws on a source that nobody was sampled from. Four groups are mainly African."""
    world = tree(
        africa=("root", 0.02), YRI=("africa", 0.02), LWK=("africa", 0.02), nile=("africa", 0.05), out=("root", 0.1),
        west=("out", 0.03), CEU=("west", 0.02), GIH=("west", 0.05), east=("out", 0.05), CHB=("east", 0.04),
        america=("east", 0.12),
    )  # fmt: skip
    groups = (
        *(Group(name, {name: 1}, size) for name, size in {"YRI": 2, "LWK": 2, "CEU": 4, "GIH": 2, "CHB": 5}.items()),
        Group("MKK", {"nile": 0.8, "CEU": 0.2}, 3),
        Group("ASW", {"YRI": 0.8, "CEU": 0.2}),
        Group("MEX", {"america": 0.45, "CEU": 0.5, "YRI": 0.05}),
    )
    data = simulate(scenario=replace(world, groups=groups), n_samples=240, n_snps=4000, seed=1)
    found, african = analyse(data, kmax=7, **QUICK), {"YRI", "LWK", "MKK", "ASW"}

    def named(step):
        return [{part.group for part in side.parts} for side in step.sides]

    first, *later = ladder = found.answer.ladder
    assert african in named(first)
    assert all(one | other <= african or not (one | other) & african for one, other in map(named, later))
    (mexican,) = (step for step in later if {"MEX"} in named(step))
    assert named(mexican) == [{"MEX"}, {"CEU"}]

    yoruban = side(found.fits[mexican.k].q, column(found, "YRI", mexican.k), data.samples, data.labels)
    astray = [replace(step, sides=(step.sides[0], yoruban)) if step is mexican else step for step in ladder]
    read = ladder_by_trees(replace(found.answer, ladder=tuple(astray)), found.trees, found.fits, found.fst, data)
    assert read.ladder == ladder


def test_one_sentence_says_why_there_is_no_tree():
    two = Scenario(
        (Branch("r", None, 0), Branch("a", "r", 0.1), Branch("b", "r", 0.1)),
        (Group("a", {"a": 1}), Group("b", {"b": 1})),
    )
    for sample, why in ((simulate(scenario=two, n_samples=40, n_snps=500), "three clusters"), (gradient(), "gradient")):
        found = analyse(sample, kmax=3, **QUICK)
        (said,) = (line for line in terminal.lines(found) if "no tree" in line)
        assert why in said and not found.trees and said in results.show(found).html
        with pytest.raises(InputError, match=why):
            figure(found, "tree")


def test_the_printed_tree_follows_names_colours_and_the_outgroup(result):
    assert {"tree", "tree-K3", "tree-K4"} <= set(plot_names(result))
    for name in ("tree", "tree-K4"):
        paper = figure(result, name, cluster_names={"A": "Coast"}, colours={"A": "#123456"}, outgroup="a")
        assert_legible(paper)
        assert "Coast" in texts(paper) and "rooted by A" in " ".join(" ".join(texts(paper)).split())
        assert b"#123456" in paper.file("svg") and ("K = 2" in texts(paper)) == (name == "tree")


def test_the_commands_root_and_draw_the_tree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "--out", "s", "--f-sub", "0.1", "--n-samples", "45", "--n-snps", "600"]) == 0
    assert main(["fit", "s.bed", "--labels", "s.labels.txt", "--outgroup", "Pop 2", "--cv", "0", "--out", "r"]) == 0
    assert "Rooted by Pop 2" in capsys.readouterr().out
    assert main(["plot", "r", "--plot", "tree", "--cluster-names", "Pop 1: Inland", "--out", "t.svg"]) == 0
    assert "Inland" in Path("t.svg").read_text("utf-8")
