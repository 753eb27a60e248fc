"""Every mixture and tree that is stated, against the fit's own N × L fitted values, over the Drift page's ranges.

DRIFT_CASES=1000 makes the search a wide one.
"""

import os
import re
from itertools import combinations

import numpy as np
import pytest

from whichk.core.drift import STARTS, describe_fit, fit_drift, implied_tree, prepare_drift
from whichk.core.gaussian import GAUSSIAN_SCENARIOS, simulate_gaussian

CASES = int(os.environ.get("DRIFT_CASES", "12"))
MIXTURE = re.compile(r"(?:Yet the fitted values of )?(\w) (?:is|are those of) an? ([\d:]+) mixture of (.*)\.")
SOURCE = re.compile(r"the root|the ancestor of \w(?:, \w)*(?: and \w)?|\(.*?\)|\b[A-E]\b")


def check_mixture(sentence, fitted, loadings):
    who, percents, sources = MIXTURE.fullmatch(sentence).groups()
    shares = np.array(percents.split(":"), float) / 100
    assert shares.sum() == pytest.approx(1) and shares.min() > 0
    if "the " in sources:
        return  # an unsampled ancestor has no fitted values; check_tree has these shares
    named = [re.findall("[A-E]", source) for source in SOURCE.findall(sources)]
    rows = np.array([np.mean([fitted[name] for name in names], axis=0) for names in named])
    assert len(rows) == len(shares)
    # The least-squares shares of the named groups, with no constraint but their sum.
    best = np.linalg.lstsq((rows[1:] - rows[0]).T, fitted[who] - rows[0], rcond=None)[0]
    np.testing.assert_allclose(shares, [1 - best.sum(), *best], atol=0.03, err_msg=sentence)
    width = max(np.linalg.norm(a - b) for a, b in combinations(fitted.values(), 2))
    assert np.linalg.norm(shares @ rows - fitted[who]) < 0.11 * width, sentence
    if not sentence.startswith("Yet"):  # the loadings must bear it out too
        mixed = shares @ [np.mean([loadings[name] for name in names], axis=0) for names in named]
        assert np.linalg.norm(mixed - loadings[who]) < 0.2 * np.linalg.norm(np.ptp([*loadings.values()], axis=0))


def check_tree(tree, fitted, loadings):
    """Some factor for each branch must give the fitted values, and path lengths the distances between loadings."""
    paths = {None: np.zeros(len(tree.branches))}
    for branch, step in zip(tree.branches, np.eye(len(tree.branches)), strict=True):
        paths[branch.name] = paths[branch.parent] + step
    design = np.array([sum(share * paths[node] for node, share in group.mix.items()) for group in tree.groups])
    rows, drawn = np.array([*fitted.values()]), np.array([*loadings.values()])
    missed = rows - design @ np.linalg.lstsq(design, rows, rcond=None)[0]
    implied = design * np.sqrt([branch.drift for branch in tree.branches])
    if len(tree.branches) == 1:
        assert np.linalg.norm(missed) < 0.15 * np.linalg.norm(rows)
        return
    assert np.linalg.norm(missed) < 0.2 * np.linalg.norm(rows - rows.mean(0))
    stated, shown = (np.linalg.norm(each[:, None] - each, axis=2) for each in (implied, drawn))
    np.testing.assert_allclose(stated, shown, atol=0.25 * shown.max())


def checked(data, **settings):
    fit, labels = fit_drift(data, **settings), np.array(data.labels)
    sentences, tree = describe_fit(fit, data.labels), implied_tree(fit, data.labels)
    names = list(dict.fromkeys(data.labels))
    fitted = {name: fit.loadings[labels == name].mean(0) @ fit.factors.T for name in names}
    loadings = {name: (fit.scaled_loadings * ~fit.empty)[labels == name].mean(0) for name in names}
    for sentence in sentences:
        if "mixture of" in sentence:
            check_mixture(sentence, fitted, loadings)
        if sentence.startswith("The loadings form the tree"):
            assert len(re.findall(r"[(,] ?[A-E]", sentence)) == len(tree.leaves)
    if tree and not fit.empty.all():
        signal = {name: (fit.loadings * ~fit.empty)[labels == name].mean(0) @ fit.factors.T for name in names}
        check_tree(tree, signal, loadings)
    if tree is None and fit.loadings.shape == data.true_loadings.shape:
        misses = abs(fit.loadings[:, :, None] - data.true_loadings[:, None]).max(0)
        assert misses.min(0).max() > 0.05, "the loadings are the true tree's, and it is denied"
    return sentences


@pytest.mark.parametrize("seed", sorted({*range(CASES), 403}))  # at 403, empty factors blur the fitted values
def test_what_is_stated_holds_across_the_sliders(seed):
    rng = np.random.default_rng(seed)

    def spread(low, high):
        return np.clip(low * (high / low) ** rng.uniform(-0.1, 1.1), low, high)

    settings = {"mix": rng.integers(21) / 20, "noise": spread(0.01, 10), "seed": seed}
    sizes = {"group_size": int(spread(2, 200)), "n_features": int(spread(100, 20_000))}
    data = prepare_drift(simulate_gaussian(list(GAUSSIAN_SCENARIOS)[seed % 3], **settings, **sizes))
    strength = spread(0.5, 100)
    ramp = [(1,), (0.1, 1), (0.1, 1, 0), (0, 1)][rng.integers(4)]
    for start in STARTS:
        checked(data, start=start)
        checked(data, start=start, penalty=strength * np.array(ramp), max_iter=1000 if CASES > 100 else 100)


@pytest.mark.parametrize(
    ("settings", "start", "expected"),
    [
        ({"mix": 0.8}, "greedy", "C is an 80:20 mixture of A and B."),
        (
            {"n_features": 100},
            "tree",
            "C is a (49:51|50:50|51:49) mixture of . and ..*Factor 3 adds almost no variance",
        ),
        ({"scenario": "admixed_tree", "n_features": 20_000}, "greedy", "E is a 50:33:17 mixture of B, C and D. D sits"),
        (
            {"scenario": "admixed_tree", "noise": 2},
            "tree",
            r"E .*C and the ancestor of C and D. Yet .* B, C and D",
        ),
        ({"scenario": "admixed_tree", "noise": 10}, "tree", r"E is a \d+:\d+ mixture of \(A or B\) and \(C or D\)."),
    ],
)
def test_fits_that_are_easily_misread(settings, start, expected):
    assert re.match(expected, " ".join(checked(prepare_drift(simulate_gaussian(**settings)), start=start)))
