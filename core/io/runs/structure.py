"""STRUCTURE's results files and screen output, and CLUMPP's files, which hold the same rows."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.columns import are_groups, numbered
from whichk.core.io.runs.run_record import (
    NoRun,
    RunRecord,
    check_k,
    last_count,
    last_number,
    number_in,
    proportions,
    read_output,
    split_runs,
)

ID_LENGTH = 11  # STRUCTURE cuts IDs to this
BANNER = rb"STRUCTURE by Pritchard"
INDIVIDUAL = re.compile(rb"\W*(?P<row>\d+)\s+(?:(?P<id>\S+)\s+)?\(\d+\)\s*(?P<pop>-?\d+)?\s*:(?P<rest>.*)")
POPULATION = re.compile(rb"\W*(?P<row>\d+)\s*:(?P<rest>.*?)(?:\s(?P<size>\d+))?\s*$")
ON_SCREEN = re.compile(rb'^(Reading file "|Finished initialization|Final results printed)', re.MULTILINE)
SCREEN = "STRUCTURE's screen output"


def read_structure_output(path: Path) -> list[RunRecord]:
    output = read_output(path).replace(b"\\par", b"")  # WordPad's line ends
    on_screen = bool(ON_SCREEN.search(output))
    runs = []
    for part, text in split_runs(BANNER, output).items():
        n_samples, n_snps, k = (
            last_count(rb"^\s*(\d{1,9}) %s\s*$" % what, text)
            for what in (b"individuals", b"loci", b"populations assumed")
        )
        if n_samples is None or n_snps is None or k is None:
            if on_screen:
                continue
            error = InputError if path.name.endswith("_f") else NoRun
            raise error(f"{path.name} lacks STRUCTURE's run parameters: it is cut off, or not UTF-8 text.")
        if _is_snapshot(text):
            raise NoRun(f"{path.name} is a snapshot from partway through a run (INTERMEDSAVE).")
        program = SCREEN if on_screen else "STRUCTURE"
        run = RunRecord(path, program, check_k(path.name, k), n_samples=n_samples, n_snps=n_snps, part=part)
        # A line must follow, or the number may have lost its last digits.
        run.loglik = last_number(rb"^\s*Estimated Ln Prob of Data\s*=\s*(\S+)\s*\n\s*\S", text)
        if on_screen:  # the ancestry on screen is the chain's last state, not its mean
            run.echo = b"".join(re.findall(rb"(?:Command line arguments|Output File):.*", text))
        else:
            _read_ancestry(run, text)
        runs.append(run)
    if not runs:
        raise NoRun(f"{path.name} is the screen output of a run that did not finish.")
    return runs


def _is_snapshot(text: bytes) -> bool:
    """Whether the results were saved partway through the run."""
    footer = text[-5000:]
    if not last_count(rb"INTERMEDSAVE=(\d+)", footer):
        return False
    return (last_count(rb"^\s*(\d+) Reps", text) or 0) < (last_count(rb"NUMREPS=(\d+)", footer) or 0)


def _read_ancestry(run: RunRecord, text: bytes) -> None:
    _, heading, table = text.partition(b"Inferred ancestry of individuals")
    if not heading:
        run.notes.append(f"{run.path.name} ends before the ancestry of individuals.")
        return
    people = [row for line in table.partition(b"Estimated Allele")[0].splitlines() if (row := INDIVIDUAL.match(line))]
    if len(people) != run.n_samples or not people:
        raise InputError(
            f"{run.path.name} gives the ancestry of {len(people):,} of its {run.n_samples:,} individuals. "
            "It is cut off or damaged."
        )
    _set_ancestry(run, people)


def read_clumpp(path: Path) -> list[RunRecord]:
    """An indfile or a popfile. A run ends where the numbering starts again."""
    blocks: list[list[re.Match[bytes]]] = []
    for number, line in enumerate(read_output(path).splitlines(), 1):
        if row := INDIVIDUAL.match(line) or POPULATION.match(line):
            if not blocks or row["row"] == blocks[0][0]["row"]:
                blocks.append([])
            blocks[-1].append(row)
        elif line.strip(b" \t\x1a"):
            raise NoRun(f"Line {number:,} of {path.name} is not a row of a CLUMPP file.")
    if any(int(row.groupdict().get("size") or 1) > 1 for block in blocks for row in block):
        raise NoRun(f"{path.name} holds the means of populations; the indfile has the individuals.")
    if len({len(block) for block in blocks}) != 1:
        raise InputError(f"The runs in {path.name} differ in length. It is cut off or damaged.")
    k = check_k(path.name, len(blocks[0][0]["rest"].split()))
    runs = []
    for number, block in enumerate(blocks, 1):
        run = RunRecord(path, "CLUMPP", k, n_samples=len(block), part=f", run {number}" if blocks[1:] else "")
        _set_ancestry(run, block)
        run.samples = None if run.samples == numbered(len(block)) else run.samples
        runs.append(run)
    return runs


def _set_ancestry(run: RunRecord, rows: Sequence[re.Match[bytes]]) -> None:
    """Give `run` the Q, the populations and the IDs in these rows, each of which is one individual's."""
    individuals, name = [row.groupdict() for row in rows], run.path.name + run.part
    places = [f"individual {row + 1}" for row in range(len(individuals))]
    ancestries = [_ancestry(individual["rest"], individual.get("pop"), run.k or 0) for individual in individuals]
    if None in ancestries:
        raise InputError(f"The ancestry of {places[ancestries.index(None)]} of {name} is not {run.k} proportions.")
    run.q = proportions(name, [row for row in ancestries if row], places)
    pops = tuple(
        "" if individual.get("pop") in (None, b"-9") else individual["pop"].decode() for individual in individuals
    )
    run.labels = pops if are_groups(pops) else None
    if all(individual.get("id") for individual in individuals):
        try:  # decoded as incomplete, since STRUCTURE may have cut an ID in the middle of a letter
            run.samples = tuple(codecs.utf_8_decode(individual["id"], "strict", False)[0] for individual in individuals)
        except UnicodeDecodeError:
            run.notes.append("The IDs in STRUCTURE's output are not UTF-8 text, so individuals go by their order.")


def _ancestry(text: bytes, pop: bytes | None, k: int) -> list[float] | None:
    """One individual's proportions, or None if they cannot be read."""
    own, *others = text.partition(b"(")[0].rstrip(b"* ").split(b"|")  # probability intervals come in brackets
    values = [number_in(word) for word in own.split()]
    if others:
        # With prior populations, a row has the probability of being from the given population, and then for each other
        # one the probabilities of a migrant 0, 1, 2, … generations back. They sum to that cluster's ancestry.
        by_population = {pop: values}
        for other in filter(bytes.strip, others):
            which, _, chances = other.partition(b":")
            by_population[which.replace(b"Pop", b"").strip()] = [number_in(word) for word in chances.split()]
        parts = [by_population.get(b"%d" % (cluster + 1), [None]) for cluster in range(k)]
        values = [None if None in part else sum(filter(None, part)) for part in parts]
    elif len(values) == k + 1:
        values = values[1:]  # the linkage model may put each individual's r first
    numbers = [value for value in values if value is not None]
    return numbers if len(numbers) == len(values) == k else None
