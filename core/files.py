"""Opening users' files, plain or gzipped, with an error that names the cause where that fails."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from whichk.core.errors import InputError
from whichk.core.workbook import is_workbook, sheets_of

GZIP = b"\x1f\x8b"
UNPACK = "which is not read. Unpack it first, or bring a zip or a gzip file."
# Kinds of file that no reader takes: a pattern of their first bytes, and what to tell the user.
UNREADABLE = (
    (rb"(?s).{257}ustar[ \0]", f"a tar archive, {UNPACK}"),
    (rb"BZh\d1AY&SY", f"compressed with bzip2, {UNPACK}"),
    (rb"\xfd7zXZ\0", f"compressed with xz, {UNPACK}"),
    (rb"\x28\xb5\x2f\xfd", f"compressed with Zstandard, {UNPACK}"),
    (rb"7z\xbc\xaf", f"a 7-Zip archive, {UNPACK}"),
    (rb"Rar!\x1a", f"a RAR archive, {UNPACK}"),
    (rb"\xff\xfe|\xfe\xff|\0?([\t-~]\0){8}", "UTF-16 text. Save it as UTF-8 (Excel: CSV UTF-8)."),
)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked if it is gzipped, or a workbook's first sheet as CSV.

    Whatever goes wrong in reading becomes an InputError.
    """
    try:
        if is_workbook(path):
            yield io.BytesIO(next(sheets_of(path))[1])
            return
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP) else raw
            start = file.read(512)
            if not start:
                raise InputError(f"{path.name} is empty.")
            if kind := next((name for pattern, name in UNREADABLE if re.match(pattern, start)), None):
                raise InputError(f"{path.name} is {kind}")
            file.seek(0)
            yield cast(BinaryIO, file)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path.name} is a cut-off or damaged gzip file. Copy it again.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8 (Excel: CSV UTF-8).") from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None


@contextmanager
def opened_text(path: Path) -> Iterator[TextIO]:
    with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig") as text:
        yield text


def suffix(path: Path) -> str:
    """The ending that names the format: `.vcf` for `a.VCF.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
