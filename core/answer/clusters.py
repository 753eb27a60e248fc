"""Individuals in groups, by their scores on the axes."""

import numpy as np

from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats

WARD_ROWS = 600  # individuals in the tree that gives k-means its start


def clusters_of(scores: Floats) -> Indices:
    """Each individual's cluster, from its scores (n × axes). There is one cluster more than there are axes.

    The clusters are those of k-means, started from a cut through Ward's tree.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.cluster.vq import kmeans, vq

    if not scores.shape[1]:
        return np.zeros(len(scores), np.intp)
    points = scores[:WARD_ROWS]
    cluster = fcluster(linkage(points, "ward"), scores.shape[1] + 1, "maxclust")
    centres = np.array([points[cluster == each].mean(0) for each in np.unique(cluster)])
    return np.asarray(vq(scores, kmeans(scores, centres)[0])[0], np.intp)
