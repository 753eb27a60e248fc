"""A sweep as sentences and tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from whichk.app.figures.phase_map import BOUNDARIES, F_SUBS, boundary_ratios
from whichk.app.figures.share_map import named, shown
from whichk.app.figures.sweep import sample_size
from whichk.app.reports.markup import number, templates
from whichk.core.choose import CRITERIA
from whichk.core.simulation.settings import CHOICES, FLAWS
from whichk.core.sweep import Design, Row
from whichk.core.sweep.axes import AXES, F_ROOT_RANGE
from whichk.core.sweep.design import Values
from whichk.core.sweep.rows import SAMPLER_PICKS, titles, true_k
from whichk.core.sweep.scores import MapScores, Need, Trend, picks_of, scoreboard
from whichk.core.wording import counted, joined

DELTA_KS = ("delta_ml", "delta", "evanno", "evanno_settled")  # from the paper's ΔK to Evanno's, in steps
ASSUMES = {
    "evanno_settled": "Evanno's ΔK without the chains that still drift or sit in another mode.",
    "delta_ml": "The paper's ΔK, from maximum-likelihood fits to the same data sets.",
}
BOUNDARY = (
    "Where half of the picks are right, with a 90 % interval. "
    "A line has up to two, and none unless they explain its picks better than a flat rate."
)


def headline(rows: Sequence[Row], criterion: str, design: Design | None = None) -> str:
    """The sentence on how often a criterion finds the true K. With no rows yet, it is a question."""
    title, counts = titles(design)[criterion], scoreboard(rows, [criterion])[criterion]
    n_applied, n_without_pick, k = (
        counts.total(),
        counts["no pick"],
        true_k(design.scenario if design else Design.scenario),
    )
    if not rows:
        return f"How often does {title} find the true K = {k}?" if k else f"Which K does {title} pick on a gradient?"
    if not n_applied:
        return f"{title} is absent: it was applied to no data set of this sweep."
    absent = f" It was not applied to {len(rows) - n_applied:,} more." if n_applied < len(rows) else ""
    if n_without_pick == n_applied:
        return f"{title} gives no pick in {counted(n_applied, 'data set')}.{absent}"
    without_pick = f", and gives no pick in {n_without_pick:,}" * bool(n_without_pick)
    rest = f"of {counted(n_applied, 'data set')}{without_pick}.{absent}"
    if k:
        return f"{title} finds the true K = {k} in {counts['right']:,} {rest}"
    ((pick, count),) = Counter(sorted(pick for _, pick in picks_of(rows, criterion) if pick)).most_common(1)
    return f"No K is true. {title} picks K = {pick} in {count:,} {rest}"


def why_no_pick(rows: Sequence[Row], criterion: str) -> str:
    """The criterion's reason for having no pick, if it has none in any data set and always for that reason."""
    reasons = {row.reasons[criterion] for row in rows if criterion in row.reasons}
    return reasons.pop() if len(reasons) == 1 and not any(pick for _, pick in picks_of(rows, criterion)) else ""


def left_out(design: Design) -> str:
    """The sentence on grid points whose F_root would be out of range. Empty if there are none."""
    if not (points := design.left_out()):
        return ""
    f_subs = joined([f"{f_sub:g}" for f_sub in sorted({f_sub for _, f_sub in points})])
    verb = "is" if len(points) == 1 else "are"
    return (
        f"{counted(len(points), 'point')} of the grid, at F_sub = {f_subs}, {verb} left out: "
        f"F_root would lie outside {F_ROOT_RANGE[0]:g}–{F_ROOT_RANGE[1]:g}."
    )


def adaptive_note(design: Design) -> str:
    if not design.adaptive:
        return ""
    followed = titles(design)[design.criterion(design.follow)]
    return f"The data sets were chosen to seek the boundaries of {followed}, so counts are no success rates."


def lead(design: Design, rows: Sequence[Row], criterion: str) -> str:
    """The paragraph under a sweep's headline: what the criterion assumes, and any notes on the design."""
    assumes = ASSUMES.get(criterion) or CRITERIA[criterion].assumes
    return " ".join(filter(None, [why_no_pick(rows, criterion) or assumes, adaptive_note(design), left_out(design)]))


def fixed_settings_note(design: Design, held: Values) -> str:
    """The settings that a map holds fixed. Flaws at 0 and choices at their defaults are left out."""
    unused = {name for name in FLAWS if not held.get(name)} | ({"mix"} if design.scenario != "admixed" else set())
    words = [
        (spec.choices or {})[getattr(design, name)]
        for name, spec in CHOICES.items()
        if getattr(design, name) != spec.default
    ]
    numbers = named({name: value for name, value in held.items() if name not in unused})
    return ", ".join(filter(None, [numbers, *words, "STRUCTURE" * bool(design.sampler)]))


def fitted_note(design: Design, fitted: int, planned: int) -> str:
    """A note that the sweep is unfinished or adaptive, since a downloaded plot has no status line beside it."""
    if design.adaptive:
        return f"{counted(fitted, 'data set')}, adaptive"
    return f"{fitted:,} of {planned:,} data sets" if fitted < planned else ""


def map_note(scores: MapScores, *, small: bool = False) -> str:
    """The line under a plot's title."""
    design, fitted = scores.design, sum(len(cell.data_sets) for cell in scores.cells.values())
    held = fixed_settings_note(design, scores.held)
    if design.is_papers:
        held = named({name: scores.held[name] for name in ("n_samples", "n_snps")})
    return "; ".join(filter(None, [held * (not small), fitted_note(design, fitted, design.size(scores.held))]))


def scores_note(design: Design, rows: Sequence[Row]) -> str:
    """The line under the scoreboard's title."""
    names = (name for name in ("n_samples", "n_snps") if name not in design.axes)
    sizes = ", ".join(f"{AXES[name].label} = {' / '.join(map(shown, design.values(name)))}" for name in names)
    return "; ".join(filter(None, [sizes, fitted_note(design, len(rows), design.most)]))


def observed(trend: Trend | None, axis: str = "ratio") -> str:
    """In words, where the picks are right and wrong along one line of a map."""
    if trend is None:
        return "not fitted"
    if not trend.picks:
        return "no pick"
    errors = [name for name in ("too low", "too high") if trend.counts[name]]
    wrong, right = errors[0] if len(errors) == 1 else "wrong", trend.counts["right"]
    digits = "{:.2f}".format if axis == "ratio" else _two_digits
    match ["{} ({}–{})".format(*map(digits, boundary)) for boundary in trend.boundaries]:
        case [lower, upper]:
            return f"{wrong if trend.starts_right else 'right'} from {lower} to {upper}"
        case [boundary]:
            return f"{wrong} {'above' if trend.starts_right else 'below'} {boundary}"
    if 0 < right < trend.picks:
        return f"right in {right:,} of {trend.picks:,}, {'hints at a' if trend.is_split else 'no clear'} boundary"
    return f"{'right' if right else wrong} in {trend.picks:,} of {trend.picks:,}"


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _table(header: Sequence[str], lines: Sequence[Sequence[str]], meanings: Mapping[str, str]) -> str:
    return templates.get_template("boundaries.html").render(header=header, lines=lines, meanings=meanings)


def boundaries_html(scores: MapScores) -> str:
    """The observed boundaries beside the paper's theory."""
    curves, lines = boundary_ratios(*sample_size(scores)), []
    for f_sub in scores.design.values("f_sub"):
        ratios = [float(np.interp(np.log(f_sub), np.log(F_SUBS), curve)) for curve in curves]
        theory = [number(ratio if ratio > 0 else None, 2) for ratio in ratios]
        lines.append([f"{f_sub:g}", *theory, observed(scores.trends.get(f_sub))])
    meanings = {name: meaning for name, (_, meaning) in BOUNDARIES.items()} | {"observed": BOUNDARY}
    last = "observed" if scores.criterion == "delta" else f"observed: {CRITERIA[scores.criterion].title}"
    return _table(["F_sub", *BOUNDARIES, last], lines, meanings)


def map_boundaries_html(scores: MapScores) -> str:
    """The table of the boundaries on each line of a map. STRUCTURE's ΔK gets a column for each of its forms."""
    if not scores.k:
        return "<p>On a gradient no K is right, so no criterion turns wrong.</p>"
    design = scores.design
    (x, y), title = design.axes, titles(design)
    names = DELTA_KS if design.sampler and scores.criterion in DELTA_KS else (scores.criterion,)
    columns = [scores.of(name).trends for name in names]
    lines = [[shown(at), *(observed(trends.get(at), x) for trends in columns)] for at in reversed(design.values(y))]
    meanings = {"Boundary": BOUNDARY} | {title[name]: ASSUMES[name] for name in names if name in SAMPLER_PICKS}
    return _table([AXES[y].label, *(title[name] for name in names)], lines, meanings)


def needed(need: Need | None) -> str:
    """One cell of the power table: the number of loci that a criterion needs at one N."""
    if need is None:
        return "–"
    if need.kind == "found":
        return "{} ({}–{})".format(*map(_two_digits, need.loci))
    if need.kind == "seen":
        return f"seen at {_sufficient_loci(need)}"
    return f"≤ {need.fitted[0]:,}{_upper_end(need)}" if need.kind == "fewest" else "not reached"


def _upper_end(need: Need) -> str:
    """Such as " (up to 620)", if the estimate is below the smallest L fitted but its interval reaches above it."""
    high = _two_digits(need.loci.high)
    return f" (up to {high})" if float(high.replace(",", "")) > need.fitted[0] else ""


def _caveat(need: Need) -> str:
    """A warning if the estimate rests on fewer than ten data sets, which cannot show a rate of nine in ten."""
    return f", going by only {counted(need.data_sets, 'data set')}" if need.data_sets < 10 else ""


def _sufficient_loci(need: Need) -> str:
    """The fitted values of L that were enough, with neighbours joined into ranges: "100 and 400–1,600"."""
    runs = [list(run) for is_enough, run in groupby(need.fitted, need.enough.__contains__) if is_enough]
    return joined(f"{run[0]:,}" + f"–{run[-1]:,}" * (len(run) > 1) for run in runs)


def power_html(design: Design, needs: Mapping[str, Sequence[Need]]) -> str:
    by_n, title = [{need.n_samples: need for need in own} for own in needs.values()], titles(design)
    lines = [[f"{n:,}", *(needed(each.get(int(n))) for each in by_n)] for n in reversed(design.values("n_samples"))]
    meanings = {
        "L": "The loci from which the criterion picks the true K nine times in ten, with a 90 % interval.",
        "seen at": "Nine data sets in ten were right at these L, but the other picks give no L from which that holds.",
        "not reached": "At no L that was fitted. More loci may help, but past ΔK's boundary they do not help ΔK.",
    }
    return _table(["N", *(title[name] for name in needs)], lines, meanings)


def power_headline(scores: MapScores) -> str:
    """The smallest N that is enough, and each larger N that falls short."""
    goal = "the third population" if scores.k == 3 else f"the true K = {scores.k}"
    title, needs = titles(scores.design)[scores.criterion], scores.needs
    if not scores.rows:
        return f"With what N and L does {title} find {goal} nine times in ten?"
    if not needs:
        return headline(scores.rows, scores.criterion, scores.design)
    finds = f"{title} finds {goal} nine times in ten"
    if not (smallest := next((need for need in needs if need.is_met), None)):
        if isolated := next((need for need in needs if need.enough), None):
            example = f"N = {isolated.n_samples:,} with {_sufficient_loci(isolated)} loci"
            return f"{finds} only in places, such as {example}{_caveat(isolated)}."
        return f"{finds} at no N and L that was fitted."
    loci = f"{smallest.fitted[0]:,} loci{_upper_end(smallest)}"
    if smallest.kind == "found":
        loci = "about {} loci ({}–{})".format(*map(_two_digits, smallest.loci))
    larger = [need for need in needs if need.n_samples > smallest.n_samples]
    advice = f"{finds} with N = {smallest.n_samples:,} and {loci}{_caveat(smallest)}."
    if not (failing := [f"{need.n_samples:,}" for need in larger if need.falls_short]):
        return advice
    where = "every larger N" if len(failing) == len(larger) else f"N = {joined(failing)}"
    return f"{advice} With the most loci it falls short at {where}."
