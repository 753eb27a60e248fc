"""Which columns of a table hold the individuals' IDs and groups."""

import re
from collections.abc import Sequence

from whichk.core.data.genotypes import numbered as numbered

# Each in order of preference.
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
    """A heading without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.lower())


def named(header: Sequence[str], names: Sequence[str], *, but: int | None = None) -> int | None:
    """The column with the most preferred of these names."""
    found = {plain(heading): column for column, heading in reversed(list(enumerate(header))) if column != but}
    return next((found[name] for name in names if name in found), None)


def are_groups(values: Sequence[str]) -> bool:
    """Whether a column that might also hold families or flags sorts individuals into populations."""
    groups = len(set(values))
    return groups >= 2 and len(values) >= groups * (2 if groups <= 30 else 5)


def ids_and_groups(
    header: Sequence[str], columns: Sequence[Sequence[str]]
) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """From the columns that stand beside a table's numbers, with their headings if there are any."""
    ids = named(header, ID_NAMES)
    if ids is None:
        unique = [column for column, values in enumerate(columns) if len(set(values)) == len(values)]
        # Of PLINK's family and individual ID, and of a row number and a name, the second.
        ids = 1 if unique[:2] == [0, 1] else next(iter(unique), None)
    elif not any(columns[ids]):
        ids = None
    groups = named(header, GROUP_NAMES, but=ids)
    if groups is None:
        free = (c for c in range(len(columns)) if not header or plain(header[c]) not in PLINK_NAMES[2:])
        groups = next((c for c in free if c != ids and are_groups(columns[c])), None)
    return (
        None if ids is None else tuple(columns[ids]),
        None if groups is None else tuple(columns[groups]),
    )
