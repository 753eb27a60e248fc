"""The drift factorisation: loadings in [0, 1] on the branches of a tree, and one normal factor for each."""

from whichk.core.drift.describe import describe_fit
from whichk.core.drift.fit import STARTS, DriftFit, fit_drift
from whichk.core.drift.implied import implied_tree
from whichk.core.drift.prepared import DriftData, prepare_drift

__all__ = ["STARTS", "DriftData", "DriftFit", "describe_fit", "fit_drift", "implied_tree", "prepare_drift"]
