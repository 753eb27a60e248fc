"""The ADMIXTURE model, fitted by maximum likelihood.

Q (N × K) holds the individuals' ancestry proportions, and P (K × columns) the clusters' allele frequencies. A column is
a SNP, or one allele of a multi-allelic locus. A call is one individual's genotype at one locus.

Read from the top down: fit.py fits K = 1 … Kmax in turn, search.py tries the starts of one K, restarts.py takes the
best starts to convergence, ascent.py runs one start, and kernels.py and newton.py hold the compiled iteration.
"""
