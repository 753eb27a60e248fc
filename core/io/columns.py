"""Which columns of a table hold the individuals' IDs and groups."""

import re
from collections.abc import Sequence

from whichk.core.data.genotypes import numbered as numbered

# Headings, as `plain` spells them, in order of preference.
ID_NAMES = (
    *("iid", "individualid", "sampleid", "indid", "id", "individual", "sample", "ind", "indiv", "indv"),
    *("samplename", "name", "samples", "individuals", "accession", "taxa"),
)
GROUP_NAMES = (
    *("pop", "population", "popid", "populationid", "popname", "populationname", "pops", "populations"),
    *("group", "label", "labels", "cluster", "strata", "breed", "site", "locality", "location", "region"),
    "species",
)
PLINK_NAMES = ("fid", "familyid", "pat", "mat", "sex", "phenotype")
NAMES = frozenset((*ID_NAMES, *GROUP_NAMES, *PLINK_NAMES))
SNP_NAMES = frozenset(("snp", "snpid", "marker", "locus", "rsid", "rs", "variant", "chrom", "chr", "pos"))


def plain(heading: str) -> str:
    """A heading in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.lower())


def named(header: Sequence[str], names: Sequence[str], *, but: int | None = None) -> int | None:
    """The column whose heading comes first in `names`, ignoring column `but`. None if no heading is among them."""
    column_of = {plain(heading): column for column, heading in reversed(list(enumerate(header))) if column != but}
    return next((column_of[name] for name in names if name in column_of), None)


def are_groups(values: Sequence[str]) -> bool:
    """Whether a column sorts individuals into a few populations, as opposed to many small families or one flag."""
    groups = len(set(values))
    return groups >= 2 and len(values) >= groups * (2 if groups <= 30 else 5)


def ids_and_groups(
    header: Sequence[str], columns: Sequence[Sequence[str]]
) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """Pick the IDs and the groups among a table's `columns` that hold no data. `header` may be empty."""
    ids = named(header, ID_NAMES)
    if ids is None:
        unique = [column for column, values in enumerate(columns) if len(set(values)) == len(values)]
        # If the first two are both unique, as PLINK's family and individual IDs or a row number and a name, take the
        # second.
        ids = 1 if unique[:2] == [0, 1] else next(iter(unique), None)
    elif not any(columns[ids]):
        ids = None
    groups = named(header, GROUP_NAMES, but=ids)
    if groups is None:
        candidates = (c for c in range(len(columns)) if not header or plain(header[c]) not in PLINK_NAMES[2:])
        groups = next((c for c in candidates if c != ids and are_groups(columns[c])), None)
    return (
        None if ids is None else tuple(columns[ids]),
        None if groups is None else tuple(columns[groups]),
    )
