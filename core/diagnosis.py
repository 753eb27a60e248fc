"""Is this K = 2 real? What the fits and criteria say, in plain words."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fits
from whichk.core.choose import CRITERIA, Selection
from whichk.core.data.genotypes import Genotypes
from whichk.core.theory import divergence, noise_floor

ALIKE = 0.15  # groups whose mean ancestries differ by less than this share are not told apart
DISTINCT = 0.4
SMALL_CLUSTER = 5  # individuals' worth of ancestry


@dataclass(frozen=True)
class Hierarchy:
    """A K = 3 fit read as the paper's tree, with the sampling noise of its frequencies taken out."""

    sisters: tuple[int, int]  # the two closest columns of Q
    d31: float
    d32: float
    f_root: float
    f_sub: float


def listed(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def group_means(q: NDArray[np.floating], labels: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    member = np.array(labels, object)
    return {name: q[member == name].mean(0) for name in dict.fromkeys(labels)}


def merged_groups(q: NDArray[np.floating], finer: NDArray[np.floating], labels: Sequence[str]) -> list[list[str]]:
    """Sets of groups to which `q` gives the same ancestry, although `finer` tells some of them apart."""
    coarse, fine = group_means(q, labels), group_means(finer, labels)
    sets: list[list[str]] = []
    for name, mean in coarse.items():
        home = next((s for s in sets if all(np.abs(mean - coarse[other]).sum() / 2 < ALIKE for other in s)), None)
        if home is None:
            sets.append([name])
        else:
            home.append(name)
    return [
        names
        for names in sets
        if any(np.abs(fine[a] - fine[b]).sum() / 2 > DISTINCT for a, b in itertools.combinations(names, 2))
    ]


def hierarchy(data: Genotypes, q: NDArray[np.float64], p: NDArray[np.float64]) -> Hierarchy | None:
    """From a K = 3 fit. None if no SNP varies, or if a cluster is nobody's main one.

    A population is the average of the individuals who are mainly of one cluster. The cluster's own frequencies
    would overstate the drift, because the fit pushes them outward until they enclose the noise.
    """
    variable, main = (data.frequency > 0) & (data.frequency < 1), q.argmax(1)
    sizes = np.bincount(main, minlength=3)
    if not variable.any() or not sizes.all():
        return None
    p = np.array([q[main == k].mean(0) for k in range(3)]) @ p[:, variable]
    # Such a frequency has the variance p(1 − p) × noise, which alone would pass for drift.
    noise = np.minimum(data.n_samples / data.called[variable].mean() / (data.ploidy * sizes), 0.5)
    error = noise / (1 - noise) * (p * (1 - p)).mean(1)

    def d(*rows: int) -> float:
        return max(divergence(p[list(rows)]) - noise[list(rows)].mean() * (len(rows) - 1) / 2, 0.0)

    def hudson(a: int, b: int) -> float:
        between = (p[a] * (1 - p[b]) + p[b] * (1 - p[a])).mean()
        return float(np.clip((((p[a] - p[b]) ** 2).mean() - error[a] - error[b]) / between, 0, 0.99))

    a, b = min(itertools.combinations(range(3), 2), key=lambda pair: d(*pair))
    f_sub, f_out = hudson(a, b), (hudson(3 - a - b, a) + hudson(3 - a - b, b)) / 2
    return Hierarchy((a, b), d(0, 1, 2), d(a, b), max((f_out - f_sub) / (1 - f_sub), 0.0), f_sub)


def headline(selection: Selection) -> str:
    """ΔK's pick beside the second opinions."""
    picks = selection.picks
    own = picks["evanno"] or picks["delta"]
    others = {
        name: picks[key] for key, name in (("cv", "cross-validation"), ("eigen_gap", "the eigen-gap")) if picks[key]
    }
    groups = {k: [name for name in others if others[name] == k] for k in dict.fromkeys(others.values())}
    opinions = [f"{listed(names)} pick{'s' * (len(names) == 1)} K = {k}" for k, names in groups.items()]
    if own is None:
        sentences = (f"{text[0].upper()}{text[1:]}." for text in opinions)
        return " ".join(["ΔK gives no pick.", selection.choices["delta"].reason, *sentences])
    if set(groups) == {own}:
        return f"ΔK picks K = {own}, and {listed(others)} agree{'s' * (len(others) == 1)}."
    return f"ΔK picks K = {own}{', where ' * bool(opinions)}{' and '.join(opinions)}."


def titles(selection: Selection) -> dict[str, str]:
    """Each criterion's name. Where Evanno's ΔK has a pick, "ΔK" must not also mean the other one."""
    renamed = {"delta": "Unnormalised Δ(K)"} if selection.picks["evanno"] else {}
    return {name: criterion.title for name, criterion in CRITERIA.items()} | renamed


def agreement(selection: Selection) -> str:
    by_pick: dict[int, list[str]] = {}
    for name, pick in selection.picks.items():
        if pick is not None:
            by_pick.setdefault(pick, []).append(titles(selection)[name])
    if not by_pick:
        return "No criterion applies."
    if len(by_pick) > 1:
        camps = "; ".join(f"K = {k} by {listed(names)}" for k, names in sorted(by_pick.items()))
        return f"The criteria disagree: {camps}."
    ((k, names),) = by_pick.items()
    return f"The criteria that apply agree on K = {k}: {listed(names)}." if names[1:] else f"Only {names[0]} applies."


def merger(ladder: dict[int, NDArray[np.float64]], pick: int | None, labels: Sequence[str] | None) -> list[str]:
    """Which labelled groups the pick lumps together, that one more cluster would part."""
    if pick not in ladder or pick + 1 not in ladder or labels is None:
        return []
    sets = merged_groups(ladder[pick], ladder[pick + 1], labels)
    if not sets:
        return [f"At K = {pick}, no two groups share one ancestry that K = {pick + 1} would tell apart."]
    return [
        f"K = {pick} merges {'groups ' * names[0].isdigit()}{listed(names)}; "
        f"K = {pick + 1} separates {'some of ' * (len(names) > 2)}them."
        for names in sets
    ]


def diagnose(fits: Fits, selection: Selection, shape: Hierarchy | None) -> list[str]:
    """Sentences that claim no more than the numbers show."""
    picks = selection.picks
    sentences = [agreement(selection)]
    sentences += merger({k: fit.q for k, fit in fits.items()}, picks["delta"], fits.data.labels)
    opinions = [k for k in (picks["eigen_gap"], picks["cv"]) if k]
    if picks["delta"] == 2 and len(fits) == 3:
        sentences.append("With Kmax = 3, ΔK can only pick 2. Raise Kmax before reading anything into that.")
    elif picks["delta"] and opinions and max(opinions) == 1:
        sentences.append("ΔK cannot pick K = 1, so its pick is no evidence that there is any structure.")
    elif picks["delta"] == 2 and opinions and max(opinions) == 2:
        sentences.append(
            "No second opinion finds a third population, so nothing here marks K = 2 as an artefact of ΔK. "
            "Structure too weak for this many individuals and SNPs would not show."
        )
    elif picks["delta"] and shape and opinions:
        sentences.append(_theorem(fits, shape, picks["delta"]))
    if falling := [CRITERIA[name].title for name in ("cv", "aic", "bic") if picks[name] == len(fits)]:
        sentences.append(f"Kmax itself is the pick of {listed(falling)}, so a larger K may do better still.")
    if unsettled := [k for k, fit in fits.items() if not fit.converged]:
        sentences.append(f"The fit had not converged at K = {listed(unsettled)}.")
    return sentences


def _theorem(fits: Fits, shape: Hierarchy, pick: int) -> str:
    gain, floor = fits[3].loglik - fits[2].loglik, noise_floor(fits.data.n_samples, fits.data.n_snps)
    if gain < 1.1 * floor:
        return (
            f"A third cluster gains {gain:,.0f}, and noise alone would give about {floor:,.0f}. The evidence for "
            "a third population is weak, so Theorem 1 says little here."
        )
    holds = shape.d32 < shape.d31 / 3
    figures = f"In the K = 3 fit, D32 = {shape.d32:.3g} is {'below' if holds else 'above'} D31/3 = {shape.d31 / 3:.3g}"
    if (smallest := fits[3].q.sum(0).min()) < SMALL_CLUSTER:
        return (
            f"{figures}, but one cluster holds the ancestry of only {smallest:.0f} individuals. It may be a "
            "family, so Theorem 1 says little here."
        )
    if holds and pick == 2:
        return (
            f"{figures}. That is the pattern in which Theorem 1 has ΔK pick 2 from three real populations, however "
            "many SNPs there are, so K = 2 may be only the deepest split. The theorem assumes unadmixed groups "
            "of equal size, and relatives or linked SNPs can pass for a population."
        )
    if pick == 2:
        return f"{figures}, so Theorem 1 does not explain the pick. Unequal groups or too few data can also hide one."
    if holds:
        return (
            f"{figures}: with three equal, unadmixed groups Theorem 1 would expect a pick of 2, which did not happen."
        )
    return f"{figures}, so these data lie outside the region where Theorem 1 makes ΔK fail."
