"""The clusters' tree and f₃ on random msprime trees, and the share of a fit's time that they take.

python benchmarks/tree.py accuracy [SAMPLES [FIRST_SEED [CHROMOSOMES [STEP]]]]    18 samples take several minutes
python benchmarks/tree.py time [GENOTYPES]                                        by default, 160 × 3,000 of 4 groups

Splits are one to three times STEP apart, in thousandths of 2N generations.
"""

import statistics
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from coalescent import linked_sample
from common import WHICHK, browser, hardware, print_table, run_timed, server, timed

from whichk.app.pages import explore_history, explore_result
from whichk.app.pages.explore_question import Question
from whichk.app.reports import tree_text, tree_words
from whichk.app.reports.tree_view import tree_view
from whichk.app.server.settings import ExploreSettings
from whichk.core import analyse, fit_k, read_genotypes
from whichk.core.analysis.lineage import Lineage, ladder_by_trees, with_f3, with_trees
from whichk.core.answer.count import examine
from whichk.core.io import write_plink
from whichk.core.tree import Tree, alike_sets, cluster_tree, keep, keep_without, lowest_f3

NE, SIZE, BASES = 1000, 20, 10_000_000


def random_tree(rng, k, step):
    """The demography, and each branch's generations by the populations on its side without population 0.

    Each split precedes the next by one to three times `step` × 2N generations.
    """
    import msprime

    demography, generations = msprime.Demography(), Counter()
    tips = [(demography.add_population(name=f"P{i}", initial_size=NE).name, frozenset([i]), 0.0) for i in range(k)]
    while len(tips) > 1:
        pair = [tips.pop(rng.integers(len(tips))) for _ in range(2)]
        time = max(age for *_, age in pair) + 2 * NE * rng.uniform(step, 3 * step)
        name = demography.add_population(name=f"A{len(tips)}", initial_size=NE).name
        demography.add_population_split(time, derived=[each[0] for each in pair], ancestral=name)
        for _, clade, age in pair:
            generations[frozenset(range(k)) - clade if 0 in clade else clade] += time - age
        tips.append((name, pair[0][1] | pair[1][1], time))
    demography.sort_events()
    return demography, generations


def sample(seed, k, chromosomes, step=0.01):
    """Linked SNPs, of which each population misses its own share, up to 30 %; and the true branches in units of F."""
    rng = np.random.default_rng(seed)
    demography, generations = random_tree(rng, k, step)
    genome = {"size": SIZE, "chromosomes": chromosomes, "bases": BASES, "mutation_rate": 6e-10, "most_missing": 0.3}
    data = linked_sample(rng, seed, demography, [f"P{i}" for i in range(k)], **genome)
    # In units of F, a branch is its generations over the mean time to the ancestor of two of the sample's genes.
    coalescence = 2 * NE + sum(time * len(side) * (k - len(side)) for side, time in generations.items()) / k**2
    return data, {side: time / coalescence for side, time in generations.items()}


def compare(kept, q, true, resolution):
    """The tree of `q` against the true one. A cluster stands for the populations that are mainly of it."""
    cluster, tree, found = q.reshape(-1, SIZE, q.shape[1]).mean(1).argmax(1), cluster_tree(kept, q), {}
    for branch in tree.branches if isinstance(tree, Tree) else ():
        side = frozenset(np.flatnonzero(np.isin(cluster, branch.clusters)).tolist())
        found[frozenset(range(len(cluster))) - side if 0 in side else side] = branch
    parted = q.shape[1] == len(set(cluster)) == len(cluster)
    shared = [side for side in found if side in true and parted]
    return {
        "shortest": min(true.values()) / resolution,
        "lengths": [true[side] / resolution for side in shared],
        "parted": parted,
        "right": parted and found.keys() == true.keys(),
        "errors": [found[side].length / true[side] - 1 for side in shared],
        "z": [(found[side].length - true[side]) / found[side].error for side in shared],
        "total": sum(branch.length for branch in found.values()) / sum(true.values()) - 1,
        "false": [side not in true for side, branch in found.items() if (branch.support or 0) >= 0.95],
        "misfit": isinstance(tree, Tree) and not tree.misfit.fits,
    }


def judge(seed, chromosomes, step):
    """One sample's results from the default fit at its answer's K, and from the true populations in place of Q."""
    k = 4 + seed % 9
    data, true = sample(seed, k, chromosomes, step)
    examination = examine(data)
    count, kept = examination.count, keep(data, examination)
    answer = count.k or 1
    q = analyse(data, cv=0, kmax=max(answer, 2)).fits[answer].q
    resolution = count.resolution or np.inf
    labellings = alike_sets(kept, q) if q.shape[1] > 1 else [None] * len(q), data.labels
    runs = [
        compare(kept, each, true, resolution) | {"mixture": any(test.confirmed for test in lowest_f3(kept, labels))}
        for each, labels in zip((q, np.eye(k).repeat(SIZE, 0)), labellings, strict=True)
    ]
    shortest, right = runs[0]["shortest"], runs[0]["right"]
    print(f"Seed {seed}: K = {count.k} of {k}, shortest branch {shortest:.2f}×, true tree: {right}", file=sys.stderr)
    return runs


def measures(runs):
    def count(flags):
        return f"{sum(flags)} of {len(flags)}"

    def right(low, high):
        return count([run["right"] for run in runs if low < run["shortest"] <= high])

    resolved = [run for run in runs if run["shortest"] > 1 and run["parted"]]
    errors, z, lengths = (np.array([x for run in resolved for x in run[name]]) for name in ("errors", "z", "lengths"))
    return {
        "True topology, all branches above the resolution": right(1, np.inf),
        "The same, with the shortest under 1.25 times it": right(1, 1.25),
        "True topology, a branch below the resolution": right(0, 1),
        "Above it, whole length within 15 %": count([abs(run["total"]) <= 0.15 for run in resolved]),
        "Above it, branches within 15 %": count(np.abs(errors) <= 0.15),
        "The same, of branches over three times it": count(np.abs(errors[lengths > 3]) <= 0.15),
        "Above it, branches within two standard errors": count(np.abs(z) <= 2),
        "Above it, a branch's error: median size, mean": f"{np.median(np.abs(errors)):.1%}, {errors.mean():+.1%}",
        "False splits with 95 % support": count([false for run in runs for false in run["false"]]),
        "Said to fit no tree": count([run["misfit"] for run in runs]),
        "A mixture named": count([run["mixture"] for run in runs]),
    }


def accuracy(samples=18, first_seed=1000, chromosomes=100, step_in_thousandths=10):
    runs = [judge(seed, chromosomes, step_in_thousandths / 1000) for seed in range(first_seed, first_seed + samples)]
    fitted, labelled = map(measures, zip(*runs, strict=True))
    rows = [(name, fitted[name], labelled[name]) for name in fitted]
    print_table(("Measure", "From the fit", "From the true labels"), rows)


def median_time(function, rounds=5):
    return statistics.median(timed(function)[0] for _ in range(rounds))


def on_the_page(chromium, url, files):
    """From the upload to the finished fit."""
    page = chromium.new_page()
    page.set_default_timeout(300_000)
    page.goto(f"{url}?page=data")
    fit, finished = page.locator("[data-action=fit]"), page.locator(".workspace-top .status.final")
    page.wait_for_selector("input[type=file]", state="attached")

    def upload():
        page.set_input_files("input[type=file]", files)
        fit.or_(page.locator(".verdict")).first.wait_for()
        if not page.locator(".verdict").count():
            fit.dispatch_event("click")
        finished.wait_for(state="attached")

    seconds, _ = timed(upload)
    page.close()
    return seconds


def slider_step():
    """The seconds of Explore's quick pass on a new sample, and of the rough tree with its picture."""
    questions = (Question.of(ExploreSettings(seed=seed)) for seed in range(1, 99))
    whole = median_time(lambda: explore_result.answer(next(questions), final=False), 21)
    data = next(questions).sample.draw()
    estimate = partial(explore_history.estimate_tree, data, fit_k(data, 3), None, None)
    return whole, median_time(lambda: explore_history.tree_html(estimate(), None, final=False), 21)


def share_of_a_fit(path=None):
    """Each default fit is timed after one that loads the kernels. Then the tree's own work is timed by itself.

    That work is the trees, the ladder's reading and f₃, and in the command and the page also their words and pictures,
    which are counted again for every result that a running fit hands on.
    """
    with tempfile.TemporaryDirectory() as folder:
        if path:
            files = sorted(Path(path).parent.glob(f"{Path(path).stem}.[bf][eia][dm]")) or [Path(path)]
        else:
            four = Question.of(ExploreSettings(scenario="four", n=160, l=3000)).sample.draw()
            path, *_ = files = write_plink(four, Path(folder, "four"))
        analyse(read_genotypes(path), kmax=3)
        data, stages = read_genotypes(path), []
        in_python, result = timed(partial(analyse, data, follow=stages.append))
        by_command, _ = run_timed([WHICHK, "fit", path, "--out", Path(folder, "out")])
        with server() as (url, _), browser() as chromium:
            _, by_page = (on_the_page(chromium, url, files) for _ in range(2))

    def compute():
        kept = keep_without(data, result.checks.set_aside, result.lineage.loci)
        lineage = with_trees(Lineage(), kept, result.fits, result.answer, 0)
        ladder_by_trees(result.answer, lineage.trees, result.fits, result.fst, data)
        with_f3(lineage, kept, result.fits[result.k].q, result.answer)

    def draw():
        for stage in (*stages, result):
            tree_view(stage, range(1, stage.kmax + 1))
        tree_words.findings(result)
        tree_text.lines(result)

    computing, drawing = median_time(compute), median_time(draw)
    times = {
        "Python": (in_python, computing),
        "The command": (by_command, computing + drawing),
        "The page": (by_page, computing + drawing),
        "Explore's quick pass": slider_step(),
    }
    print(f"{hardware()}; {data.n_samples:,} × {data.n_snps:,}; trees at K = {list(result.trees)}\n")
    rows = [
        (way, f"{whole:.3g} s", f"{own:.2g} s", f"{own / (whole - own):.1%}") for way, (whole, own) in times.items()
    ]
    print_table(("Through", "The whole", "Trees and f₃", "Added"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["time"]:
        share_of_a_fit(*sys.argv[2:])
    else:
        accuracy(*map(int, sys.argv[2:]))
