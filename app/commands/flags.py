"""Each command's flags, added by the function that has the command's name. Importing this must not load NumPy."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from whichk.app.commands.parser import Parser
from whichk.app.commands.sweep_flags import add_sweep_flags
from whichk.core.analysis.figure import FIGURE_SPECS
from whichk.core.options import ALL_CHROMOSOMES, LAYOUT, REPLICATES, SPECS, Spec
from whichk.core.simulation.settings import SETTINGS

GENOTYPES = (
    "genotypes: PLINK (bed, pgen or ped), VCF, Beagle, EIGENSTRAT, HapMap, STRUCTURE input, Genepop, FSTAT, GenAlEx, "
    "DArT, or a table"
)

METAVARS: dict[object, str] = {int: "N", float: "X", str: "TEXT", "outgroup": "GROUP"}  # by kind, or by name
OPTIONAL_NUMBER: dict[str, dict[str, Any]] = {  # flags that may come without their number
    "cv": {"nargs": "?", "const": SPECS["cv"].default},
    "bootstrap": {"nargs": "?", "const": REPLICATES},
}


def _input(parser: Parser) -> None:
    parser.add("input", f"{GENOTYPES}; or one file for each chromosome", Path, nargs="+", metavar="INPUT")


def _keep(parser: Parser) -> None:
    parser.add(
        "--keep",
        "use only these: groups, individuals, files that list them, or a cluster of an earlier result, such as "
        "results:K3_1",
        nargs="+",
        action="extend",
        metavar="NAME",
    )


def _output(parser: Parser) -> None:
    parser.add("--out", "the folder for the results", Path, required=True, metavar="DIR")
    parser.flag("--overwrite", "replace earlier results in that folder")
    _labels(parser)


def _labels(parser: Parser) -> None:
    parser.add("--labels", "each individual's group: a popmap, a table, or one label per line", Path, metavar="FILE")


def _threads(parser: Parser) -> None:
    parser.add("--threads", "cores to use; results do not depend on it (default: all)", int, metavar="T")


def _option(group: Any, name: str, spec: Spec, **more: Any) -> None:
    """Add an option's flag. Unless it is typed, it is absent from the parsed arguments."""
    if spec.kind is bool:
        more.setdefault("action", "store_true" if spec.default is False else argparse.BooleanOptionalAction)
    elif spec.choices:
        more |= {"type": spec.kind, "choices": list(spec.choices)}
    else:
        more = {"type": spec.kind, "metavar": METAVARS.get(name) or METAVARS[spec.kind]} | more
    default = spec.unset or ("on" if spec.default is True else None if spec.default is False else spec.default)
    text = spec.help if default is None else f"{spec.help} (default: {default})"
    group.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=text.replace("%", "%%"), **more)


def _reading(parser: Parser) -> None:
    group = parser.add_argument_group(
        "reading", "Files that do not state their layout have it worked out. The notes say what was understood."
    )
    group.add_argument("--all-chromosomes", action="store_true", help=ALL_CHROMOSOMES.help)
    for name, spec in LAYOUT.items():
        _option(group, name, spec)


def serve(parser: Parser) -> None:
    parser.add("--port", "the port", int, 5006, metavar="P")
    parser.add(
        "--address",
        "where to listen; 0.0.0.0 shares the app with your network",
        str,
        "127.0.0.1",
        metavar="A",
    )
    parser.add("--lessons", "a folder of Markdown lessons to use in place of the built-in ones", Path, metavar="DIR")
    parser.add("--max-upload", "megabytes in one upload (default: 2048, or 100 when shared)", int, metavar="MB")
    parser.add("--max-memory", "gigabytes per visitor, from 0.2 (default: all, or 1 when shared)", float, metavar="GB")
    parser.flag("--no-browser", "do not open a browser")


def simulate(parser: Parser) -> None:
    parser.add("--out", "the files' common beginning", Path, required=True, metavar="PREFIX")
    parser.flag("--overwrite", "replace earlier files")
    for name, spec in SETTINGS.items():
        _option(parser, name, spec)
    parser.add("--sizes", "the groups' relative sizes (default: equal)", float, nargs="+", metavar="W")
    parser.add("--seed", "the random seed", int, 0)


def fit(parser: Parser) -> None:
    _input(parser)
    _output(parser)
    parser.add("--label-column", "the heading or number of the groups' column in the labels file", metavar="NAME")
    parser.add(
        "--coordinates",
        "each individual's or site's latitude and longitude, or x and y (default: any beside the labels)",
        Path,
        metavar="FILE",
    )
    _threads(parser)
    parser.add("--scheduler", "run the starts, folds or chains on this Dask scheduler's workers", metavar="ADDRESS")
    titles = {"admixture": "ADMIXTURE's model", "structure": "STRUCTURE's model", "filters": "filters"}
    groups = {"": parser} | {name: parser.add_argument_group(title) for name, title in titles.items()}
    for name, spec in SPECS.items():
        _option(groups[spec.group], name, spec, **OPTIONAL_NUMBER.get(name, {}))
    _keep(parser)
    parser.add(
        "--supervised",
        "make each of these groups a cluster, and estimate everybody else; alone, all labelled groups",
        nargs="*",
        metavar="GROUP",
    )
    _reading(parser)


def project(parser: Parser) -> None:
    parser.add("results", "the folder or zip that whichk fit wrote", Path, metavar="RESULTS")
    _input(parser)
    _output(parser)
    _threads(parser)
    for name in ("bootstrap", "seed"):
        _option(parser, name, SPECS[name], **OPTIONAL_NUMBER.get(name, {}))
    _reading(parser)


def convert(parser: Parser) -> None:
    _input(parser)
    endings = ".bed, .vcf, .vcf.gz, .gen (Genepop) or .str (STRUCTURE input)"
    parser.add(
        "--out", f"the file to write, in the format of its ending: {endings}", Path, required=True, metavar="FILE"
    )
    parser.flag("--overwrite", "replace the files of an earlier conversion")
    _labels(parser)
    _threads(parser)
    _keep(parser)
    filters = parser.add_argument_group("filters")
    for name, spec in SPECS.items():
        if spec.group == "filters":
            _option(filters, name, spec)
    _reading(parser)


def compare(parser: Parser) -> None:
    parser.add("runs", "files, folders or zips", Path, nargs="+", metavar="RUNS")
    _output(parser)


def plot(parser: Parser) -> None:
    parser.add(
        "results", "a results folder or its zip, or the folder of a drift fit or a sweep", Path, metavar="RESULTS"
    )
    parser.add("--out", "the figure: a .pdf, .svg or .png file", Path, metavar="FILE")
    parser.flag("--overwrite", "replace that file")
    parser.add("--plot", "which plot (default: the ancestry figure)", metavar="NAME")
    parser.flag("--list", "print the names of the result's plots")
    parser.flag("--reset", "forget the choices that were saved with the result")
    parser.add("--criterion", "the one that a sweep's maps show", str, "delta_k", metavar="NAME")
    for name, spec in FIGURE_SPECS.items():
        if spec.kind is tuple:  # a file's name, or the items themselves
            _option(parser, name, replace(spec, kind=str), nargs="+", metavar="K" if name == "k" else "FILE")
        else:
            _option(parser, name, spec, **({"action": argparse.BooleanOptionalAction} if spec.kind is bool else {}))


def drift(parser: Parser) -> None:
    parser.add("input", f"a numeric table with a row for each individual, or {GENOTYPES}", Path, metavar="INPUT")
    _output(parser)
    parser.add("--start", "how to begin", str, "tree", choices=("tree", "greedy"))
    parser.add("--penalty", "the orthogonality penalty; several run in turn", float, [0.0], nargs="+", metavar="λ")
    parser.add("--max-leaves", "the most unadmixed populations to look for", int, 8, metavar="M")
    _threads(parser)
    _reading(parser)


def sweep(parser: Parser) -> None:
    add_sweep_flags(parser)
    _threads(parser)
