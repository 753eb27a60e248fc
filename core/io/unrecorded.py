"""The files of a result that whichk 0.1.0 wrote. It kept no record, so each must look as that release wrote it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from whichk.core.io.text import stem

REPORT = rb'<!DOCTYPE html>\s+<html lang="en">[^\n]*\s+<title>whichk: '
SWEEP_SETTINGS = {"f_subs", "ratios", "n_samples", "n_snps", "replicates", "seed", "kmax", "restarts", "cv"}
SUMMARY = {"n_samples", "n_snps", "notes", "settings", "version"}
SLACK = 60  # seconds by which a copied result's files may be younger than its summary


def unrecorded_files(folder: Path, result: str) -> list[str]:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        return list(_simulated(folder, result) if result else _analysed(folder))
    return []


def _analysed(folder: Path) -> Iterator[str]:
    if (summary := _json(folder / "summary.json")).keys() >= SUMMARY:
        written = (folder / "summary.json").stat().st_mtime
        yield "summary.json"
        yield from (name for name in _tables(folder, summary) if (folder / name).stat().st_mtime < written + SLACK)
    elif _json(folder / "settings.json").keys() == SWEEP_SETTINGS:
        yield "settings.json"
        if _begins(folder / "sweep.csv", rb"f_root,f_sub,n_samples,n_snps,seed,pick_"):
            yield "sweep.csv"
    else:
        return
    if _begins(folder / "report.html", REPORT):
        yield "report.html"


def _tables(folder: Path, summary: dict[str, Any]) -> Iterator[str]:
    n, snps = summary["n_samples"], summary["n_snps"]
    shapes = {}  # how each file begins, and its lines
    if "elbo" in summary:
        shapes = {"loadings.csv": (rb"sample,group,", n + 1), "factors.csv": (rb"[A-Za-z]", snps + 1)}
    elif "hierarchy" in summary:
        shapes = {"samples.csv": (rb"sample,group\r\n", n + 1)}
        if any(re.match(r"Removed \S+ SNP", note) for note in summary["notes"]):
            shapes["snps.txt"] = (rb"\d+\r?\n", snps)
        source = summary["settings"]["input"]
        for k in (row["k"] for row in summary["table"]):
            row = rb"([01]\.\d{6} ){%d}[01]\.\d{6}\r?\n" % (k - 1)
            name = stem(Path(source))
            shapes |= {f"{name}.{k}.Q": (row, n), f"{name}.{k}.P": (row, snps)}
    for name, (start, lines) in shapes.items():
        if _begins(folder / name, start) and _count(folder / name) == lines:
            yield name


def _simulated(folder: Path, prefix: str) -> Iterator[str]:
    bed, bim, fam, labels = (folder / f"{prefix}.{ending}" for ending in ("bed", "bim", "fam", "labels.txt"))
    if not (_begins(bim, rb"1\t(haploid_)?snp1\t0\t1\tA\tG\n") and _begins(fam, rb"\S+ \S+_1 0 0 0 -9\n")):
        return
    yield from (bim.name, fam.name)
    people = [line.split()[:2] for line in fam.read_bytes().splitlines()]
    if bed.is_file() and bed.stat().st_size == 3 + (len(people) + 3) // 4 * _count(bim):
        yield bed.name
    if labels.is_file() and labels.read_bytes().replace(b" ", b"_") == b"".join(
        b"%s\t%s\n" % (b, a) for a, b in people
    ):
        yield labels.name


def _json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def _begins(path: Path, pattern: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(pattern, file.read(4096)))
    return False


def _count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)
