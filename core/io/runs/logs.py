"""The logs of ADMIXTURE, fastmixture and fastStructure, and the summary that `whichk fit` writes."""

import json
import re
from pathlib import Path, PureWindowsPath

from whichk.core.errors import InputError
from whichk.core.io.runs.run_record import RunRecord, check_k, last_number, read_output
from whichk.core.io.text import as_number


def read_log(path: Path) -> list[RunRecord]:
    """The runs in a log: a loop over K often sends all its output to one file."""
    text = read_output(path)
    starts = [banner.start() for banner in re.finditer(r"ADMIXTURE Version|fastmixture2? v\d", text)]
    parts = [text[start:end] for start, end in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
    runs = []
    for number, part in enumerate(parts, 1):
        if re.search(r"fastmixture2? v\d", part):
            run = _fastmixture(path, part)
        elif re.search(r"Marginal[ _]Likelihood", part):
            value = last_number(r"^\s*Marginal Likelihood = (\S+)", part)
            run = RunRecord(path, "fastStructure", None, marginal_likelihood=value)
        else:
            run = _admixture(path, part)
        run.part = f", run {number}" if len(parts) > 1 else ""
        runs.append(run)
    return runs


def _admixture(path: Path, text: str) -> RunRecord:
    # Without --cv no line states K, but the table of Fst has a row for each cluster.
    clusters = re.findall(r"^\s*Pop(\d{1,3})\b", text, re.MULTILINE) if "Writing output" in text else []
    k = last_number(r"CV error \(K=(\d+)\)", text) or (max(map(int, clusters)) + 1 if clusters else None)
    return RunRecord(
        path,
        "ADMIXTURE",
        None if k is None else check_k(path.name, k),
        loglik=last_number(r"^\s*Loglikelihood:[ \t]*(\S+)", text),
        cv_error=last_number(r"CV error \(K=\d+\):[ \t]*(\S+)", text),
        n_samples=_count(r"Size of G: (\d+)x", text),
        n_snps=_count(r"Size of G: \d+x(\d+)", text),
    )


def _fastmixture(path: Path, text: str) -> RunRecord:
    k = last_number(r"(?:--K |^\s*K=)(\d+)", text)
    saved = re.search(r"(?:Saved Q matrix as|Q matrix:) (.+)", text)
    return RunRecord(
        path,
        "fastmixture",
        None if k is None else check_k(path.name, k),
        loglik=last_number(r"Final log-likelihood:[ \t]*(\S+)", text),
        cv_error=last_number(r"Cross-validation error(?: \(SD\))?:[ \t]*(\S+)", text),
        n_samples=_count(r"(?:Data size:|Loaded|SNPs x) (\d+) samples", text),
        n_snps=_count(r"(?:Matrix:|samples,|samples and) (\d+) SNPs", text),
        q_name=PureWindowsPath(saved[1].strip()).name if saved else None,
    )


def _count(pattern: str, text: str) -> int | None:
    value = last_number(pattern, text)
    return None if value is None else int(value)


def read_summary(path: Path) -> list[RunRecord]:
    """One run for each K of a summary.json; none if the file is some other program's."""
    try:
        summary = json.loads(read_output(path))
    except (json.JSONDecodeError, RecursionError):
        raise InputError(f"{path.name} is cut off or damaged.") from None
    table = summary.get("table") if isinstance(summary, dict) else None
    if not isinstance(table, list):
        return []

    def number(row: object, key: str) -> float | None:
        return as_number(str(row.get(key))) if isinstance(row, dict) else None

    n_samples, n_snps = (int(number(summary, key) or 0) or None for key in ("n_samples", "n_snps"))
    return [
        RunRecord(
            path,
            "whichk",
            check_k(path.name, k),
            loglik=number(row, "loglik"),
            cv_error=number(row, "cv"),
            n_samples=n_samples,
            n_snps=n_snps,
            part=f", K = {k:g}",
        )
        for row in table
        if (k := number(row, "k")) is not None
    ]
