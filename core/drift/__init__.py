"""The drift factorisation: loadings in [0, 1] on the branches of a tree, and one normal factor for each."""

from whichk.core.drift.fit import STARTS, DriftFit, fit_drift
from whichk.core.drift.prepared import DriftData, prepare_drift

__all__ = ["STARTS", "DriftData", "DriftFit", "fit_drift", "prepare_drift"]
