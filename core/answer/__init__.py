"""The answer: K is counted from the checked sample's principal axes, with no fit. Each fitted cluster is then judged.

    axes.py         the eigenvectors of the pairs' similarities, against the noise's largest eigenvalue
    verdicts.py     whether an axis that beats the noise is ancestry, with `depth.py`, `genome_wide.py`, `held_out.py`
    inside.py       a second look inside each cluster, where loci are few
    count.py        K; with `drawn.py` the K to draw, and with `shape.py` whether the sample is a gradient
    resolution.py   the F_ST from which a further population would show
    support.py      the same count on resamples
    ladder.py       what each added cluster of a fit does; `answer.py` puts all of it together
    families.py     whether a fitted cluster is a family
    components.py   the principal components that are shown
    clusters.py     k-means on the axes, for the steps above
    regression.py   least squares, for the steps above

`core/thresholds.py` has the thresholds, and docs/held-out.md the method.
"""
