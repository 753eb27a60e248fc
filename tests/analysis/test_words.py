"""Each sentence on data where it is true. On all the other data, it must not appear."""

import html
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flaws import gradient, sample, tree, with_calls, with_inversion, with_siblings

from whichk.app.reports import answer_words, diagnosis_words, ladder_words, terminal
from whichk.app.reports.markup import percent
from whichk.app.reports.methods import methods
from whichk.app.reports.results import describe, show
from whichk.core import analyse, compare, simulate
from whichk.core.analysis.summary import summarise
from whichk.core.answer.answer import find_answer
from whichk.core.choose.held_out import count_axes
from whichk.core.runs import Run, Runs

TWO = tree(east=("root", 0.1), west=("root", 0.1))
LATE = tree(
    A=("root", 0.3), B=("root", 0.3), rest=("root", 0.05), **dict.fromkeys("CDEF", ("rest", 0.02))
)  # fmt: skip


def sparse(data):
    calls = data.calls.copy()
    calls[7, 200:] = -1
    calls[20] = calls[21]
    return with_calls(data, calls)


def copied(data, rows, source):
    calls = data.calls.copy()
    calls[rows] = calls[source]
    return with_calls(data, calls)


def pedigree():
    """Six siblings and a grandchild, and five pairs of duplicates."""
    data = with_siblings(sample(scenario=TWO, n_snps=4000), 6)
    calls = data.calls.copy()
    calls[6] = with_siblings(data.take(samples=np.array([0, 6])), 1, seed=1).calls[0]
    return copied(with_calls(data, calls), np.arange(21, 31, 2), np.arange(20, 30, 2))


def stranger():
    data = sample(scenario="one", n_samples=60)
    calls = data.calls.copy()
    calls[9] = np.random.default_rng(0).binomial(2, np.random.default_rng(1).beta(0.5, 0.5, data.n_snps))
    return with_calls(data, calls, samples=(*data.samples[:9], "stranger", *data.samples[10:]))


def two_libraries():
    """Every second individual lacks the same SNPs, and loses heterozygotes at the others."""
    rng, data = np.random.default_rng(0), sample(scenario=TWO)
    calls = data.calls.copy()
    poor = calls[::2]
    poor[(poor == 1) & (rng.random(poor.shape) < 0.5)] = 0
    poor[:, rng.random(data.n_snps) < 0.3] = -1
    return with_calls(data, calls)


def five_inversions():
    data = sample(scenario="one", n_snps=4000)
    for i in range(5):
        data = with_inversion(data, 600 * i + 20, 100, seed=i)
    return data


def fit(data, **options):
    return analyse(data, **{"cv": 0} | options)


CASES = {
    "nested": lambda: fit(sample(f_root=0.2)),
    "star": lambda: fit(sample(f_root=0.005)),
    "one": lambda: fit(simulate(scenario="one")),
    "two": lambda: fit(sample(scenario=TWO)),
    "late": lambda: fit(sample(scenario=LATE, n_samples=180, n_snps=3000)),
    "late, cut short": lambda: fit(sample(scenario=LATE, n_samples=180, n_snps=3000), kmax=3),
    "kmax at the answer": lambda: fit(sample(scenario="four"), kmax=4),
    "small outgroup": lambda: fit(sample(f_root=0.03, sizes=(1, 12, 12), n_snps=3000)),
    "thin sister": lambda: fit(sample(f_root=0.01, sizes=(5, 5, 1))),
    "siblings in two": lambda: fit(with_siblings(sample(scenario=TWO, n_snps=4000), 6)),
    "siblings": lambda: fit(with_siblings(sample(f_sub=0.015, n_snps=4000))),
    "siblings as is": lambda: fit(with_siblings(sample(f_sub=0.015, n_snps=4000)), as_is=True),
    "inversion": lambda: fit(with_inversion(sample(f_sub=0.015, n_snps=4000))),
    "gradient": lambda: fit(gradient()),
    "sparse": lambda: fit(sparse(sample(f_root=0.2))),
    "haploid": lambda: fit(sample(f_root=0.2, ploidy=1)),
    "star, cut short": lambda: fit(sample(f_root=0.005), kmax=3),
    "pedigree": lambda: fit(pedigree()),
    "stranger": lambda: fit(stranger()),
    "libraries": lambda: fit(two_libraries()),
    "inversions": lambda: fit(five_inversions()),
    "haploid twins": lambda: fit(copied(sample(scenario=TWO, ploidy=1), 1, 0)),
    "too few": lambda: fit(sample(n_samples=5, n_snps=300), kmax=2),
}
NESTED = {"nested", "sparse", "haploid", "siblings", "inversion"}
THREE = NESTED | {"star", "star, cut short", "small outgroup", "thin sister", "siblings as is"}
SIBLINGS = {"siblings", "siblings as is", "siblings in two"}
ONE = {"one", "stranger", "inversions"}
SAID_ONLY_OF = {
    "The data support K = 3.": THREE,
    "The data support K = 1: no structure repeats": ONE,
    "The data support K = 6.": {"late", "late, cut short"},
    "form a gradient": {"gradient"},
    "The clusters are not populations": {"gradient"},
    "too few to show which K": {"too few"},
    "it can never pick 1": {"one"},
    "ΔK picks K = 3 too": {"star"},
    "ΔK picks K = 2 too": {"two", "siblings in two", "pedigree", "libraries", "haploid twins"},
    "which is only the deepest split": THREE - {"star"} | {"late, cut short", "kmax at the answer"},
    "which cuts the gradient into parts": {"gradient"},
    "whose new cluster holds only outliers": {"stranger"},
    "whose new cluster follows a linked region": {"inversions"},
    "Far from the rest": {"stranger"},
    "too few to count as a population: stranger.": {"stranger"},
    "A further population of average size would show from an F_ST of about 0.": set(CASES)
    - ONE
    - {"gradient", "too few"},
    "Two equal populations would show from an F_ST of about 0.": ONE,
    "so Theorem 1 does not explain": {"thin sister"},
    "Since K = 3 goes to a family, some of the structure shows only at K = 4.": {"siblings as is"},
    "ΔK picks K = 3, which leaves out finer splits": {"late"},
    "ΔK gives no pick": {"too few"},
    "K = 3 merges C, D, E and F; K = 4 separates some of them.": {"late"},
    "the pattern in which ΔK merges two real populations": NESTED,
    "outside the region where ΔK must fail": {"star"},
    "Raise Kmax to see K = 6": {"late, cut short"},
    "With Kmax = 3, ΔK can only pick 2": {"late, cut short", "star, cut short"},
    "ΔK cannot pick K = 4, which is Kmax": {"kmax at the answer"},
    "A family is strong enough to take a cluster by K = 3. So the frequencies were fitted without": {"siblings"},
    "Linkage is strong enough to take a cluster by K = 3. So the frequencies were fitted without": {"inversion"},
    "The data were fitted as they are, and the cluster that K = 3 adds is a family": {"siblings as is"},
    "First-degree relatives, by KING-robust kinship: ": SIBLINGS,
    "Duplicates, by KING-robust kinship: Pop1_21, Pop1_22.": {"sparse"},
    "Few calls, and so uncertain ancestry: Pop1_8 (90 % missing).": {"sparse"},
    "lies at 6:": {"inversion"},
    "A family of 7, with first-degree relatives among them, by KING-robust kinship: east_1,": {"pedigree"},
    "2 more sets of duplicates, by KING-robust kinship: east_27, east_28; east_29, east_30.": {"pedigree"},
    "the three genotypes of an inversion": {"inversion", "inversions"},
    "Weaker linked regions: ": {"inversions"},
    "and is little else, so it is not counted": {"libraries"},
    "Found no relatives": set(CASES) - SIBLINGS - {"sparse", "pedigree", "haploid", "haploid twins", "too few"},
    "no large linked regions": set(CASES) - {"inversion", "inversions", "too few"},
    "no axes that follow missing calls": set(CASES) - {"libraries", "too few"},
    "Not checked for relatives: without heterozygotes": {"haploid"},
    "Not checked for other relatives": {"haploid twins"},
    "Not checked for relatives, large linked regions and axes that follow missing calls: there are": {"too few"},
    "linkage was judged from the order": set(),
    "Do not cite it as Evanno's": set(CASES) - {"too few"},
}


@cache
def result(case):
    return CASES[case]()


@cache
def said(case):
    return " ".join(describe(result(case)))


def test_the_resolution_is_given_unless_an_older_release_stored_that_of_the_samples_halves():
    two = result("two")
    fst = said("two").split("would show from an F_ST of about ")[1].split()[0]
    assert float(fst) == pytest.approx(two.answer.resolution, rel=0.05)
    assert "would show from" not in " ".join(describe(replace(two, answer=replace(two.answer, axes=()))))


@pytest.mark.parametrize("sentence", SAID_ONLY_OF)
def test_a_sentence_is_said_where_it_is_true_and_nowhere_else(sentence):
    assert {case for case in CASES if sentence in said(case)} == SAID_ONLY_OF[sentence]


@pytest.mark.parametrize(
    "case", ["one", "two", "late", "siblings in two", "siblings as is", "small outgroup", "star, cut short"]
)
def test_theorem_1_needs_three_real_populations_of_which_k_2_merges_the_closest(case):
    assert "Theorem" not in said(case)


def test_who_is_set_aside_is_known_before_any_fit_and_every_fitted_k_is_shown():
    told = []
    final = analyse(with_siblings(sample(f_sub=0.015, n_snps=4000)), cv=0, kmax=8, follow=told.append)
    assert not told[0].fits and told[0].answer.set_aside == final.answer.set_aside is not None
    assert {max(each.fits) for each in told[1:]} == set(range(2, 9))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_headline_ladder_methods_and_summary_give_the_doubt_that_was_measured(seed):
    found = fit(sample(f_sub=(0.004, 0.005, 0.05)[seed % 3], seed=seed), kmax=4)
    answer, headline = found.answer, " ".join(answer_words.headline(found))
    low, high = answer.range
    assert low <= answer.k <= high and sum(answer.support.values()) == pytest.approx(1)
    assert summarise(found)["answer"]["range"] == (low, high)
    assert ("The data leave K = " in headline) == (low < high)
    assert ("No axis is near" in headline) == (not answer.resamples)
    shown = sum(step.verdict == "repeats" for step in answer.ladder[: answer.k - 1])
    assert ("The bars at K" in headline) == (shown < answer.k - 1)
    if len(answer.support) > 1:
        likeliest = max(answer.support, key=answer.support.get)
        assert f"{likeliest} in {percent(answer.support[likeliest])} of resamples" in headline
        cells = re.findall(r'data-k="(\d+)".*\s*<td>.*class="small support"[^>]*>([^<]*)<', show(found).html)
        expected = {str(k): f"(in {percent(share)} of resamples)" for k, share in answer.support.items()}
        assert {k: html.unescape(text) for k, text in cells} == expected
        assert f"K ranged from {min(answer.support)} to {max(answer.support)}" in methods(found).paragraph


@pytest.mark.slow
@pytest.mark.parametrize(("n", "loci"), [(150, 2000), (30, 500), (40, 10_000), (300, 150)])
def test_two_populations_show_above_the_f_st_that_is_quoted_and_not_below(n, loci):
    size = {"n_samples": n, "n_snps": loci}
    least = float(re.search(r"about (\S+)\. ", describe(fit(sample(scenario="one", **size), kmax=2))[1])[1])
    for f, k in ((2 * least, 2), (least / 2, 1)):
        pair = tree(east=("root", f), west=("root", f))
        assert [count_axes(sample(scenario=pair, seed=seed, **size)).k for seed in range(3)] == [k] * 3


def test_what_was_set_aside_is_said_first():
    assert describe(result("siblings"))[0].startswith("A family is strong")
    assert show(result("siblings")).html.lstrip().startswith('<p class="caveat">A family is strong')


def test_the_ladder_names_groups_families_regions_and_noise():
    def rungs(case):
        return [(rung.parts, rung.verdict) for rung in ladder_words.ladder(result(case))]

    assert rungs("nested")[0] == ("Pop 1 | Pop 2, Pop 3", "repeats")
    assert rungs("nested")[2] == ("nobody in particular", "noise")
    assert rungs("siblings in two")[1] == ("6 of east: east_1, east_2, east_3, east_4 and 2 more", "a family")
    assert re.fullmatch(r"cluster \d \(\d+\) \| cluster \d \(\d+\)", rungs("gradient")[0][0])
    as_is = fit(with_inversion(sample(scenario="one", n_snps=4000)))
    assert any(re.match(r" 2 +a linked region +by genotype at 6:\S+", line) for line in terminal.lines(as_is))


def test_the_command_ends_with_one_line_on_delta_k_and_leaves_the_theory_to_the_report():
    printed = terminal.lines(result("nested"))
    assert printed[-3:] == [
        "",
        "No axis is near its threshold, so no other K is open.",
        "ΔK picks K = 2, which is only the deepest split.",
    ]
    for theory in ("Theorem 1", "D32", "|2·L(K)"):
        assert theory in show(result("nested")).html and theory not in " ".join(printed)


def test_the_command_prints_what_needs_attention():
    assert "Raise Kmax to see K = 3." in " ".join(terminal.lines(fit(sample(), kmax=2)))


def test_each_criterion_is_told_how_it_differs():
    assert diagnosis_words.difference(result("nested"), "delta") == "It misses 1 step of the structure that repeats."
    assert diagnosis_words.difference(result("nested"), "held_out") == "It agrees with the answer."
    assert diagnosis_words.difference(result("siblings in two"), "eigen_gap") == "It counts a family as structure."
    assert diagnosis_words.difference(result("late, cut short"), "aic") == "It was given no larger K."
    assert "It ties with K = " in diagnosis_words.difference(
        fit(sample(n_samples=45, n_snps=400, f_sub=0.12), cv=5), "cv"
    )


def test_users_text_stays_text():
    data = sample(f_root=0.2, n_samples=60, n_snps=900)
    odd = replace(data, labels=tuple(f"<b>{label}</b>" for label in data.labels), notes=("<i>x</i>",))
    html = show(fit(odd)).html
    assert "<b>" not in html and "<i>x" not in html and ">&lt;b&gt;Pop 1&lt;/b&gt;</span>" in html


def runs(program, logliks):
    found = [Run(f"r{k}.{i}", program, k, loglik=x) for k, values in logliks.items() for i, x in enumerate(values)]
    return " ".join(describe(compare(Runs(tuple(found), (), None, None, None, ()))))


def test_delta_k_has_one_meaning_for_each_kind_of_run():
    logliks = {1: [-900, -901], 2: [-500, -700], 3: [-420, -421], 4: [-400, -410]}
    assert runs("STRUCTURE", logliks).startswith("Evanno's ΔK picks K = 3, with ΔK = 231.931.")
    assert runs("ADMIXTURE", logliks).startswith("ΔK picks K = 2.") and "Do not cite" in runs("ADMIXTURE", logliks)
    undefined = runs("STRUCTURE", logliks | {3: [-420]})
    assert "gives no pick. It is undefined: at K = 3 there is only one run." in undefined and "picks K" not in undefined
    assert "every Δ(K) is 0" in runs("ADMIXTURE", {k: [np.float64(-1000) + 0.1 * k] for k in range(1, 6)})


def test_a_step_up_to_the_answer_that_follows_no_repeating_axis_is_unclear():
    whole = result("nested")
    shuffled = whole.fits[3].q.copy()
    shuffled[50:] = np.random.default_rng(0).permutation(shuffled[50:])
    fits = {1: whole.fits[1], 2: whole.fits[2], 3: replace(whole.fits[3], q=shuffled), 4: whole.fits[4]}
    answer = find_answer(fits, whole.fst, count_axes(sample(f_root=0.2)), whole.checks, whole.cohort.samples, None)
    assert [step.verdict for step in answer.ladder] == ["repeats", "unclear", "repeats"]
    sentence = (
        "What is added at K = 3 follows none of the axes that repeat, so some of that structure shows only at K = 4."
    )
    assert sentence in describe(replace(whole, fits=fits, answer=answer)) and "follows none" not in said("nested")


def test_a_fit_that_had_not_converged_and_a_pick_at_kmax_are_told_of():
    whole = result("nested")
    unsettled = replace(whole, fits={**whole.fits, 4: replace(whole.fits[4], converged=False)})
    assert "The fit had not converged at K = 4." in describe(unsettled) and "converged" not in said("nested")
    assert "Kmax itself is the pick of" in said("late, cut short") and "Kmax itself" not in said("late")


def test_a_pick_inside_the_range_is_not_called_too_low():
    sure = result("nested")
    doubt = {"range": (2, 3), "support": {2: 0.5, 3: 0.5}, "resamples": 32}
    said = answer_words.headline(replace(sure, answer=replace(sure.answer, **doubt)))
    assert said[-1] == "ΔK picks K = 2, one of the Ks that the data leave open."


def test_fading_steps_and_an_open_count_are_worded_as_such():
    whole = result("late")
    assert "holds most" not in said("late") and "or more" not in said("late")
    fading, open_count = (
        replace(whole, answer=replace(whole.answer, **c)) for c in ({"main_k": 3}, {"at_least": True})
    )
    assert describe(fading)[0].startswith("K = 3 holds most of the structure. Finer structure goes on to K = 6")
    assert describe(open_count)[0].startswith("The data support K = 6 or more.")
    assert diagnosis_words.difference(fading, "delta") == "It finds the main structure, and leaves out 3 finer steps."
    assert diagnosis_words.difference(whole, "delta") == "It misses 3 steps of the structure that repeats."
    assert diagnosis_words.difference(result("gradient"), "delta") == "It cuts the gradient into fewer parts."
    assert describe(replace(whole, answer=replace(whole.answer, main_k=2)))[0].endswith("one of those finer steps.")


@pytest.mark.parametrize(
    ("case", "pick", "sentence"),
    [
        ("nested", 3, "ΔK would be expected to pick 2, which did not happen"),
        ("star", 2, "so Theorem 1 does not explain"),
        ("nested", 4, "ΔK picks K = 4, whose new cluster is noise."),
        ("siblings in two", 3, "ΔK picks K = 3, whose new cluster is a family."),
        ("siblings as is", 4, "ΔK picks K = 4, since a smaller fit spent a cluster on something that does not repeat."),
    ],
)
def test_another_pick_gets_another_reason(case, pick, sentence):
    whole = result(case)
    choices = {**whole.selection.choices, "delta": replace(whole.selection.delta_k, pick=pick)}
    other = replace(whole, selection=replace(whole.selection, choices=choices))
    assert sentence in " ".join(describe(other)) and sentence not in said(case)


def test_missing_calls_that_differ_only_between_groups_leave_their_axis_counted():
    data = sample(scenario=TWO)
    calls = data.calls.copy()
    calls[:75][np.random.default_rng(0).random((75, data.n_snps)) < 0.3] = -1
    words = " ".join(describe(fit(with_calls(data, calls))))
    assert re.search(
        r"Axis 1 goes with how many calls are missing \(r = \S+\), only between groups, so it counts", words
    )
    assert "support K = 2." in words and not any("so it counts" in said(case) for case in CASES)
