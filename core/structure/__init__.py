"""STRUCTURE's admixture model, and a Markov chain Monte Carlo sampler for it.

Read from the top down: fit.py runs all Ks, batch.py runs up to 16 chains of one K together, and kernels.py has the
Gibbs and Metropolis updates. Importing `model`, `results`, `convergence` or `output` loads none of the sampler's
compiled kernels; importing `fit` does.
"""
