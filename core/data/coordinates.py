"""Where the individuals were sampled."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

EARTH_RADIUS = 6371.0088  # km, the mean radius


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Each individual's longitude and latitude in degrees, or else its x and y on a plane."""

    xy: NDArray[np.float64] = field(repr=False)  # N × 2; NaN for an individual without coordinates
    degrees: bool = True
    notes: tuple[str, ...] = ()  # sentences on the source of the coordinates, and on those that are missing or doubtful

    @property
    def known(self) -> NDArray[np.bool_]:
        """A mask of the individuals who have coordinates."""
        return np.isfinite(self.xy.sum(1))

    @property
    def unit(self) -> str:
        """The unit of distances."""
        return "km" if self.degrees else "map units"

    def take(self, rows: NDArray[np.intp]) -> "Coordinates":
        return replace(self, xy=self.xy[rows])

    def sites(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The distinct places (sites × 2), and each individual's site, which is −1 without coordinates."""
        site = np.full(len(self.xy), -1, np.intp)
        places, site[self.known] = np.unique(self.xy[self.known], axis=0, return_inverse=True)
        return places, site

    def separation(
        self, first: NDArray[np.intp], second: NDArray[np.intp]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For pairs of individuals: their distance, and the angle of the line between them, from 0 (east) to π.

        With degrees the distance is along a great circle, and the angle is that at the pair's mean latitude.
        """
        east, north = (self.xy[second] - self.xy[first]).T
        if not self.degrees:
            return np.hypot(east, north), np.arctan2(north, east) % np.pi
        east, north, latitude = np.radians((east + 180) % 360 - 180), np.radians(north), np.radians(self.xy[:, 1])
        cosine = np.cos(latitude)
        haversine = np.sin(north / 2) ** 2 + cosine[first] * cosine[second] * np.sin(east / 2) ** 2
        angle = np.arctan2(north, east * np.cos((latitude[first] + latitude[second]) / 2))
        return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(haversine.clip(0, 1))), angle % np.pi
