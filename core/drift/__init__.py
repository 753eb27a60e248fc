"""The drift factorisation: Y (N individuals × L features) ≈ loadings × factorsᵀ. docs/drift.md states the model.

A factor is the genetic drift along one branch of a tree, and a loading, from 0 to 1, is the proportion of an
individual's ancestry that went down that branch. A feature is a SNP, or any other column of Y. The fit maximises the
evidence lower bound (ELBO).

Read from the top down: fit.py is the entry point, the `*_start` modules give the first loadings, ascent.py and
kernels.py maximise the ELBO, implied.py reads a tree from the loadings, and describe.py puts a fit into sentences.
"""

from whichk.core.drift.describe import describe_fit
from whichk.core.drift.fit import STARTS, DriftFit, fit_drift
from whichk.core.drift.implied import implied_tree
from whichk.core.drift.prepared import DriftData, prepare_drift

__all__ = ["STARTS", "DriftData", "DriftFit", "describe_fit", "fit_drift", "implied_tree", "prepare_drift"]
