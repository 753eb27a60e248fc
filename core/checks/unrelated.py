"""The individuals on whom axes are sought, once their relatives are set aside."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import Checks
from whichk.core.checks.similarity import Similarity


@dataclass(frozen=True, eq=False)
class Unrelated:
    """The individuals who stay. Where sibships were sought, the member who stays carries its sibship's mean similarity.

    With few loci, a population that was sampled as a few families would otherwise be lost. The mean of a family says
    as much of its population as two individuals do, and still counts once.
    """

    rows: Indices  # n rows of the data, in the canonical order
    family: Indices  # n: a number that the few who stay of one family share, and −1 for anybody else
    stood_for: Indices  # rows that were set aside and are averaged in
    stands_in: Indices  # for each of those, the row of its one relative who stays

    @classmethod
    def of(cls, rows: Indices, checks: Checks) -> "Unrelated":
        """Those of `rows` whom the checks keep."""
        kept, family = rows[~np.isin(rows, checks.set_aside)], np.full(rows.max() + 1, -1)
        for number, members in enumerate(checks.families):
            if len(staying := np.intersect1d(members, kept)) > 1:
                family[staying] = number
        pairs = [(pair.first, pair.second) for pair in checks.pairs if checks.relatives_by == "likelihood"]
        links = np.array(pairs + [pair[::-1] for pair in pairs], np.intp).reshape(-1, 2)
        gone, stays = links[np.isin(links[:, 0], np.setdiff1d(rows, kept)) & np.isin(links[:, 1], kept)].T
        relative = np.zeros_like(family)
        relative[gone] = stays
        stood_for = rows[np.bincount(gone, minlength=len(family))[rows] == 1]
        return cls(kept, family[kept], stood_for, relative[stood_for])

    def take(self, kept: NDArray[np.bool_]) -> "Unrelated":
        still = np.isin(self.stands_in, self.rows[kept])
        return Unrelated(self.rows[kept], self.family[kept], self.stood_for[still], self.stands_in[still])

    @property
    def everybody(self) -> Indices:
        """The rows whose calls go into the similarities."""
        return np.append(self.rows, self.stood_for)

    def similarity(self, alike: Similarity) -> Similarity:
        """The similarities among `rows`, from those of a sample that holds `everybody`."""
        places = alike.places(self.everybody)
        among = alike.among(places[: len(self.rows)])
        if not len(self.stood_for):
            return among
        from scipy.sparse import csr_array

        owner = among.places(np.append(self.rows, self.stands_in))
        shares = (1 / np.bincount(owner)[owner]).astype(np.float32)
        average = csr_array((shares, (owner, places)), (len(self.rows), len(alike.rows)))
        mean, difference = (
            np.ascontiguousarray(average @ (average @ each).T) for each in (alike.mean, alike.difference)
        )
        return replace(among, mean=mean, difference=difference)
