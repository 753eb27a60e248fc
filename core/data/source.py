"""Where genotypes came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SNP_FORMATS = ("PLINK", "VCF", "EIGENSTRAT", "DArT", "Beagle")  # how the names of the formats that hold SNPs begin


@dataclass(frozen=True)
class Source:
    """What a result records of its input."""

    name: str = "genotypes"  # the stem that names the Q files
    settings: Mapping[str, str | int | bool | list[str] | None] = field(default_factory=dict)  # file names, layout
    params: Mapping[str, str] = field(default_factory=dict)  # STRUCTURE's mainparams and extraparams
    regions: tuple[tuple[str, str], ...] = ()  # each group and its region, where the file has both


@dataclass(frozen=True)
class Roster:
    """Every individual in the file, including those removed since. A labels file is matched against all of them."""

    ids: tuple[str, ...]  # as the file gave them
    names: tuple[str, ...]  # the IDs, or those of a labels file if the genotypes had none
    groups: tuple[str, ...] | None  # the file's own labels
    rows: tuple[int, ...]  # the places in `ids` of the individuals who are still in the data
    notes: tuple[str, ...] = ()  # the data's notes about labels, which are replaced when the labels are

    @classmethod
    def of(cls, samples: tuple[str, ...], groups: tuple[str, ...] | None) -> "Roster":
        return cls(samples, samples, groups, tuple(range(len(samples))))

    def pick(self, values: tuple[str, ...]) -> tuple[str, ...]:
        """From a value for each individual in the file, take the values of those still in the data."""
        return tuple(values[row] for row in self.rows)
