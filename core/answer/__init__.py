"""From the checked sample to a K, with no fit; and then the verdict on each fitted cluster.

    axes.py         the eigenvectors of the pairs' similarities, against the noise's largest eigenvalue
    verdicts.py     whether an axis that beats the noise is ancestry, with `depth.py`, `genome_wide.py`, `held_out.py`
    inside.py       a second look inside each cluster, where loci are few
    count.py        K; with `drawn.py` the K to draw, and with `shape.py` whether the sample is a gradient
    support.py      the same count on resamples
    ladder.py       what each added cluster of a fit does; `answer.py` puts all of it together
    families.py     whether a fitted cluster is a family
    components.py   the principal components that are shown
    clusters.py     k-means on the axes, which the steps above share, as they do the least squares of `regression.py`

`core/thresholds.py` has the thresholds, and docs/held-out.md the method.
"""
