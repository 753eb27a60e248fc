"""Explore's words, held to its numbers."""

import re
from dataclasses import replace

import numpy as np
import pytest
from explore_samples import asked, contested, drawn, real, sequenced, words

from whichk.app.pages.explore_clusters import describe_row
from whichk.app.pages.explore_criteria import chips
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.pages.explore_verdict import NUMBER_WORDS, SECOND_OPINION, explanation, headline, tone
from whichk.app.server.link import parse_link
from whichk.app.server.settings import ExploreSettings
from whichk.core import theory
from whichk.core.choose import CRITERIA, Evidence, choose_k
from whichk.core.simulation.settings import FLAWS

LEAST = {"f_root": 0.0001, "f_sub": 0.001, "n": 15, "l": 100, "kmax": 4}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "K = 3. ΔK picks K = 2: it merges populations 2 and 3. F_root/F_sub = 1.60 is above the boundary, 0.74"),
        ({"f_root": 0.005}, "ΔK picks K = 3, which is right. F_root/F_sub = 0.10 is below"),
        ({"f_root": 0.006, "f_sub": 0.01}, "samples this small typically move it to about 0.42"),
        ({"f_root": 0.037}, "F_root/F_sub = 0.74 is at the boundary"),
        ({"f_root": 0.003, "f_sub": 0.004, "n": 30}, "its clusters are not the populations"),
        ({"scenario": "one"}, "True K = 1."),
        ({"scenario": "star"}, "True K = 3. ΔK picks K = 3, which is right. A star"),
        ({"scenario": "star", "f_root": 0.0034, "f_sub": 0.031, "l": 100}, "with more data ΔK would pick 3"),
        ({"scenario": "four"}, "True K = 4. ΔK picks K = 2: it merges populations 1 and 2, and 3 and 4."),
        ({"scenario": "four", "kmax": 4, "f_root": 0.001}, "raise Kmax"),
        ({"scenario": "admixed"}, "True K = 3. ΔK picks K = 2: it merges populations 2 and 3. The admixed group"),
        ({"scenario": "gradient"}, "No K is true. ΔK picks K = 2: it cuts a continuum."),
        ({"markers": "microsatellites"}, "F_root/F_sub is 1.60. The paper's boundary, 0.74, is for SNPs."),
        ({"sizes": (4, 1, 1)}, "The groups hold 100, 25 and 25 individuals"),
    ],
)
def test_the_verdict_is_true_to_the_scenario(settings, expected):
    for final in (False, True):
        assert expected in words(asked(final, **settings)).replace(" so far", "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("scenario=gradient&f_root=0.005&relatives=0.5", "K = 2: it sets one family apart."),
        ("scenario=gradient&f_root=0.005&linkage=1", "not stretches of the line. Its clusters are set apart by linked"),
        ("f_root=0.005&f_sub=0.02&relatives=0.8", "are not the populations. Two of its clusters are families."),
        ("f_root=0.005&linkage=1", "Without the linkage ΔK would pick 3. Here the gain at K = 4 rises from 1,5"),
        (
            "scenario=star&f_root=0.005&f_sub=0.02&linkage=0.9",
            "not the populations. Its clusters are set apart by link",
        ),
        ("relatives=0.6", "ΔK picks 2 without the relatives too: F_root/F_sub = 1.60 is above the boundary"),
        ("relatives=0.6&curve=cv", "Cross-validation picks 5: two of its clusters are families. The held-out test"),
        ("relatives=0.2&curve=cv", "Cross-validation picks 4: one of its clusters is a family."),
        ("relatives=0.2&curve=tracy_widom", ": without the relatives it would pick 3."),
        ("missing=0.6&curve=cv", "Cross-validation picks 2: without the missing calls it would pick 3."),
    ],
)
def test_the_verdict_names_what_a_flaw_does_to_the_pressed_criterion(link, expected):
    settings = ExploreSettings()
    assert settings.load(parse_link(f"?{link}")) == []
    result = answer(Question.of(settings), True)
    assert expected in words(result, settings.curve)
    check_headline(result)
    check_cause(result, settings.curve)


def test_the_true_k_with_other_clusters_gets_no_tick():
    result = asked(f_root=0.005, f_sub=0.02, relatives=0.8)
    assert re.search(r'class="chip number-only" data-action="delta"', chips(result, "delta", None))
    assert "The number is right, but the clusters" in chips(result, "delta", None).rpartition("assumes")[2]


def simulated(result):
    return result.question.sample.draw()


def shares_by_population(truth, q):
    """Populations × clusters: the share of each population's unadmixed individuals who are mainly of each cluster."""
    return np.array([np.eye(q.shape[1])[q.argmax(1)][pure == 1].mean(0) for pure in truth.q.T if pure.max() == 1])


def families_with_a_cluster(truth, q):
    """How many clusters have one family nearly pure in them, and hardly anybody else."""
    siblings = [truth.family == number for number in range(truth.family.max() + 1)]
    return sum(
        any(column[rows].mean() > 0.65 and (column[~rows] >= 0.8).sum() <= rows.sum() / 4 for rows in siblings)
        for column in q.T
    )


def check_headline(result):
    """From the fitted Q and the simulation's truth, and never from the `Row` that the words come from."""
    ancestry, text = result.ancestry, headline(result)
    true_k, pick = ancestry.true_k, ancestry.selection.delta_k.pick
    assert re.findall(r"K = (\d+)", text) == [str(k) for k in (true_k, pick) if k]
    assert ("no pick" in text) == (pick is None)
    assert (tone(ancestry, ancestry.selection.delta_k_name) == "right") == ("which is right" in text)
    if pick is None:
        return
    truth, q = simulated(result).truth, ancestry.q[pick]
    assert ("Evanno" in text) == ancestry.selection.sampled
    assert ("No K is true" in text) == (result.question.sample.scenario == "gradient")
    assert ("never say 1" in text) == (true_k == 1)
    if "one family" in text:
        assert pick == 2 and families_with_a_cluster(truth, q)
    elif true_k is None:
        check_line(text, truth, q)
    elif true_k > 1:
        check_populations(text, truth, q)


def check_line(text, truth, q):
    place, main = np.arange(len(q)), q.argmax(1)
    in_order = np.argsort(np.argsort([np.median(place[main == c]) if c in main else 0 for c in range(q.shape[1])]))
    trend = np.corrcoef(place, in_order[main])[0, 1] if np.ptp(main) else 0
    assert sum(each in text for each in ("cuts a continuum", "only roughly", "not stretches")) == 1
    if "cuts a continuum" in text:
        assert (np.sort(in_order[main]) == in_order[main]).mean() >= 0.8
    elif "only roughly" in text:
        assert max(np.corrcoef(column, np.polyval(np.polyfit(place, column, 5), place))[0, 1] for column in q.T) > 0.4
    elif q.shape[1] == 2 and truth.family.max() < 0:
        assert trend < 0.8


def check_populations(text, truth, q):
    pick, shares = q.shape[1], shares_by_population(truth, q)
    is_all_sampled = len(shares) == truth.k
    homes, whole = shares.argmax(1), shares.max(1).min()
    assert ("more clusters" in text) == (pick > truth.k)
    assert ("too few" in text or "merges" in text or "and its clusters" in text) == (pick < truth.k)
    assert ("which is right" in text or "but its clusters" in text) == (pick == truth.k)
    if "which is right" in text or "merges" in text:
        assert len(set(homes)) == pick and whole >= 0.8
    if "only roughly" in text or "too few" in text:
        assert len(set(homes)) == pick
        assert whole < 1 or pick < truth.k
    if "are not the populations" in text:
        assert len(set(homes)) < pick or whole < 1 or not is_all_sampled
    if "merges" in text:
        for merged in text.partition("merges populations")[2].split(", and"):
            numbers = [int(name) - 1 for name in re.findall(r"\d", merged)]
            assert 1 < len(numbers) < truth.k and set(numbers) == set(np.flatnonzero(homes == homes[numbers[0]]))
            assert np.ptp([q[truth.q[:, number] == 1].mean(0) for number in numbers], axis=0).max() < 0.15


def check_clusters(result, text, pick):
    """Each clause on the clusters of the row at `pick`."""
    sample, clause = (
        result.question.sample,
        r"(\w+)(?: of its clusters| clusters)? (?:is|are) (a family|families|set apart by \w+)",
    )
    said = {
        what: pick if count == "its" else NUMBER_WORDS.index(count) + 1
        for count, what in re.findall(clause, text.lower())
    }
    assert sum(said.values()) <= pick
    if not said:
        return
    data, q = simulated(result), result.ancestry.q[pick]
    assert said.get("a family", 0) + said.get("families", 0) <= families_with_a_cluster(data.truth, q)
    for flaw, cause in (("relatives", "kinship"), ("linkage", "linked"), ("missing", "missing"), ("depth", "low")):
        assert flaw in sample.flaws or f"set apart by {cause}" not in said
    if said.get("set apart by noise") == pick == 2 and len(q) > 60 and data.truth.k:
        fitted = data.truth.q @ np.linalg.lstsq(data.truth.q, q[:, 0])[0]
        assert fitted.var() < 0.35 * q[:, 0].var()
    if said.get("set apart by linked") == pick == 2 and (chromosome := re.search(r"chromosome (\d+)", text)):
        squares = np.square(q[:, 0] @ data.centred(slice(None)))
        assert squares[data.loci.chromosome == chromosome[1]].mean() >= 0.99 * squares.mean()


def check_flaws(result, text, pressed):
    """Against a fit of the flawless sample. Returns the criterion that the text is about."""
    question, ancestry = result.question, result.ancestry
    sample, selection, name = question.sample, ancestry.selection, ancestry.selection.delta_k_name
    other = re.match(r"(?:The )?([^.]+?) picks (\d+)(: |, as it does)", text)
    if other:
        name = pressed
        assert selection.title(name).lower().startswith(other[1].lower()) and name != selection.delta_k_name
        assert sample.flaws and selection.picks[name] == int(other[2]) and tone(ancestry, name) != "right"
    if pick := selection.picks[name]:
        check_clusters(result, text, pick)
    if named := re.search(r"ithout the (.*?)(?: ΔK would| it would| too|\.)", text):
        assert result.final and tuple(flaw for flaw in (*FLAWS, "depth") if flaw in named[1]) == sample.flaws
        flawless = answer(question._replace(sample=sample.flawless), True).ancestry.selection
        would = re.search(r"would (?:pick (\d+)|have no pick)", text)
        assert flawless.picks[name] == (would[1] and int(would[1]) if would else pick)
        assert (flawless.picks[name] != pick) == bool(would)
    if gain := re.search(r"gain at K = (\d+) (rises|falls) from ([-\d,]+) to ([-\d,]+), .* bend at (\d+)", text):
        k, before, now, bend = (int(gain[i].replace(",", "")) for i in (1, 3, 4, 5))
        assert [before, now] == [round(each.loglik[k] - each.loglik[k - 1]) for each in (flawless, selection)]
        assert (gain[2], k) == (("rises", bend + 1) if now > before else ("falls", bend))
        assert bend == ancestry.true_k and selection.delta_k.values[bend] < flawless.delta_k.values[bend]
    return name


def check_spread(result, text):
    chains, pick = result.ancestry.chains, result.ancestry.selection.delta_k.pick
    if "bends most" not in text:
        return
    means = [np.mean(chains[k]) for k in sorted(chains)]
    bend = int(np.abs(np.diff(means, 2)).argmax()) + 2
    assert f"bends most at K = {bend}" in text and ("decides" in text) == (bend != pick)
    said = [float(each.replace(",", "")) for each in re.findall(r"(?:sd is|there and) ([\d,]+(?:\.\d+)?)", text)]
    assert said == pytest.approx([np.std(chains[k], ddof=1) for k in dict.fromkeys((bend, pick))], rel=0.05, abs=0.005)


def check_cause(result, pressed="delta"):
    sample, text = result.question.sample, explanation(result, pressed)
    subject = check_flaws(result, text, pressed)
    check_spread(result, text)
    assert "boundary, 0" not in text or not sample.flaws or "without the" in text
    pick = result.ancestry.selection.delta_k.pick
    if place := re.search(r"= ([\d.e-]+) is (above|below) the boundary, ([\d.]+\d)", text):
        assert float(place[1]) == pytest.approx(sample.f_root / sample.f_sub, rel=0.06)
        assert float(place[1]) != float(place[3]) and (float(place[1]) > float(place[3])) == (place[2] == "above")
        if moved := re.search(r"about ([\d.]+\d)", text):
            assert pick == 2 and float(moved[1]) <= float(place[1]) < float(place[3])
    if "more data" in text:
        # What infinite data would pick, from the model's own divergences and not from the tabulated boundary.
        star = sample.scenario == "star"
        tree = (1e-6, sample.tree().branches[1].drift) if star else (sample.f_root, sample.f_sub)
        d31, d32 = theory.model_divergences(*tree)
        limit = 2 if d32 < d31 / 3 else 3
        assert (limit == 2) == ("not help" in text or "would pick 2" in text)
        assert (limit == pick) == ("not help" in text or "stay" in text)
    if held := re.search(r"hold (.*) individuals", text):
        sizes = np.bincount(sample.draw().truth.group)
        assert [int(size) for size in re.findall(r"\d+", held[1])] == list(sizes)
    second = result.ancestry.selection.picks[SECOND_OPINION]
    opinion = re.search(r"held-out test (also )?picks (\d+)([.:]|, a)", text)
    assert (opinion and int(opinion[2])) == (second if result.final else None)
    assert (
        not opinion
        or subject == SECOND_OPINION
        or bool(opinion[1]) == (second == result.ancestry.selection.picks[subject])
    )
    return subject


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        LEAST,
        {"scenario": "star", "f_root": 0.8},
        *map(drawn, range(56)),
        *map(real, range(100, 148)),
        *map(contested, range(32)),
    ],
)
def test_every_sentence_and_curve_agrees_with_the_numbers(settings):
    for final in (False, True):
        result = asked(final, **settings)
        check_headline(result)
        for pressed in CRITERIA:
            check_cause(result, pressed)
        for name, choice in result.ancestry.selection.choices.items():
            if (threshold := CRITERIA[name].threshold) is not None and choice.pick:
                assert max((k for k, v in choice.values.items() if v > threshold), default=1) == choice.pick, name


def with_loglik(result, loglik):
    selection = choose_k(Evidence({k: [value] for k, value in enumerate(loglik, start=1)}))
    rows = {k: describe_row(simulated(result), q) for k, q in result.ancestry.q.items()}
    return replace(result, ancestry=replace(result.ancestry, selection=selection, rows=rows))


@pytest.mark.parametrize("loglik", [(0, 9, 9, 9, 9), (0, 9, 18, 18, 18), (0, 9, 18, 27, 27), (0, 9, 18, 27, 36)])
def test_the_boundarys_words_hold_for_any_pick_and_none_at_any_size(loglik):
    base, rng = with_loglik(asked(), loglik), np.random.default_rng(0)
    assert (base.ancestry.selection.delta_k.pick is None) == (loglik[-1] == 36)
    check_headline(base)
    for f_sub, n, n_snps in np.exp(rng.uniform(np.log([0.001, 15, 100]), np.log([0.5, 1500, 50_000]), (40, 3))):
        f_root = f_sub * (theory.exact_boundary(f_sub)[0] + rng.choice([0.005, 0.02, 0.3]) * rng.uniform(-1, 1))
        sample = base.question.sample._replace(f_root=f_root, f_sub=f_sub, n_samples=int(n), n_snps=int(n_snps))
        check_cause(replace(base, question=base.question._replace(sample=sample)))


@pytest.mark.slow
@pytest.mark.parametrize("settings", [sequenced(seed) for seed in range(36)])
def test_every_sentence_on_low_depth_agrees_with_the_numbers(settings):
    for final in (False, True):
        result = asked(final, restarts=1, **settings)
        shallow, selection = result.question.sample.shallow, result.ancestry.selection
        check_headline(result)
        for pressed in CRITERIA:
            subject = check_cause(result, pressed)
            if "set apart by low depth" in explanation(result, pressed):
                q = result.ancestry.q[selection.picks[subject]]
                groups = np.array(result.ancestry.labels)
                both = [groups == name for name in set(groups) if shallow[groups == name].any()]
                assert max(np.abs(q[rows & shallow].mean(0) - q[rows & ~shallow].mean(0)).max() for rows in both) > 0.15
