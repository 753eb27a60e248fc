"""Sweeps whose picks are invented, so that thousands of them cost no fit."""

import numpy as np

from whichk.core.sweep import Row
from whichk.core.sweep.plan import Plan
from whichk.core.sweep.scores import map_scores


def played(design, pick, seed=0, criterion="delta"):
    """The rows, in the sweep's order, of a criterion whose pick is `pick(setting, rng)`."""
    plan = Plan(design, {})
    while settings := list(plan.take(10**6)):
        for setting in settings:
            plan.learn(Row(setting, {criterion: pick(setting, np.random.default_rng([seed, setting.seed]))}))
    return list(plan.rows.values())


def too_low(chance):
    """A criterion that picks 2 with `chance(setting)`, and otherwise 3."""
    return lambda setting, rng: 3 - int(rng.random() < chance(setting))


def trends(design, rows, criterion="delta"):
    return [trend for scores in map_scores(design, rows, criterion) for trend in scores.trends.values()]
