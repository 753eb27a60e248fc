"""The drift fit of genotypes: what it says of random msprime admixture graphs, and what it adds to a fit's time.

python benchmarks/drift_genotypes.py accuracy [SAMPLES [FIRST_SEED]]
python benchmarks/drift_genotypes.py time GENOTYPES [LABELS]
"""

import sys
from functools import partial

import numpy as np
from coalescent import linked_sample
from common import hardware, print_table, timed

from whichk.core import analyse, read_genotypes
from whichk.core.analysis.drifting import drift_alone, drift_of
from whichk.core.data.spectrum import spectrum
from whichk.core.drift import describe_fit, fit_drift, implied_tree
from whichk.core.tree import keep

NE, SIZE, CHROMOSOMES, BASES = 1000, 20, 60, 5_000_000
AGES = (2, 20)  # generations since the admixture: recent, and long enough for the mixture to have drifted


def random_graph(rng, k, age):
    """A tree of k populations, and M, a mixture of P0 and P1. Returns the demography and M's share from P0."""
    import msprime

    demography, share = msprime.Demography(), rng.uniform(0.2, 0.8)
    tips = [(demography.add_population(name=f"P{i}", initial_size=NE).name, float(age)) for i in range(k)]
    demography.add_population(name="M", initial_size=NE)
    demography.add_admixture(age, derived="M", ancestral=["P0", "P1"], proportions=[share, 1 - share])
    while len(tips) > 1:
        pair = [tips.pop(rng.integers(len(tips))) for _ in range(2)]
        time = max(each[1] for each in pair) + 2 * NE * rng.uniform(0.02, 0.05)
        tips.append((demography.add_population(name=f"A{len(tips)}", initial_size=NE).name, time))
        demography.add_population_split(time, derived=[each[0] for each in pair], ancestral=tips[-1][0])
    demography.sort_events()
    return demography, share


def sample(seed, age):
    """Linked SNPs of three to six populations and their mixture. Each misses its own share of calls, up to 20 %."""
    rng, names = np.random.default_rng(seed), [*(f"P{i}" for i in range(3 + seed % 4)), "M"]
    demography, share = random_graph(rng, len(names) - 1, age)
    genome = {"size": SIZE, "chromosomes": CHROMOSOMES, "bases": BASES, "mutation_rate": 1e-9, "most_missing": 0.2}
    return linked_sample(rng, seed, demography, names, **genome), share


def judge(fit, labels, share):
    """Whether M is called a mixture, whether it loads on its two sources alone, the error of its share, and how many
    unmixed groups are called mixtures or said to load like them."""
    tree, sentences = implied_tree(fit, labels), describe_fit(fit, labels)
    mixes = {group.name: group.mix for group in tree.groups} if tree else {}
    sources = [max(mixes[name], key=mixes[name].get) for name in ("P0", "P1")] if tree else []
    is_right = bool(tree) and len(mixes["M"]) == 2 and set(mixes["M"]) == set(sources)
    called = {each.split()[0] for each in sentences if each.split()[1] == "is" and "mixture of" in each}
    error = abs(mixes["M"][sources[0]] - share) if is_right else np.nan
    hinted = sum(len(mix) > 1 for name, mix in mixes.items() if name != "M")
    return is_right and "M" in called, is_right, len(called - {"M"}), hinted, fit.held, error


def accuracy(samples=12, first_seed=500):
    rows = []
    for age in AGES:
        runs = {"clusters' tree": [], "eigenvectors": []}
        for seed in range(first_seed, first_seed + samples):
            data, share = sample(seed, age)
            for own, fit in zip(runs.values(), (drift_alone(data), fit_drift(data)), strict=True):
                own.append(judge(fit, data.labels, share))
        for start, own in runs.items():
            *counts, errors = np.array(own, float).T
            worst = f"{np.nanmax(errors):.3f}" if np.isfinite(errors).any() else "–"
            rows.append((str(age), start, *(f"{each.sum():.0f}" for each in counts), worst))
    print(f"Of {samples} graphs:")
    header = "Called rightly", "Right sources", "Others called", "Others mixed", "Held", "Worst share error"
    print_table(("Generations", "Start", *header), rows)


def share_of_a_fit(path, labels=None):
    """The drift stage is run again on a default fit, after a first one has loaded the kernels."""
    for _ in range(2):
        data = read_genotypes(path, labels=labels)
        whole, result = timed(partial(analyse, data))
    own, _ = timed(partial(drift_of, result, keep(data), spectrum(data)))
    print(hardware())
    row = (result.name, f"{whole:.2f} s", f"{own:.3f} s", f"{own / (whole - own):.1%}")
    print_table(("Data", "The whole fit", "Drift", "Added"), [row])


if __name__ == "__main__":
    if sys.argv[1:2] == ["time"]:
        share_of_a_fit(*sys.argv[2:])
    else:
        accuracy(*map(int, sys.argv[2:]))
