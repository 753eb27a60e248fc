"""The log-likelihood along each of STRUCTURE's chains at one K. Chains that had not converged stand out."""

from collections.abc import Collection, Sequence

import numpy as np

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.core.structure.results import Chain

MOST_POINTS = 250  # the most points that are drawn of each chain


class ChainsPlot(Plot):
    def __init__(self, chains: Sequence[Chain], unsettled: Collection[str]) -> None:
        super().__init__(f"Each chain's log-likelihood at K = {chains[0].k}")
        self.axis("below", "step")
        self.axis("left", "log-likelihood", grid=True)
        every = -(-len(chains[0].trace_steps) // MOST_POINTS)
        for label, tint, alpha in (("settled", GREY, 0.45), ("not settled", Role.WRONG, 0.9)):
            if matching := [chain for chain in chains if (chain.name in unsettled) == (label != "settled")]:
                data = source()
                data.data = {
                    "xs": [floats(chain.trace_steps[::every]) for chain in matching],
                    "ys": [floats(chain.trace_loglik[::every]) for chain in matching],
                    "name": [chain.name for chain in matching],
                    "lnp": [chain.lnp for chain in matching],
                }
                lines = self.draw(models.MultiLine, data, line_color=tint, line_alpha=alpha)
                self.tips(lines, [("chain", "@name"), ("ln P(D)", "@lnp{0,0.0}")], limit=1)
                self.key(label, lines)
        # The first steps have such low log-likelihoods that, on the same scale, the later steps would look flat.
        later = np.concatenate([chain.trace_loglik[chain.trace_steps >= chain.burnin / 2] for chain in chains])
        room = float(np.ptp(later)) or 1.0
        self.span((0, chains[0].steps_done), (later.min() - 0.2 * room, later.max() + 0.25 * room))
        end = source()
        end.data = {"x": [chains[0].burnin], "y": [self.y.limits[0]], "text": ["end of the burn-in"]}
        self.draw(models.VSpan, end, x="x", line_color=Role.INK, line_dash="dotted")
        self.write(end, text_align="left", text_baseline="bottom", x_offset=4, y_offset=-2)
