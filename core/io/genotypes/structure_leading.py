"""Tell the leading columns of STRUCTURE input, such as a population or a flag, from the first loci by their values."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby

from whichk.core.errors import InputError
from whichk.core.io.genotypes.table import EXTRAS
from whichk.core.io.genotypes.words import NO_ALLELE, is_allele

Column = Sequence[str]


class Evidence(Enum):
    """The evidence that a column is no locus."""

    NONE = auto()
    CONSTANT = auto()  # all 0 or all 1: one population or a flag, but possibly a monomorphic locus
    GROUPS = auto()  # its values come in blocks of individuals, as a population's do
    FOREIGN_VALUES = auto()  # it has values that the later loci lack


def paired(ids: Column) -> bool:
    """Whether the values come in equal pairs, as IDs do with two rows per individual."""
    return len(ids) > 1 and ids[::2] == ids[1::2]


def count_leading(name: str, columns: list[tuple[str, ...]], width: int, has_ids: bool, n_rows: int, step: int) -> int:
    """The number of leading columns, which end where the columns begin to look like loci.

    Each early column is compared with the `later` ones, which are surely loci. `step` is the columns per locus.
    """
    text = [c for c, column in enumerate(columns[:EXTRAS]) if 2 * sum(map(is_allele, column)) < len(column)]
    leading = max(text[-1] + 1 if text else 0, int(has_ids))
    leading += (width - leading) % step
    later = columns[max(len(columns) // 2, min(6, len(columns) - 1)) :]
    alleles = {word for column in later for word in column}
    sizes = [int(word) for word in _alleles_in(tuple(alleles)) if word.isdecimal()]
    snps = 2 * sum(len(set(_alleles_in(column))) <= 2 for column in later) > len(later)
    varied = [column for column in later if len(set(_alleles_in(column))) > 1]
    inbred = n_rows == 2 and 4 * sum(map(paired, varied)) >= len(varied)

    def evidence(c: int) -> Evidence:
        column = columns[c]
        values = set(_alleles_in(column))
        runs = [len(list(rows)) for _, rows in groupby(column)]
        if n_rows == 2 and not paired(column):
            return Evidence.NONE
        if len(runs) == 1:
            is_foreign = column[0] == "-9" or (column[0] not in alleles and (len(later) > 10 or column[0] == "0"))
            return (
                Evidence.FOREIGN_VALUES
                if is_foreign
                else Evidence.CONSTANT
                if column[0] in ("0", "1")
                else Evidence.NONE
            )
        if snps:
            n_foreign = sum(word not in alleles and word != "-9" for word in column)
            is_foreign = len(values) > 2 or (len(later) > 10 and 5 * n_foreign > len(column))
        else:
            is_foreign = all(word.isdecimal() and 2 * int(word) < min(sizes, default=0) for word in values)
            is_foreign |= "0" not in alleles and 5 * column.count("0") > len(column)
        blocks = len(runs) == len(set(column)) and min(runs) >= 2 * n_rows
        groups = n_rows == 2 and not inbred and c == has_ids and len(values) > 1 and len(column) > 20
        return Evidence.FOREIGN_VALUES if is_foreign else Evidence.GROUPS if blocks or groups else Evidence.NONE

    def is_extra(c: int) -> bool:
        """Whether the `step` columns from `c` on are surely no locus."""
        evidences = [evidence(c + copy) for copy in range(step)]
        homozygous = step == 2 and c > has_ids and columns[c] == columns[c + 1]
        return Evidence.FOREIGN_VALUES in evidences or (Evidence.NONE not in evidences and not homozygous)

    def is_doubtful(c: int) -> bool:
        """Whether a column's values could be a locus's, but the way in which they pair up into calls is suspect."""
        if n_rows == 2:
            return not inbred and paired(columns[c]) and _expected_heterozygotes(columns[c]) >= 3
        if step == 1 or len(columns[c]) <= 20:
            return False
        first, second = (set(_alleles_in(column)) for column in columns[c : c + 2])
        half_zero_calls = sum((a == "0") != (b == "0") for a, b in zip(*columns[c : c + 2], strict=True))
        flag = "0" in alleles and 4 * half_zero_calls > len(columns[c]) and not _has_half_zero_call(later)
        apart = len(first | second) > 4 and 4 * len(first & second) < len(first | second)
        return flag or apart or (evidence(c) is Evidence.GROUPS and columns[c] != columns[c + 1])

    last = min(len(columns) - step, EXTRAS)
    while leading < last:
        # A doubtful column, such as the sex, counts as leading if one after it is surely no locus.
        sure = next((c for c in range(leading, last, step) if is_extra(c) or not is_doubtful(c)), None)
        if sure is not None and is_extra(sure) and (sure == leading or evidence(sure) is Evidence.FOREIGN_VALUES):
            leading = sure + step
        elif is_doubtful(leading):
            raise InputError(
                f"Column {leading + 1} of {name} may be the first locus, or a flag, a sex or a phenotype. Set the "
                f"number of leading columns ({leading} if it is a locus), or put mainparams beside the file."
            )
        else:
            break
    return leading


def _alleles_in(column: Column) -> list[str]:
    """The cells that are alleles, and not a likely missing code."""
    return [word for word in column if word != "0" and word[0] != "-" and word not in NO_ALLELE]


def _expected_heterozygotes(column: Column) -> float:
    """The heterozygotes expected under Hardy–Weinberg proportions, if the column is a locus with two rows per call."""
    counts = Counter(word for word in column if word[0] != "-")
    total = counts.total()
    return (total - sum(count * count for count in counts.values()) / max(total, 1)) / 2


def _has_half_zero_call(columns: list[tuple[str, ...]]) -> bool:
    """Whether any call has 0 beside another allele, given two columns for each locus."""
    columns = columns[len(columns) % 2 :]
    pairs = zip(columns[::2], columns[1::2], strict=True)
    return any((a == "0") != (b == "0") for first, second in pairs for a, b in zip(first, second, strict=True))
