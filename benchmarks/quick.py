"""How near Explore's quick pass comes to its final pass, at random settings from the sliders' ranges.

Run: python benchmarks/quick.py [--cases 100]
"""

import argparse
from collections import Counter
from typing import Any

import numpy as np
from common import print_table

from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import answer
from whichk.app.server.settings import ExploreSettings
from whichk.core.choose import CRITERIA, gains
from whichk.core.simulation.settings import FLAWS, SCENARIOS

MOST_CALLS = 1_500_000


def drawn(rng: np.random.Generator) -> dict[str, Any]:
    def log(name: str) -> float:
        return float(np.exp(rng.uniform(*np.log(ExploreSettings.param[name].bounds))))

    while (n := int(log("n"))) * (n_snps := int(log("l"))) > MOST_CALLS:
        pass
    flaws = {name: round(rng.uniform(*ExploreSettings.param[name].bounds), 2) for name in FLAWS if rng.random() < 0.2}
    return flaws | {
        "scenario": str(rng.choice([*SCENARIOS, "nested", "nested"])),
        "markers": "snps" if rng.random() < 0.9 else "microsatellites",
        "kmax": int(rng.choice([4, 5, 5, 5, 7])),
        "ploidy": int(rng.choice([1, 2, 2, 2])),
        "seed": int(rng.integers(1000)),
        **{"n": n, "l": n_snps, "loci": int(log("loci")), "f_root": log("f_root"), "f_sub": log("f_sub")},
    }


def main(cases: int, seed: int) -> None:
    rng, errors, shown, changed = np.random.default_rng(seed), [], Counter[str](), Counter[str]()
    for _ in range(cases):
        question = Question.of(ExploreSettings(**drawn(rng)))
        quick, final = (answer(question, each).ancestry for each in (False, True))
        first, last = (np.array(list(gains(each.selection.loglik).values())) for each in (quick, final))
        errors.append(abs(first - last).max() / last.max())
        for name, pick in quick.selection.picks.items():
            title = CRITERIA[name].title + ', marked "so far"' * (name == "delta" and quick.close)
            shown[title] += pick is not None
            changed[title] += pick not in (None, final.selection.picks[name])
    rows = [(title, count, changed[title]) for title, count in sorted(shown.items()) if count]
    print_table(("Criterion", "quick picks", "changed by the final pass"), rows)
    shares = [f"{100 * share:.1f} %" for share in np.quantile(errors, (0.5, 0.9, 1))]
    print_table(("Error of the worst gain", "median", "9 in 10", "most"), [("as a share of the largest", *shares)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
