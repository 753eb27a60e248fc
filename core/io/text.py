"""Find the members of a file set, and read text as lines and cells."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from whichk.core.errors import InputError
from whichk.core.files import opened
from whichk.core.io import limits
from whichk.core.runtime import scheduler
from whichk.core.wording import quoted

BLANK = re.compile(r'[\s,;"\x1a]*')
# The spellings of a missing value.
GAPS = frozenset(("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "-", "?"))
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # how a cell begins that a spreadsheet would run
INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060"))  # soft hyphens and zero-width marks
CELL_LINES = 20  # a quote that stays open for longer is a stray one
# A comma that cannot be a thousands separator.
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))([eE][-+]?\d+)?")


def stem(path: Path) -> str:
    """A file's name without its ending, and without .gz or .zst."""
    return Path(re.sub(r"(?i)\.(gz|zst)$", "", path.name)).stem


def beside(path: Path, endings: Sequence[str], own: str = "") -> Path | None:
    """The member of the same file set that has one of these endings, or None.

    `own` is the ending of `path` itself, which is needed if it has two dots, as .012.pos does.
    """
    names = (_prefix(path, own) + form for ending in endings for form in (ending, ending + ".gz", ending.upper()))
    return next((path.with_name(name) for name in names if path.with_name(name).is_file()), None)


class MissingCompanion(InputError):
    """A file of a set is not there, which a later drop on the page may yet bring."""


def companion(path: Path, *endings: str, own: str = "") -> Path:
    """Like `beside`, but raises `MissingCompanion` if there is no such file."""
    member = beside(path, endings, own)
    if member is None:
        raise MissingCompanion(
            f"{path.name} cannot be read without {_prefix(path, own)}{endings[0]}, which is missing."
        )
    return member


def _prefix(path: Path, ending: str) -> str:
    return path.name[: path.name.lower().rindex(ending)] if ending else stem(path)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and the text of each line that holds anything."""
    with opened(path) as file:
        limits.check_text_size(path.name, file)
        n_lines = 0
        with io.TextIOWrapper(file, "utf-8-sig") as text:
            for number, line in enumerate(text, 1):
                if number > 2 * limits.SNPS:
                    raise InputError(f"{path.name} has more than {2 * limits.SNPS:,} lines.")
                if len(line) > 10_000 or not number % 10_000:
                    scheduler.checkpoint()
                if "\0" in line:
                    raise holds_nul(path.name)
                if not BLANK.fullmatch(line):
                    n_lines += 1
                    yield number, line.rstrip("\n")
        if not n_lines:
            raise InputError(f"{path.name} is empty.")


def holds_nul(name: str) -> InputError:
    return InputError(f"{name} has NUL bytes, so it is no text, or a crash or a failed copy damaged it. Copy it again.")


def words_of(line: str) -> list[str]:
    """Split a line at spaces and tabs. As in PLINK, a non-breaking space is part of a name."""
    return line.split() if line.isascii() else [tidy(word) for word in re.split(r"[ \t]+", line.strip())]


def is_hash_id(word: str) -> bool:
    """Whether a line's first word is an ID such as "#12", as opposed to the start of a comment or a header."""
    return word.startswith("#") and word[1:2].isdecimal()


def read_words(path: Path, least: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the words of each line that is no comment. A line with fewer than `least` is refused."""
    for number, line in read_lines(path):
        words = words_of(line)
        if words[0].startswith("#") and not (is_hash_id(words[0]) and len(words) >= least):
            continue
        if len(words) < least:
            raise InputError(f"Line {number:,} of {path.name} has {len(words)} columns, but needs {least}.")
        yield number, words


def tidy(cell: str) -> str:
    """One spelling for texts that look the same: plain single spaces, and accents joined to their letters."""
    return " ".join((cell if cell.isascii() else unicodedata.normalize("NFC", cell.translate(INVISIBLE))).split())


def unguarded(cell: str) -> str:
    """Remove the apostrophe that whichk adds to keep a spreadsheet from running a cell as a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip(" ").startswith(FORMULA) else cell


def as_number(cell: str) -> float | None:
    """The finite number that a cell spells, or None."""
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number, with either a decimal point or a decimal comma."""
    return as_number(cell.replace(",", ".")) is not None


def _records(name: str, lines: list[tuple[int, str]], delimiter: str, whole: bool) -> Iterator[tuple[int, str]]:
    """Join the lines of a quoted cell that has line breaks, as spreadsheets write. The breaks become spaces."""
    start = 0
    while start < len(lines):
        number, text = lines[start]
        taken = 1
        if text.count('"') % 2:
            ahead = [line for _, line in lines[start : start + CELL_LINES]]
            reader = csv.reader([*ahead, ""], delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                next(reader)
                taken = reader.line_num
            if taken > len(ahead) and not whole:
                taken = 1
            elif taken > len(ahead):
                raise InputError(f"Line {number:,} of {name} has a quote that never ends.")
            text = " ".join(ahead[:taken])
        yield number, text
        start += taken


def _split(text: str, delimiter: str) -> list[str]:
    if '"' not in text:
        return text.split(delimiter.strip(" ") or None)
    if delimiter == " ":
        text = text.strip().replace("\t", " ")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


@dataclass(frozen=True)
class Sheet:
    """A delimited text file. Lines are split on demand, as a wide table's cells would not fit in memory."""

    name: str
    lines: list[tuple[int, str]]
    delimiter: str  # a space stands for any run of white space

    @classmethod
    def of(cls, name: str, lines: list[tuple[int, str]], *, whole: bool = True) -> "Sheet":
        """Make a sheet, and detect its delimiter. Lines that are not the `whole` file may end within a quote."""
        last = [line[:2000].strip(" ") for _, line in lines[-20:]]
        marks = (mark for mark in "\t;," if 2 * sum(len(_split(line, mark)) > 1 for line in last) >= len(last) + 1)
        delimiter = next(marks, " ")
        return cls(name, list(_records(name, lines, delimiter, whole)), delimiter)

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        return cls.of(path.name, list(read_lines(path)))

    def cells(self, line: tuple[int, str]) -> list[str]:
        """One of `lines`, split into cells without surrounding spaces."""
        number, text = line
        try:
            cells = _split(text, self.delimiter)
        except csv.Error:
            raise InputError(f"Line {number:,} of {self.name} has a quote that never ends.") from None
        if not text.isascii() or (self.delimiter != " " and "  " in text):
            return list(map(tidy, cells))
        return [cell.strip() for cell in cells] if self.delimiter != " " and " " in text else cells

    def rows(self) -> tuple[list[list[str]], list[tuple[int, list[str]]]]:
        """Split a narrow table into cells. Returns any title rows, and the numbered rows without empty columns."""
        rows = [(line[0], self.cells(line)) for line in self.lines]
        filled = [len(cells) - cells.count("") for _, cells in rows]
        usual = Counter(reversed(filled)).most_common(1)[0][0]
        start = filled.index(usual)
        padded = rows[start:]
        width = max(len(cells) for _, cells in padded)
        for _, cells in padded:
            cells += [""] * (width - len(cells))
        used = [column for column in range(width) if any(cells[column] for _, cells in padded)]
        if len(used) < width:
            padded = [(number, [cells[column] for column in used]) for number, cells in padded]
        return [cells for _, cells in rows[:start]], padded

    def has_decimal_commas(self) -> bool:
        cells = (cell for line in self.lines[-20:] for cell in self.cells(line)[-20:])
        return any(DECIMAL_COMMA.fullmatch(cell) for cell in cells)

    def numbers(self, number: int, cells: Sequence[str], decimal_commas: bool) -> list[float]:
        """Convert the cells of line `number` to floats, or raise an error that names the bad cell."""
        return self.column(itertools.repeat(number), cells, decimal_commas)

    def column(self, numbers: Iterable[int], cells: Sequence[str], decimal_commas: bool) -> list[float]:
        """Like `numbers`, for one cell from each of the lines with these `numbers`."""
        # Swap commas and points, so that a thousands point beside decimal commas is refused.
        swap = {44: ".", 46: ","}
        spelt = [cell.translate(swap) for cell in cells] if decimal_commas else cells
        with suppress(ValueError):  # a call of `as_number` for each cell takes three times as long
            floats = list(map(float, spelt))
            if math.isfinite(sum(floats)) and "_" not in "".join(spelt):
                return floats
        values = list(map(as_number, spelt))
        if None in values:
            number, cell = next((n, c) for n, c, value in zip(numbers, cells, values, strict=False) if value is None)
            shown = quoted(cell) if cell else "an empty cell"
            raise InputError(
                f"Line {number:,} of {self.name} has {shown} where a plain number such as "
                f"{'-1234,5' if decimal_commas else '-1234.5'} must be."
            )
        return cast(list[float], values)
