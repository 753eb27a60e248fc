"""STRUCTURE's model, and a sampler for it.

Importing `model`, `results`, `convergence` or `output` loads none of the sampler's kernels; `fit` has those.
"""
