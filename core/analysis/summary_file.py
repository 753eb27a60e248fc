"""The file summary.json, which every results folder has, and which states the folder's format."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

FORMAT = 3  # of a results folder; one that states none is of format 1
SUMMARY = "summary.json"
ASIDE = "unfinished"  # the folder of a stopped fit, within one that holds a complete result


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    whole = {"format": FORMAT, "version": version("whichk"), **summary}
    (folder / SUMMARY).write_text(json.dumps(whole, indent=2, allow_nan=False) + "\n", encoding="utf-8")
