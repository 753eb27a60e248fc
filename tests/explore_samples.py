"""Seeded random settings for Explore, and what Explore computes and says for them."""

import numpy as np

from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.pages.explore_verdict import explanation, headline
from whichk.app.server.settings import ExploreSettings
from whichk.core import theory
from whichk.core.simulation.settings import SCENARIOS

FLAW_RANGES = {"linkage": 1, "relatives": 1, "missing": 0.8}


def asked(final=True, **settings):
    return answer(Question.of(ExploreSettings(**settings)), final)


def words(result, pressed=""):
    return f"{headline(result)} {explanation(result, pressed or result.ancestry.selection.delta_k_name)}"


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
        "kmax": int(rng.choice([4, 5, 5, 6, rng.integers(7, 11) if n < 100 else 4])),
        "seed": seed,
        "ploidy": int(rng.choice([1, 2, 2])),
        "restarts": 10 if seed % 23 == 22 else 1,
        "sizes": () if seed % 5 else tuple(log(0.01, 1000) for _ in range(4)),
        "mix": float(rng.choice([0, 0.3, 0.5, 1])),
    }


def real(seed):
    """The same with flaws, and at times with microsatellites or STRUCTURE."""
    rng, settings = np.random.default_rng([seed, 1]), drawn(seed)
    for name, most in FLAW_RANGES.items():
        settings[name] = most * float(np.clip(rng.uniform(-0.6, 1.2), 0, 1).round(2))
    if seed % 3 == 0:
        settings |= {"markers": "microsatellites", "loci": int(rng.choice([5, 15, 200])), "n": min(settings["n"], 90)}
    if seed % 9 == 0:
        settings |= {"model": "structure", "loci": 5, "n": 30, "kmax": 4}
    return settings | {"start": ("tree", "truth", "greedy")[seed % 5 % 3], "penalty": 100.0 * (seed % 7 == 0)}


def contested(seed):
    """Flaws about as strong as the structure, so that they take some of the clusters and leave others."""
    rng = np.random.default_rng([seed, 2])
    f_sub = float(f"{np.exp(rng.uniform(np.log(0.01), np.log(0.15))):.2g}")
    flaws = {name: round(rng.uniform(0.2, most), 2) for name, most in FLAW_RANGES.items()}
    flaws = {name: value for i, (name, value) in enumerate(flaws.items()) if i == seed % 4 or seed % 4 == 3}
    sizes = {"n": int(rng.choice([45, 90])), "l": int(rng.choice([300, 600])), "kmax": 5, "restarts": 1}
    scenario = str(rng.choice([*SCENARIOS, "nested", "gradient"]))
    return {"scenario": scenario, "f_root": f_sub * rng.uniform(0.1, 1), "f_sub": f_sub, "seed": seed} | sizes | flaws


def sequenced(seed):
    """Low depth over its whole range, as calls or as likelihoods, and at times with the other flaws."""
    rng = np.random.default_rng(seed)
    return {
        "scenario": list(SCENARIOS)[seed % len(SCENARIOS)],
        "depth": float(rng.choice([0.5, 0.5, 1, 3, 29])),
        "reads": "calls" if seed % 4 else "likelihoods",
        "f_root": float(rng.choice([0.0001, 0.005, 0.8], p=[0.45, 0.45, 0.1])),
        "f_sub": float(rng.choice([0.001, 0.03, 0.5], p=[0.45, 0.45, 0.1])),
        "n": int(rng.choice([15, 60, 120])),
        "l": int(rng.choice([100, 600])),
        "kmax": 5,
        "seed": seed,
    } | ({"linkage": 0.8, "relatives": 0.4, "missing": 0.8} if seed % 5 == 4 else {})
