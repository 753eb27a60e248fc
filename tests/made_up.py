"""Results with any groups and any size, for figures. Nothing is fitted."""

from dataclasses import replace
from functools import cache

import numpy as np
from matplotlib.text import Text

from whichk.core import analyse, simulate
from whichk.core.admixture.results import Fit
from whichk.core.analysis import Analysis


@cache
def fitted():
    return analyse(simulate(n_samples=60, n_snps=600, f_root=0.2, f_sub=0.1), kmax=4, restarts=1, cv=2)


def made_up(names, n=300, kmax=5, intervals=False, seed=0):
    """Groups of uneven sizes. Each K is the next with two clusters merged."""
    random = np.random.default_rng(seed)
    weights = random.gamma(4, size=len(names))
    group = np.sort([*range(len(names)), *random.choice(len(names), n - len(names), p=weights / weights.sum())])
    means = 25 * random.dirichlet(np.full(kmax, 0.12), len(names)) + 0.15
    q, fits, ends = np.array([random.dirichlet(means[g]) for g in group]), {}, {}
    for k in range(kmax, 0, -1):
        fits[k] = Fit(q, np.zeros((k, fitted().cohort.n_snps)), 0.0, (0.0,), True, 1, tuple(range(k)))
        doubt = np.where(np.arange(n) % 37, 0.04, 0.45)[:, None]
        ends[k] = (q - doubt).clip(0), (q + doubt).clip(0, 1)
        last, q = q[:, -1], q[:, :-1].copy()
        if k > 1:
            q[:, (k - 1) // 2] += last
    cohort = replace(fitted().cohort, samples=tuple(f"ind{i}" for i in range(n)), labels=tuple(names[g] for g in group))
    fits = dict(sorted(fits.items()))
    like = fitted()
    return Analysis(cohort, like.options, like.version, fits, like.selection, intervals=ends if intervals else {})


def _shown(paper):
    paper.draw_without_rendering()
    hidden = {id(text) for axes in paper.axes if not axes.axison for text in axes.findobj(Text)}
    return [text for text in paper.findobj(Text) if text.get_visible() and text.get_text() and id(text) not in hidden]


def texts(paper):
    return [" ".join(text.get_text().split()) for text in _shown(paper)]


def assert_legible(paper):
    """No text is small, reaches off the page, or runs into another."""
    shown = _shown(paper)
    boxes = [text.get_window_extent() for text in shown]
    for text, box in zip(shown, boxes, strict=True):
        assert text.get_size() >= 5 and paper.bbox.contains(*box.p0) and paper.bbox.contains(*box.p1), text
        assert box.padded(-paper.dpi / 72 * 0.4).count_overlaps(boxes) == 1, text
