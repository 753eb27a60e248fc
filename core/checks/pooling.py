"""A family in the place of one individual.

With few loci, a population that was sampled as a few families would be lost if one member stood for each. The mean of
the members says as much of its population as two individuals do, and still counts once.
"""

import numpy as np

from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Singles
from whichk.core.checks.relatives import Relatives
from whichk.core.checks.similarity import Similarity, from_parts


def pooled(alike: Similarity, kept: Indices, relatives: Relatives) -> Similarity:
    """`alike.among(kept)`. After a search for sibships, each is averaged with those whom it alone stands for."""
    if relatives.method != "likelihood" or not relatives.pairs:
        return alike.among(kept)
    from scipy.sparse import csr_array

    pairs = np.array([(pair.first, pair.second) for pair in relatives.pairs])
    first, second = np.searchsorted(alike.rows, pairs[np.isin(pairs, alike.rows).all(1)]).T
    related = np.zeros(alike.mean.shape, bool)
    related[first, second] = related[second, first] = True
    members = related[kept] & (related[kept].sum(0) == 1)
    members[:, kept] = np.eye(len(kept), dtype=bool)
    shares = csr_array(members / members.sum(1, keepdims=True, dtype=np.float32))

    def averaged(matrix: Singles) -> Singles:
        return shares @ (shares @ matrix).T if len(matrix) > 1 else matrix

    return from_parts(alike.rows[kept], list(map(averaged, alike.sums)), list(map(averaged, alike.counts)))
