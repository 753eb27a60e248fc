"""The sheets of an Excel or OpenDocument workbook, each as the CSV that saving it would give."""

import csv
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from whichk.core.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of a zip, and of Office's older container
UNPACKED_BYTES = 1 << 28


def is_workbook(path: Path) -> bool:
    """Many programs give plain tables the ending .xls, so the first bytes must agree with the name."""
    if path.suffix.lower() not in SPREADSHEETS or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(4) in SIGNATURES
    except OSError:
        return False


def sheets_of(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and the text of each visible sheet that holds anything. Row n of a sheet is line n of its text."""
    import python_calamine as calamine

    empty = True
    try:
        if unpacked_size(path) > UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to more than {UNPACKED_BYTES >> 20} MB. Save its sheet as CSV UTF-8."
            )
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != calamine.SheetTypeEnum.WorkSheet or about.visible != calamine.SheetVisibleEnum.Visible:
                    continue
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.start:
                    text = io.StringIO()
                    text.write("\n" * sheet.start[0])
                    csv.writer(text, lineterminator="\n").writerows(map(_shown, row) for row in sheet.to_python())
                    empty = False
                    yield about.name, text.getvalue().encode()
    except calamine.PasswordError:
        raise InputError(f"{path.name} needs a password. Save it without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} is a workbook that cannot be read ({error}). Save it as CSV UTF-8.") from None
    if empty:
        raise InputError(f"{path.name} is empty.")


def unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _shown(cell: object) -> str:
    """A workbook stores every number as a float, so an allele or an ID such as 104 comes as 104.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else " ".join(str(cell).splitlines())
