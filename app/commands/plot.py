"""`whichk plot`: draw one of a stored result's plots as a PDF, SVG or PNG file."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from whichk.app.commands.common import given
from whichk.app.figures.order import people
from whichk.app.figures.paper import arrangement, lists
from whichk.app.reports import paper as results
from whichk.core.analysis.figure import FIGURE, FIGURE_SPECS, FORMATS, FigureChoices, update_figure
from whichk.core.analysis.summary_file import SUMMARY
from whichk.core.errors import InputError
from whichk.core.runtime.scratch import Scratch

FILE_NAME = re.compile(r"(?i)[/\\]|\.(txt|csv|tsv|tab|list|perm|xlsx?|ods)$")


def run(args: Namespace) -> None:
    if args.list:
        print(*results.plots_of(results.opened(args.results, args.criterion)), sep="\n")
        return
    file_format = _format_of(args.out, overwrite=args.overwrite)
    notes: list[str] = []
    source = results.opened(args.results, args.criterion)
    name = args.plot or (next(iter(source)) if isinstance(source, dict) else results.ANCESTRY)
    changes = results.applicable_choices(source, name, given(args, FIGURE_SPECS), notes)
    choices = results.merged_choices(source, _read_lists(changes, source, notes), notes, afresh=args.reset)
    paper = results.draw(source, name, choices, notes)
    content = paper.file(file_format)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with Scratch(args.out.parent) as staging:
        (staging / args.out.name).write_bytes(content)
        _format_of(args.out, overwrite=args.overwrite)  # a file may have appeared while the figure was drawn
        (staging / args.out.name).replace(args.out)

    messages = paper.remarks(file_format)
    if name == results.ANCESTRY and not isinstance(source, dict) and choices != source.figure:
        messages.append(_save_choices(choices, args.results))
    width, height = paper.millimetres
    print(*messages, f"Wrote {args.out} ({width:g} × {height:.0f} mm)", sep="\n")


def _format_of(out: Path | None, *, overwrite: bool) -> str:
    """The figure's format, from the ending of --out. Refuses a path that may not be written."""
    if out is None or (kind := out.suffix[1:].lower()) not in FORMATS:
        raise InputError("--out must name a file that ends in .pdf, .svg or .png.")
    if out.is_dir():
        raise InputError(f"{out} is a folder, not a file.")
    if (out.exists() or out.is_symlink()) and not overwrite:
        raise InputError(f"{out} already exists. Choose another name, or pass --overwrite.")
    return kind


def _read_lists(changes: dict[str, Any], source: results.Source, notes: list[str]) -> dict[str, Any]:
    """Interpret the flags that take a list, such as --order. Each gives a file's name, or the items themselves."""
    groups = lists.Groups(None if isinstance(source, dict) else people(source)[1])
    for name in changes.keys() & arrangement.READERS.keys():
        first, *rest = words = changes[name]
        is_file = not rest and not groups.find(first) and (FILE_NAME.search(first) or Path(first[:200]).is_file())
        changes[name] = first if is_file else arrangement.READERS[name](words, groups, f"--{name}", notes)
    return changes | ({"k": " ".join(changes["k"])} if "k" in changes else {})


def _save_choices(choices: FigureChoices, folder: Path) -> str:
    """Save the choices in the results folder, and return a sentence that says whether that worked."""
    if not (folder / SUMMARY).is_file():
        return "These choices are not saved: that takes the results folder itself."
    try:
        update_figure(folder, choices)
    except (InputError, OSError) as error:
        return f"These choices are not saved: {error if isinstance(error, InputError) else f'{error.strerror}.'}"
    return f"These choices are saved in {folder / FIGURE}. The next figure starts from them, unless you pass --reset."
