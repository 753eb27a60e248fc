"""Genepop: a title, the loci's names, and each population after a line `Pop`, with a call such as 0102 or 104106."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.alleles import FEWEST_HAPLOID_CALLS, allele_numbers
from whichk.core.data.genotypes import Genotypes, numbered
from whichk.core.errors import InputError
from whichk.core.files import opened, opened_text, suffix
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.words import Coded, Codes, as_calls, polyploid, stacked
from whichk.core.io.text import GAPS, Sheet, read_lines, tidy
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed, quoted

POP = re.compile(r"(?i)\s*pop(?:\s+([^,]*?))?[\s,;]*")
NUMBERED_POP = re.compile(r"(?i)\s*(pop[^,]*?)[\s,;]*")  # such as Pop2; tried only below the list of loci
SIGNATURE = rb"[\r\n][ \t]*(?i:pop)\b[^,\r\n]{0,60},*[\r\n]+[^,\r\n]*,[ \t]*\d\d+([ \t]+\d\d|(,\d{4,6})*[ \t]*[\r\n])"
NUMBERING = "0123456789_-. "
# Whichk's title line goes on with the populations' names as JSON, since Genepop has no place for them.
TITLE = "Populations: "


def read_genepop(path: Path, request: Request) -> Genotypes:
    name = path.name
    lines = list(read_lines(path))
    with opened_text(path) as text:  # the title may be empty
        title = lines.pop(0)[1] if text.readline().rstrip("\n") == lines[0][1] else ""
    first = next((index for index, (_, line) in enumerate(lines) if POP.fullmatch(line)), None)
    if first is None:
        raise InputError(f"{name} has no line `Pop`, so it is cut off or no Genepop file.")
    loci = [tidy(word) for _, line in lines[:first] for word in re.split(r"[,\t]", line) if word.strip()]

    codes = Codes(name)
    ids: list[str] = []
    groups: list[tuple[str, int]] = []  # each population's name on its `Pop` line, if any, and its first individual
    calls: list[list[Coded]] = []  # an individual may go on over several lines
    numbers: list[int] = []
    for number, line in lines[first:]:
        scheduler.progress(f"Reading {name}", number / lines[-1][0])
        scheduler.checkpoint()
        if match := POP.fullmatch(line) or (NUMBERED_POP.fullmatch(line) if "," not in line[:200] else None):
            groups.append((tidy(match[1] or ""), len(ids)))
            continue
        before, comma, rest = line.partition(",")
        if comma:
            request.admit(name, len(ids) + 1, len(loci))
            ids.append(tidy(before))
            calls.append([])
            numbers.append(number)
        elif len(ids) == groups[-1][1] or not line.split()[0].isdecimal():
            raise InputError(f"Line {number:,} of {name} has no comma after the individual's name.")
        calls[-1].append(codes.row(rest.replace(",", " ").split() if comma else line.split()))
    if not ids:
        raise InputError(f"{name} lists no individuals.")
    rows = [np.concatenate(parts) for parts in calls]
    calls.clear()
    loci, title_is_locus = _named_loci(loci, title, len(rows[0]))
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != len(loci):
            raise InputError(
                f"Line {number:,} of {name} has {counted(len(row), 'call')}, but the file names "
                f"{counted(len(loci), 'locus', 'loci')}. It is cut off or damaged."
            )

    samples, labels = _ids_and_populations(ids, groups, title)
    data = _from_digits(stacked(rows), codes, loci, numbers, samples, labels)
    return replace(data, notes=(f"{name} has no title line.",) * title_is_locus + data.notes)


def _named_loci(loci: list[str], title: str, count: int) -> tuple[list[str], bool]:
    """The loci's names, and whether the "title" was really the first of them. `count` is the calls per individual.

    Names on a single line may be separated by spaces.
    """
    spaced = " ".join(loci).split()
    untitled = [*(tidy(word) for word in title.split(",") if word.strip()), *loci]
    if len(loci) == 1 and len(spaced) == count:
        return spaced, False
    return (untitled, True) if len(untitled) == count != len(loci) and " " not in "".join(untitled) else (loci, False)


def _ids_and_populations(
    ids: list[str], groups: list[tuple[str, int]], title: str
) -> tuple[Sequence[str], Sequence[str]]:
    """Each individual's ID and population.

    A population's name is the first there is of: its name in whichk's title line, the name on its `Pop` line, the
    common start of its IDs, its last ID (Genepop's own convention), and its number. Last IDs that differ only in their
    numbers, such as x9 and x19, are not used.
    """
    ends = [start for _, start in groups[1:]] + [len(ids)]
    blocks = [(name, ids[start:end]) for (name, start), end in zip(groups, ends, strict=True) if end > start]
    on_pop_lines, members = zip(*blocks, strict=True)
    shared = all(len(set(own)) == 1 for own in members) and len(set(ids)) < len(ids)
    stems = [os.path.commonprefix(own) for own in members]  # noqa: RUF071 (no paths)
    lasts = [own[-1] for own in members]
    choices = [
        on_pop_lines,
        stems if shared else [stem.rstrip(NUMBERING) for stem in stems],
        lasts if _are_names([last.rstrip(NUMBERING) for last in lasts]) and lasts[1:] else [""],
    ]
    names = next(filter(_are_names, choices), [f"Pop {n}" for n in numbered(len(members))])
    with suppress(ValueError):
        written = json.loads(title.removeprefix(TITLE)) if title.startswith(f"{TITLE}[") else []
        names = list(map(str, written)) if len(written) == len(members) else names
    numbers = numbered(len(ids))
    samples = numbers if shared else [own or number for own, number in zip(ids, numbers, strict=True)]
    return samples, [name for name, own in zip(names, members, strict=True) for _ in own]


def _are_names(words: Sequence[str]) -> bool:
    return all(words) and len(set(words)) == len(words)


def _from_digits(
    table: Coded, codes: Codes, loci: list[str], line_numbers: list[int], samples: Sequence[str], labels: Sequence[str]
) -> Genotypes:
    """Decode the calls. Each locus has its own width: two or three digits per allele, and one allele or two."""
    name, words = codes.name, list(codes)

    def at(wrong: np.ndarray) -> str:
        row, locus = np.argwhere(wrong)[0]
        return f"{line_numbers[row]:,} of {name} has {quoted(words[table[row, locus]])} at {loci[locus]}"

    def width(word: str) -> int:
        """A call's number of digits: 0 if it is missing, and 1 if it is no number."""
        if word in GAPS or not word.strip("0"):
            return 0
        # A spreadsheet drops a leading 0.
        return 1 if not word.isdecimal() else 6 if len(word) == 5 else min(len(word), 99)

    widths = np.array(list(map(width, words)), np.uint8)[table]
    if (too_long := np.isin(widths, (8, 9, 12, 18))).sum() > 1:
        raise polyploid(name, f"line {at(too_long)}")
    if (odd := ~np.isin(widths, (0, 2, 3, 4, 6))).any():
        raise InputError(f"Line {at(odd)}, but a Genepop call has two or three digits for each allele.")
    widest = widths.max(0)
    # A haploid among diploids has half the digits in every call.
    haploid = ((2 * widths == widest) | (widths == 0)).all(1) & (np.count_nonzero(widths, 1) >= FEWEST_HAPLOID_CALLS)
    if (short := (widths > 0) & (widths < widest) & ~haploid[:, None]).any():
        raise InputError(
            f"Line {at(short)}, where other calls have more digits. Either leading zeros were lost, or haploid and "
            f"diploid individuals are mixed. A haploid needs {FEWEST_HAPLOID_CALLS} or more calls, all of one allele."
        )
    ploidy = 2 if (widest > 3).sum() >= ((widest > 0) & (widest <= 3)).sum() else 1
    has_usual_ploidy = (widest == 0) | ((widest > 3) == (ploidy == 2))
    notes: tuple[str, ...] = ()
    if skipped := [locus for locus, keep in zip(loci, has_usual_ploidy, strict=True) if not keep]:
        kind = "haploid" if ploidy == 2 else "diploid"
        notes = (f"Skipped {counted(len(skipped), f'{kind} locus', f'{kind} loci')}: {listed(skipped)}.",)
        table, loci = (
            table.compress(has_usual_ploidy, axis=1),
            [locus for locus, keep in zip(loci, has_usual_ploidy, strict=True) if keep],
        )

    def alleles_of(word: str) -> list[str]:
        if ploidy == 2 and width(word) in (2, 3):
            return [str(int(word)), "0"]
        return digits_apart(word, max(width(word) // ploidy, 1), ploidy)

    alleles, names = codes.split(table, alleles_of)
    data = as_calls(alleles, names, ["0"], samples, labels, loci)
    return replace(data, notes=(*notes, *data.notes))


def digits_apart(word: str, digits: int, ploidy: int) -> list[str]:
    """The alleles of a call such as 0912, with 0 for a missing one."""
    value = int(word) if word.isdecimal() else 0
    return list(map(str, divmod(value, 10**digits))) if ploidy == 2 else [str(value)]


def write_genepop(data: Genotypes, path: str | PathLike[str]) -> Path:
    """Write three digits for each allele, with a `Pop` wherever the group changes and the groups' names in the title.

    Unless all alleles are numbers from 1 to 999, each locus's are numbered. Commas in names become underscores.
    """
    loci = data.loci
    values = allele_numbers(data)
    if values.max() > 999:
        raise InputError("A Genepop file has room for 999 alleles at a locus.")

    def safe(name: str) -> str:
        return tidy(name.replace(",", "_"))

    ids = [""] * data.n_columns if loci.id is None else loci.id.tolist()
    ids = [name if name.strip(".") else f"locus{index + 1}" for name, index in zip(ids, loci.index, strict=True)]
    groups = data.labels or ("",) * data.n_samples
    runs = [(label, list(rows)) for label, rows in groupby(range(data.n_samples), groups.__getitem__)]
    text = np.full((data.n_snps, 1 + 3 * data.ploidy), ord(" "), np.uint8)
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        names = json.dumps([label for label, _ in runs], ensure_ascii=False)
        file.write(f"{TITLE}{names}\n" if data.labels else "Genotypes from whichk\n")
        file.writelines(f"{safe(ids[column])}\n" for column in loci.edges[:-1])
        for _, rows in runs:
            file.write("Pop\n")
            for row in rows:
                scheduler.checkpoint()
                text[:, 1:] = (values[row, :, :, None] // (100, 10, 1) % 10 + ord("0")).reshape(data.n_snps, -1)
                file.write(f"{safe(data.samples[row])} ,{text.tobytes().decode()}\n")
    return Path(path)


def _recognised(path: Path, sheet: Sheet) -> bool:
    """Recognise the files that the signature misses: a .gen that is not IMPUTE's, or one with a long list of loci."""
    lines = [line for _, line in sheet.lines]
    if suffix(path) == ".gen":
        return not all(len(line.split(maxsplit=8)) > 8 and "," not in line for line in lines[:3])
    one_a_line = len(set(lines)) > 99 and all(len(line.split()) == 1 and "," not in line for line in lines[1:])
    if not (one_a_line or any(map(POP.fullmatch, lines[2:3]))):
        return False
    with opened(path) as file:
        return bool(re.search(SIGNATURE, file.read(1 << 24)))


FORMAT = Format("Genepop", read_genepop, (".genepop",), signature=SIGNATURE, recognised=_recognised)
