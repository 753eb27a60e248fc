"""Explore's words, held to its numbers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from whichk.app.pages.explore_criteria import chips
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer, ready_answer
from whichk.app.pages.explore_verdict import COUNTS, SECOND_OPINION, explanation, headline
from whichk.app.server.settings import ExploreSettings
from whichk.core import simulate, theory
from whichk.core.admixture.align import match
from whichk.core.choose import CRITERIA, Evidence, choose_k
from whichk.core.runtime import ahead, kernel_cache
from whichk.core.simulation.settings import FLAWS, SCENARIOS

LEAST = {"f_root": 0.0001, "f_sub": 0.001, "n": 15, "l": 100, "kmax": 4}


def asked(final=True, **settings):
    return answer(Question.of(ExploreSettings(**settings)), final)


def words(result):
    return f"{headline(result)} {explanation(result)}"


def drawn(seed):
    """Settings from the sliders' whole ranges, ends included, but with N × L kept small."""
    rng = np.random.default_rng(seed)

    def log(low, high):
        return float(f"{np.exp(np.clip(rng.uniform(-0.1, 1.1), 0, 1) * np.log(high / low)) * low:.3g}")

    n, f_sub = int(log(15, 1500)), log(*theory.F_SUB_RANGE)
    return {
        "scenario": [*SCENARIOS, "nested", "nested"][seed % (len(SCENARIOS) + 2)],
        "f_root": log(*theory.F_ROOT_RANGE) if seed % 3 else f_sub * rng.uniform(0.4, 0.8),
        "f_sub": f_sub,
        "n": n,
        "l": int(log(100, max(100, 60_000 / n))),
        "kmax": int(rng.choice([4, 5, 5, 6, 10 if n < 100 else 4])),
        "seed": seed,
        "ploidy": int(rng.choice([1, 2, 2])),
        "restarts": 1,
        "sizes": () if seed % 5 else tuple(log(0.01, 1000) for _ in range(4)),
        "mix": float(rng.choice([0, 0.3, 0.5, 1])),
    }


def real(seed):
    """The same with flaws, and at times with microsatellites or STRUCTURE."""
    rng, settings = np.random.default_rng([seed, 1]), drawn(seed)
    for name, most in (("linkage", 1), ("relatives", 1), ("missing", 0.8)):
        settings[name] = most * float(np.clip(rng.uniform(-0.6, 1.2), 0, 1).round(2))
    if seed % 3 == 0:
        settings |= {"markers": "microsatellites", "loci": int(rng.choice([5, 15, 200])), "n": min(settings["n"], 90)}
    if seed % 9 == 0:
        settings |= {"model": "structure", "loci": 5, "n": 30, "kmax": 4}
    return settings | {"start": ("tree", "truth", "greedy")[seed % 5 % 3]}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "K = 3. ΔK picks K = 2: it merges populations 2 and 3. F_root/F_sub = 1.60 is above the boundary, 0.74"),
        ({"f_root": 0.005}, "ΔK picks K = 3, which is right. F_root/F_sub = 0.10 is below"),
        ({"f_root": 0.006, "f_sub": 0.01}, "a sample this small moves it to about 0.42"),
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


@pytest.mark.parametrize(
    ("settings", "chosen", "expected"),
    [
        (
            {"relatives": 0.6},
            "",
            "Cross-validation picks 5: two of its clusters are families. The held-out test picks 3.",
        ),
        ({"relatives": 0.2}, "", "Cross-validation picks 4: one of its clusters is a family."),
        ({"relatives": 0.2}, "tracy_widom", ": without the relatives it would pick 3."),
        ({"linkage": 0.8}, "", " follows linked SNPs on chromosome "),
        ({"missing": 0.6}, "", "Cross-validation picks 2: without the missing calls it would pick 3."),
        ({"missing": 0.02}, "", "No wrong pick here is due to the missing calls."),
        ({"missing": 0.8, "f_sub": 0.01}, "held_out", "test picks 2: without the missing calls it would pick 3."),
    ],
)
def test_the_final_pass_names_what_a_flaw_does(settings, chosen, expected):
    assert expected in explanation(asked(**settings), chosen)
    check_cause(asked(**settings), chosen)
    assert explanation(asked(False, **settings), chosen).startswith("This sample has ")


def test_the_flaws_are_blamed_first_for_a_pick_that_is_right_without_them():
    result = asked(n=45, l=300, kmax=4, linkage=0.6, relatives=0.3)
    picks, causes = result.ancestry.selection.picks, result.ancestry.causes
    assert picks["tracy_widom"] > 4 and picks["eigen_gap"] != 3
    flawless = dict(picks, tracy_widom=4, eigen_gap=3)
    result = replace(result, ancestry=replace(result.ancestry, causes=replace(causes, flawless=flawless)))
    assert explanation(result).startswith("The eigen-gap picks ")
    assert explanation(result, "tracy_widom").startswith("Tracy–Widom picks ")


def test_only_the_final_pass_waits_for_the_drift_kernel(monkeypatch):
    looks = iter([True, True, True, False])
    monkeypatch.setitem(kernel_cache.coming, ahead.DRIFT, lambda: next(looks, False))
    question = Question.of(ExploreSettings(n=30, l=200, seed=77))
    assert answer(question, final=False).drift is None
    assert answer(question, final=True).drift.loadings.shape[0] == 30
    assert list(looks) == []


def test_chains_are_shown_as_they_come_and_only_their_end_is_kept():
    question, seen = Question.of(ExploreSettings(markers="microsatellites", model="structure", n=30, seed=77)), []
    final = answer(question, True, seen.append)
    assert seen and not any(each.final for each in seen)
    assert all(headline(each).endswith("so far.") and len(each.ancestry.chains) == 5 for each in seen)
    assert seen[0].ancestry.chains != final.ancestry.chains
    assert ready_answer(question).ancestry is final.ancestry
    assert "Unnormalised Δ(K) <b>" in chips(final, "evanno", None)
    assert final.ancestry.selection.delta_k.pick == final.ancestry.selection.picks["evanno"] is not None


def test_chains_get_shorter_with_the_size_until_they_are_refused():
    sizes = (100, 200, 2000, 4000, 5000)
    lengths = [Question.of(ExploreSettings(model="structure", l=size)).chain_length for size in sizes]
    assert lengths == [(5000, 5000), (2500, 2500), (600, 400), (600, 400), None]
    assert not asked(model="structure", n=15, l=50_000, kmax=4, restarts=1).ancestry.selection.sampled


def check_headline(result):
    ancestry, text = result.ancestry, headline(result)
    true_k, pick = ancestry.true_k, ancestry.selection.delta_k.pick
    assert re.findall(r"K = (\d+)", text) == [str(k) for k in (true_k, pick) if k]
    assert ("no pick" in text) == (pick is None)
    if pick is None:
        return
    assert ("Evanno" in text) == ancestry.selection.sampled
    assert ("No K is true" in text) == ("continuum" in text) == (result.question.sample.scenario == "gradient")
    if true_k is None:
        return
    labels = np.array(ancestry.labels)
    means = {str(i): ancestry.q[pick][labels == f"Pop {i}"].mean(0) for i in range(1, true_k + 1)}
    assert ("never say 1" in text) == (true_k == 1)
    assert ("more clusters" in text) == (pick > true_k > 1)
    assert ("too few" in text or "merges" in text or "and its clusters" in text) == (pick < true_k)
    for merged in text.partition("merges populations")[2].split(", and") * ("merges" in text):
        assert np.ptp([means[name] for name in re.findall(r"\d", merged)], axis=0).max() < 0.15
    assert ("which is right" in text or "but its clusters" in text) == (pick == true_k)
    own = len({mean.argmax() for mean in means.values()}) == pick  # each cluster is some population's main one
    if "which is right" in text or "merges" in text:
        assert own
    if "and its clusters" in text:
        assert not own


def check_blame(result, text):
    """Against the simulation's own truth, and against a fit of the flawless sample."""
    question, ancestry = result.question, result.ancestry
    sample, picks = question.sample, ancestry.selection.picks
    blamed = re.match(r"([^.]+?) picks? (\d+): (.*?)\.", text)
    if not (blamed or "No wrong pick" in text):
        return
    assert result.final and sample.flaws
    if not ancestry.selection.sampled:
        flawless = answer(question._replace(sample=sample.flawless), True).ancestry.selection.picks
    if not blamed:
        assert not [n for n, k in picks.items() if k not in (None, ancestry.true_k) and flawless[n] == ancestry.true_k]
        return
    (name,) = (
        name for name in picks if ancestry.selection.title(name).lower() == blamed[1].removeprefix("The ").lower()
    )
    assert picks[name] == int(blamed[2]) != ancestry.true_k
    if "without the" in blamed[3]:
        assert blamed[3].endswith(f"pick {flawless[name]}" if flawless[name] else "no pick")
        assert flawless[name] != picks[name]
        assert tuple(flaw for flaw in FLAWS if flaw in blamed[3]) == sample.flaws
    elif "famil" in blamed[3]:
        family, q = simulate(**sample._asdict()).truth.family, ancestry.q[picks[name]]
        mains = [family[q.argmax(1) == column] for column in range(q.shape[1])]
        largest = [np.bincount(each[each >= 0], minlength=1).max() / max(len(each), 1) for each in mains]
        assert sum(share >= 0.5 for share in largest) >= COUNTS.index(blamed[3].split()[0]) + 1
    else:
        k, chromosome = re.fullmatch(
            r"its split at K = (\d+) follows linked SNPs on chromosome (\d+)", blamed[3]
        ).groups()
        data = simulate(**sample._asdict())
        assert sample.linkage and int(k) <= picks[name]
        calls = data.centred(slice(None))

        def explained(q):
            return np.square(np.linalg.qr(q)[0].T @ calls).sum(0)

        gained = explained(ancestry.q[int(k)]) - explained(ancestry.q[int(k) - 1])
        assert gained[data.loci.chromosome == chromosome].mean() > gained.mean() * (sample.n_snps > 100)


def check_spread(result, text):
    chains, pick = result.ancestry.chains, result.ancestry.selection.delta_k.pick
    if "bends most" not in text:
        return
    means = [np.mean(chains[k]) for k in sorted(chains)]
    bend = int(np.abs(np.diff(means, 2)).argmax()) + 2
    assert f"bends most at K = {bend}" in text and ("decides" in text) == (bend != pick)
    said = [float(each.replace(",", "")) for each in re.findall(r"(?:sd is|there and) ([\d,]+(?:\.\d+)?)", text)]
    assert said == pytest.approx([np.std(chains[k], ddof=1) for k in dict.fromkeys((bend, pick))], rel=0.05, abs=0.005)


def check_cause(result, chosen=""):
    sample, text = result.question.sample, explanation(result, chosen)
    check_blame(result, text)
    check_spread(result, text)
    assert "boundary, 0" not in text or not sample.flaws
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
        sizes = np.bincount(simulate(**sample._asdict()).truth.group)
        assert [int(size) for size in re.findall(r"\d+", held[1])] == list(sizes)
    second = result.ancestry.selection.picks[SECOND_OPINION]
    opinion = re.search(r"held-out test (also )?picks (\d+)([.:]|, and)", text)
    assert (opinion and int(opinion[2])) == (second if result.final else None)
    last_named = int(blamed[1]) if (blamed := re.match(r"[^.]* picks (\d+):", text)) else pick
    assert not opinion or opinion[3] == ":" or bool(opinion[1]) == (second == last_named)


@pytest.mark.parametrize(
    "settings", [LEAST, {"scenario": "star", "f_root": 0.8}, *map(drawn, range(56)), *map(real, range(100, 148))]
)
def test_every_sentence_and_curve_agrees_with_the_numbers(settings):
    for final in (False, True):
        result = asked(final, **settings)
        check_headline(result)
        for chosen in ("", *CRITERIA) if result.question.sample.flaws else ("",):
            check_cause(result, chosen)
        for name, choice in result.ancestry.selection.choices.items():
            if (threshold := CRITERIA[name].threshold) is not None and choice.pick:
                assert max((k for k, v in choice.values.items() if v > threshold), default=1) == choice.pick, name


def with_loglik(result, loglik):
    selection = choose_k(Evidence({k: [value] for k, value in enumerate(loglik, start=1)}))
    return replace(result, ancestry=replace(result.ancestry, selection=selection))


@pytest.mark.parametrize("loglik", [(0, 9, 9, 9, 9), (0, 9, 18, 18, 18), (0, 9, 18, 27, 27), (0, 9, 18, 27, 36)])
def test_the_boundarys_words_hold_for_any_pick_and_none_at_any_size(loglik):
    base, rng = with_loglik(asked(), loglik), np.random.default_rng(0)
    assert (base.ancestry.selection.delta_k.pick is None) == (loglik[-1] == 36)
    check_headline(base)
    for f_sub, n, n_snps in np.exp(rng.uniform(np.log([0.001, 15, 100]), np.log([0.5, 1500, 50_000]), (40, 3))):
        f_root = f_sub * (theory.exact_boundary(f_sub)[0] + rng.choice([0.005, 0.02, 0.3]) * rng.uniform(-1, 1))
        sample = base.question.sample._replace(f_root=f_root, f_sub=f_sub, n_samples=int(n), n_snps=int(n_snps))
        check_cause(replace(base, question=base.question._replace(sample=sample)))


def test_the_final_pass_only_adds_the_second_opinion():
    for settings in ({}, {"n": 15, "l": 1000, "f_root": 0.3}, {"f_root": 0.005}):
        quick, final = words(asked(False, **settings)), words(asked(**settings))
        assert final.startswith(quick) and final != quick


def test_a_close_pick_is_called_provisional_until_the_final_pass():
    assert re.search(r"ΔK picks K = [23] so far[:,] ", headline(asked(False, f_root=0.035)))
    assert "so far" not in headline(asked(f_root=0.035))
    assert not any(asked(False, f_root=f_root).ancestry.close for f_root in (0.025, 0.05))


@pytest.mark.parametrize(
    "settings",
    [drawn(seed) for seed in range(24)]
    + [real(seed) | {"model": "admixture"} for seed in range(12)]
    + [{"f_root": f_root, "n": n, "l": 300_000 // n} for f_root in (0.002, 0.02, 0.05, 0.5) for n in (30, 150, 750)],
)
def test_the_quick_pass_agrees_with_the_final_pass(settings):
    quick, final = (asked(each, **settings).ancestry for each in (False, True))
    first, last = (np.diff(list(each.selection.loglik.values())) for each in (quick, final))
    assert abs(first - last).max() < 0.15 * last.max()
    for name in ("tracy_widom", "eigen_gap"):
        assert quick.selection.choices[name] == final.selection.choices[name]
    assert quick.selection.picks["bic"] == final.selection.picks["bic"]
    if (pick := quick.selection.delta_k.pick) and not quick.close:
        assert pick == final.selection.delta_k.pick
        real_ks = [k for k, gain in enumerate(last, start=2) if gain > 3 * last[-1]]
        if pick in real_ks:
            assert abs(quick.q[pick][:, match(quick.q[pick], final.q[pick])] - final.q[pick]).mean() < 0.02
        if pick in real_ks and final.true_k in real_ks:  # colours are handed down from the true K
            assert quick.clusters[pick] == final.clusters[pick]


def test_a_chip_waits_only_for_what_the_final_pass_brings():
    def shown(result, last_final):
        return dict(re.findall(r'data-action="(\w+)".*?<b>(.*?)</b>', chips(result, "cv", last_final)))

    selection = asked().ancestry.selection
    quick, final = shown(asked(False), selection), shown(asked(), None)
    assert final == {name: str(selection.picks[name] or "–") for name in CRITERIA}
    assert [quick[name] for name in ("cv", "held_out", "evanno", "delta")] == ["…", "…", "–", "2"]
