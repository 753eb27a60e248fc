"""Explore's two curves over K, each beside its prediction from theory and the curve of any pinned sample."""

from collections.abc import Mapping
from itertools import accumulate

from whichk.app.figures.curve import CurvePlot
from whichk.app.figures.spread import GainOrSpread
from whichk.app.pages.explore_result import Answer
from whichk.core.choose import gains, second_differences


def draw_curves(gain: GainOrSpread, curve: CurvePlot, result: Answer, name: str, pinned: Answer | None) -> None:
    """Draw the log-likelihoods in `gain`, and the values of the criterion `name` in `curve`."""
    ancestry, sample, kmax = result.ancestry, result.question.sample, result.question.kmax
    selection = ancestry.selection
    is_unnormalised = name == "delta"
    pinned_gains = pinned_values = predicted_deltas = None
    if pinned and (earlier := pinned.ancestry.selection).sampled == selection.sampled:
        # Beside twenty times the data the pinned curve would lie flat, so it is drawn to the same scale.
        pinned_sample = pinned.question.sample
        factor = sample.copies / pinned_sample.copies if sample.markers == pinned_sample.markers else 1
        pinned_gains = _scaled_pin(gain, gains(earlier.loglik), factor)
        pinned_values = _scaled_pin(curve, earlier.choices[name].values, factor if is_unnormalised else 1)
    if selection.sampled:
        gain.show_spread(ancestry.chains, ancestry.true_k)
    else:
        marks = {"theory": ancestry.predicted, "level": ancestry.noise_floor, "true_k": ancestry.true_k}
        gain.show_gains(gains(selection.loglik), ks=(2, kmax), pinned=pinned_gains, **marks)
    if ancestry.predicted and is_unnormalised:
        predicted_deltas = second_differences(
            dict(enumerate(accumulate(ancestry.predicted.values(), initial=0.0), start=1))
        )
    choice = selection.choices[name]
    curve.show_criterion(name, choice, (1, kmax), theory=predicted_deltas, pinned=pinned_values, true_k=ancestry.true_k)


def _scaled_pin(plot: CurvePlot, values: Mapping[int, float], factor: float) -> dict[int, float]:
    """Multiply a pinned curve, and name the factor in the plot's legend."""
    factor = float(f"{factor:.2g}")
    plot.keys[plot.pinned].label = "pinned" if factor == 1 else f"pinned ×{factor:g}"
    return {k: factor * value for k, value in values.items()}
