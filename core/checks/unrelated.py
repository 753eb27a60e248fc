"""The individuals on whom axes are sought, once their relatives are set aside."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import Checks
from whichk.core.checks.similarity import Similarity


@dataclass(frozen=True, eq=False)
class Unrelated:
    """The individuals who stay once relatives are set aside.

    Where sibships were sought by likelihood, the member who stays carries its sibship's mean similarity. With few loci,
    a population that was sampled as a few families would otherwise be lost. The mean of a family says as much of its
    population as two individuals do, and still counts once.
    """

    rows: Indices  # n rows of the data, in the canonical order
    family: Indices  # n: a number shared by those who stay of one family, if several do, and −1 for anybody else
    represented: Indices  # rows that were set aside, and whose similarities are averaged into a relative's
    representative: Indices  # for each of `represented`, the row of its one relative who stays

    @classmethod
    def of(cls, rows: Indices, checks: Checks) -> "Unrelated":
        """Those of `rows` whom the checks keep."""
        kept, family = rows[~np.isin(rows, checks.set_aside)], np.full(rows.max() + 1, -1)
        for number, members in enumerate(checks.families):
            if len(staying := np.intersect1d(members, kept)) > 1:
                family[staying] = number
        pairs = [(pair.first, pair.second) for pair in checks.pairs if checks.relatives_by == "likelihood"]
        links = np.array(pairs + [pair[::-1] for pair in pairs], np.intp).reshape(-1, 2)
        left_out, stays = links[np.isin(links[:, 0], np.setdiff1d(rows, kept)) & np.isin(links[:, 1], kept)].T
        relative = np.zeros_like(family)
        relative[left_out] = stays
        represented = rows[np.bincount(left_out, minlength=len(family))[rows] == 1]
        return cls(kept, family[kept], represented, relative[represented])

    def take(self, kept: NDArray[np.bool_]) -> "Unrelated":
        """Only the individuals that the mask `kept` marks, with the relatives whom they represent."""
        still_represented = np.isin(self.representative, self.rows[kept])
        return Unrelated(
            self.rows[kept],
            self.family[kept],
            self.represented[still_represented],
            self.representative[still_represented],
        )

    @property
    def everybody(self) -> Indices:
        """The rows whose calls go into the similarities."""
        return np.append(self.rows, self.represented)

    def similarity(self, whole: Similarity) -> Similarity:
        """The similarities among `rows`, from the similarities `whole` of a sample that holds `everybody`."""
        places = whole.places(self.everybody)
        among = whole.among(places[: len(self.rows)])
        if not len(self.represented):
            return among
        from scipy.sparse import csr_array

        owner = among.places(np.append(self.rows, self.representative))
        weights = (1 / np.bincount(owner)[owner]).astype(np.float32)
        average = csr_array((weights, (owner, places)), (len(self.rows), len(whole.rows)))
        mean, difference = (
            np.ascontiguousarray(average @ (average @ each).T) for each in (whole.mean, whole.difference)
        )
        return replace(among, mean=mean, difference=difference)
