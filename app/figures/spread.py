"""Explore's first curve: ADMIXTURE's gain in log-likelihood at each K, or the ln P(D) of STRUCTURE's chains."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from whichk.app.figures.base import source
from whichk.app.figures.curve import GAIN, CurvePlot, Values

SPREAD = ("ln P(D) by chain, ± sd", "ln P(D)")


def sd_text(sd: float) -> str:
    return f"{sd:.2f}" if sd < 1 else f"{sd:.1f}" if sd < 10 else f"{sd:,.0f}"


class GainOrSpread(CurvePlot):
    def __init__(self) -> None:
        super().__init__(*GAIN, "noise")
        self.sds = source("x", "y", "text")
        self.write(self.sds, text_baseline="top", y_offset=2)

    def show_gains(self, gains: Values, **options: Any) -> None:
        self.title.text, self.measure.label = GAIN
        self.show(gains, **options)
        if self.sds.data["x"]:
            self.sds.data = {"x": [], "y": [], "text": []}

    def show_spread(self, chains: Mapping[int, Sequence[float]], true_k: int | None) -> None:
        self.title.text, self.measure.label = SPREAD
        means = {k: statistics.fmean(each) for k, each in chains.items()}
        replicates = {k: list(each) for k, each in chains.items()}
        self.show(means, ks=(1, max(chains)), true_k=true_k, replicates=replicates, from_zero=False)
        # With many Ks there is room only for every other K's sd.
        ks = list(chains) if len(chains) < 8 else list(chains)[1::2]
        texts = ["±" + sd_text(statistics.stdev(chains[k])) for k in ks]
        self.sds.data = {"x": ks, "y": [self.y.limits[1]] * len(ks), "text": texts}
