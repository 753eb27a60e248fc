"""The flag --keep, which names the individuals to analyse: by ID, by group, by a file, or by an earlier cluster."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from whichk.core.analysis.result import Analysis
from whichk.core.analysis.store import SUMMARY, load
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.runs import UNLABELLED

CLUSTER = re.compile(r"(.+):[Kk](\d+)_(\d+)")  # such as results:K3_1, which is cluster 1 of K = 3 in that folder


def parse_keep(words: list[str]) -> tuple[dict[str, Any], list[Path], dict[str, str]]:
    """Interpret --keep.

    Returns the options that it stands for, the files that it reads, and each individual's group in the earlier result,
    if it names one.
    """
    clusters = [match for word in words if (match := CLUSTER.fullmatch(word)) and Path(match[1]).exists()]
    if not clusters:
        items = [Path(word) if Path(word).is_file() else word for word in words]
        return {"keep": items}, [item for item in items if isinstance(item, Path)], {}
    if words[1:]:
        raise InputError("--keep takes one cluster of an earlier result, or else names and files.")
    path, k, cluster = Path(clusters[0][1]), int(clusters[0][2]), int(clusters[0][3])
    if not isinstance(earlier := load(path), Analysis):
        raise InputError(f"{path.name} is no unsupervised fit, so its clusters cannot be kept. Name groups instead.")
    groups = dict(zip(earlier.cohort.samples, earlier.cohort.labels or (), strict=False))
    return earlier.within(k, cluster), [path, path / SUMMARY], groups


def labelled_as_before(data: Genotypes, groups: dict[str, str]) -> Genotypes:
    """Give genotypes without labels the `groups` that their individuals had in an earlier result."""
    if groups and not data.labels:
        return replace(data, labels=tuple(groups.get(sample, UNLABELLED) for sample in data.samples))
    return data
