"""Explore's phase map, which adapts its boundaries to the sample's size and kind of marker."""

from whichk.app.figures.phase_map import CurrentSettingsMap
from whichk.core.simulation.settings import NUMBERS, USUAL_LOCI


class SampleMap(CurrentSettingsMap):
    def show_sample(self, n_samples: int, n_snps: int, ploidy: int, markers: str) -> None:
        """The boundary for a finite sample describes only SNPs, and is hidden for other markers."""
        snps = markers == "snps"
        if snps:
            self.show_boundaries(n_samples, n_snps, ploidy)
        else:
            self.show_boundaries(NUMBERS["n_samples"].default, USUAL_LOCI["snps"])
        finite = self.boundary_keys[-1]
        finite.visible = finite.layers[0].visible = snps
