"""Small outputs of the programs whose runs whichk reads."""

Q = [[0.25, 0.75], [0.9, 0.1], [1, 0]]
Q_TEXT = "0.250000 0.750000\n0.900000 0.100000\n1.000000 0.000000\n"
ROWS = "1 a (0) 1 : 0.250 0.750\n2 b (4) 1 : 0.900 0.100\n3 c (0) 2 : 1.000 0.000\n"
FASTMIXTURE_1 = """fastmixture v1.3.0
Options:
\t--K 2
Final log-likelihood: -14971.3
Cross-validation error (SD): 0.63586 (0.02069)
Saved Q matrix as out/x.K2.s42.Q
"""
FASTMIXTURE_2 = """fastmixture2 v2.0.4
\t--K 2
\tMatrix: 472 SNPs x 3 samples
\tInitial log-likelihood: -15016.8
\tFinal log-likelihood: -14971.3
\tCross-validation error: 0.63586
\tCross-validation SD: 0.02472
\tQ matrix: x.K2.s42.Q
"""


def structure(rows=ROWS, lnp="-120.5", k=2, loci=9):
    return (
        f"STRUCTURE by Pritchard\nRun parameters:\n   3 individuals\n   {loci} loci\n"
        f"   {k} populations assumed\n\nEstimated Ln Prob of Data   = {lnp}\n"
        "Mean value of ln likelihood = -9\n"
        f"\nInferred ancestry of individuals:\n  Label (%Miss) Pop:  Inferred clusters\n{rows}\n\n"
        "Estimated Allele Frequencies in each cluster\n"
    )


def admixture(loglik=-1234.567891, cv="", size="3x50"):
    return (
        f"****  ADMIXTURE Version 1.3.0  ****\nSize of G: {size}\n1 (EM) \tLoglikelihood: -4.3e+03\n"
        f"Summary: \nLoglikelihood: {loglik}\n{cv}\nWriting output files.\n"
    )
