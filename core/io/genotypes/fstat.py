"""FSTAT: a line with the numbers of populations and loci, the highest allele and its digits; the loci; the calls."""

from dataclasses import replace
from pathlib import Path

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.genepop import digits_apart
from whichk.core.io.genotypes.words import Codes, as_calls, polyploid, stacked
from whichk.core.io.text import GAPS, Sheet, read_lines, tidy
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted


def read_fstat(path: Path, request: Request) -> Genotypes:
    name = path.name
    (_, first), *lines = read_lines(path)
    n_groups, n_loci, _, digits = map(int, first.split())
    loci, body = [tidy(line) for _, line in lines[:n_loci]], lines[n_loci:]
    if not body:
        raise InputError(f"{name} is cut off: it has no individuals after the names of its {n_loci:,} loci.")
    request.admit(name, len(body), n_loci)
    codes = Codes(name)
    groups, rows = [], []
    for index, (number, line) in enumerate(body):
        scheduler.progress(f"Reading {name}", index / len(body))
        scheduler.checkpoint()
        group, *calls = line.split()
        if len(calls) != n_loci:
            raise InputError(
                f"Line {number:,} of {name} has {counted(len(calls), 'call')}, but the first line gives "
                f"{counted(n_loci, 'locus', 'loci')}. The file is cut off or damaged."
            )
        groups.append(group)
        rows.append(codes.row(calls))
    if len(last := loci[-1].split()) == n_loci + 1 and all(map(str.isdecimal, last)):
        raise InputError(f"{name} names fewer loci than the {n_loci:,} that its first line gives.")

    def at(word: str) -> str:
        return f"{next(number for number, line in body if word in line.split()[1:]):,} of {name} has {quoted(word)}"

    called = [word for word in codes if word not in GAPS and word.strip("0")]
    long = [word for word in called if len(word) > 2 * digits]
    if len(long) > 1 and all(len(word) >= 3 * digits - 1 and word.isdecimal() for word in long):
        raise polyploid(name, f"line {at(long[0])}, with {counted(digits, 'digit')} for each allele")
    if wrong := long + [word for word in called if not word.isdecimal()]:
        raise InputError(f"Line {at(wrong[0])}, but a call is two alleles of {counted(digits, 'digit')}, or 0.")
    ploidy = 2 if any(len(word) > digits for word in called) else 1
    if ploidy == 2 and (short := [word for word in called if len(word) <= digits]):
        raise InputError(f"Line {at(short[0])}, which is one allele, among diploid calls. Write a missing call as 0.")
    alleles, names = codes.split(stacked(rows), lambda word: digits_apart(word, digits, ploidy))
    data = as_calls(alleles, names, ["0"], None, groups, loci)
    if len(set(groups)) != n_groups:
        doubt = f"The first line of {name} gives {counted(n_groups, 'population')}, but it holds {len(set(groups)):,}."
        return replace(data, notes=(doubt, *data.notes))
    return data


def _recognised(_: Path, sheet: Sheet) -> bool:
    if len(sheet.lines) < 2:
        return False
    numbers, locus = (line.split() for _, line in sheet.lines[:2])
    counts = len(numbers) == 4 and all(word.isdecimal() and len(word) < 9 and int(word) for word in numbers)
    return (
        counts and numbers[3] in ("1", "2", "3") and (len(locus) == 1 or not locus[-1].isdecimal() or len(locus) == 2)
    )


FORMAT = Format("FSTAT", read_fstat, recognised=_recognised)
