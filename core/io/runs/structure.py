"""STRUCTURE's output."""

import re
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.columns import are_groups
from whichk.core.io.runs.run_record import RunRecord, check_k, last_number, proportions, read_output
from whichk.core.io.text import as_number

ID_LENGTH = 11  # STRUCTURE cuts IDs to this
INDIVIDUAL = re.compile(r"\s*\d+\s+(?:(?P<id>\S+)\s+)?\(\d+\)\s*(?P<pop>-?\d+)?\s*:(?P<rest>.*)")


def read_structure_output(path: Path) -> RunRecord:
    text = read_output(path).replace("\\par", "")  # WordPad's line ends
    sizes = [
        last_number(rf"^\s*(\d{{1,9}}) {what}\s*$", text) for what in ("individuals", "loci", "populations assumed")
    ]
    if None in sizes:
        raise InputError(f"{path.name} lacks STRUCTURE's run parameters: it is cut off, or not UTF-8 text.")
    n_samples, n_snps, k = (int(size or 0) for size in sizes)
    found = RunRecord(path, "STRUCTURE", check_k(path.name, k), n_samples=n_samples, n_snps=n_snps)
    # A line must follow, or the number may have lost its last digits.
    found.loglik = last_number(r"^\s*Estimated Ln Prob of Data\s*=\s*(\S+)\s*\n\s*\S", text)

    _, heading, table = text.partition("Inferred ancestry of individuals")
    if not heading:
        found.notes.append(f"{path.name} ends before the ancestry of individuals.")
        return found
    people = [row for line in table.partition("Estimated Allele")[0].splitlines() if (row := INDIVIDUAL.match(line))]
    if len(people) != n_samples or not people:
        raise InputError(
            f"{path.name} gives the ancestry of {len(people):,} of its {n_samples:,} individuals. "
            "It is cut off or damaged."
        )
    places = [f"individual {row + 1}" for row in range(n_samples)]
    rows = [_ancestry(person["rest"], person["pop"], k) for person in people]
    if None in rows:
        raise InputError(f"The ancestry of {places[rows.index(None)]} of {path.name} is not {k} proportions.")
    found.q = proportions(path.name, [row for row in rows if row], places)
    if all(person["id"] for person in people):
        found.samples = tuple(person["id"] for person in people)
    pops = tuple("" if person["pop"] in (None, "-9") else person["pop"] for person in people)
    found.labels = pops if are_groups(pops) else None
    return found


def _ancestry(text: str, pop: str | None, k: int) -> list[float] | None:
    """One individual's proportions, or None if they cannot be read."""
    own, *others = text.partition("(")[0].rstrip("* ").split("|")  # probability intervals come in brackets
    values = [as_number(word) for word in own.split()]
    if others:
        # With prior populations: the chance of being from the given one, and for each other one the
        # chances of a migrant 0, 1, 2, … generations back, which count for it together.
        shares = {pop: values}
        for other in filter(str.strip, others):
            which, _, chances = other.partition(":")
            shares[which.replace("Pop", "").strip()] = [as_number(word) for word in chances.split()]
        parts = [shares.get(str(cluster + 1), [None]) for cluster in range(k)]
        values = [None if None in part else sum(filter(None, part)) for part in parts]
    elif len(values) == k + 1:
        values = values[1:]  # the linkage model may put each individual's r first
    numbers = [value for value in values if value is not None]
    return numbers if len(numbers) == len(values) == k else None
