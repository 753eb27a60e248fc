"""A result as a download: the files that the commands write, in one zip."""

import io
import zipfile

from whichk.app.reports import results
from whichk.core.analysis.store import Result
from whichk.core.io.ownership import record_result
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.runtime.scratch import Scratch


def zipped(result: Result) -> bytes:
    buffer = io.BytesIO()
    with Scratch() as folder, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        results.write(result, folder)
        record_result(folder)
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            checkpoint()
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()
