"""The `whichk` command. Each subcommand is imported only when it runs, so that --help is instant."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from whichk.app.commands import CHAINS
from whichk.app.commands.sweep_flags import add_sweep_flags
from whichk.core.analysis.figure import FIGURE_SPECS
from whichk.core.analysis.options import ALL_CHROMOSOMES, LAYOUT, REPLICATES, SPECS, Spec
from whichk.core.errors import InputError
from whichk.core.runtime.scratch import remove_abandoned, stop_on_hangup
from whichk.core.simulation.settings import SETTINGS

GENOTYPES = (
    "genotypes: PLINK (bed, pgen or ped), VCF, EIGENSTRAT, STRUCTURE input, Genepop, FSTAT, GenAlEx, DArT, or a table"
)

ALONE: dict[str, dict[str, Any]] = {  # flags that may come without their number
    "cv": {"nargs": "?", "const": SPECS["cv"].default},
    "bootstrap": {"nargs": "?", "const": REPLICATES},
}


class Parser(argparse.ArgumentParser):
    def add(self, name: str, help: str, kind: Any = str, default: Any = None, **options: Any) -> None:
        shown = " ".join(map(str, default)) if isinstance(default, list) else default
        text = help if default is None else f"{help} (default: {shown})"
        self.add_argument(name, type=kind, default=default, help=text, **options)

    def flag(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"whichk: {message}. See {self.prog} --help.\n")


def _output(parser: Parser) -> None:
    parser.add("--out", "the folder for the results", Path, required=True, metavar="DIR")
    parser.flag("--overwrite", "replace earlier results in that folder")
    parser.add("--labels", "each individual's group: a popmap, a table, or one label per line", Path, metavar="FILE")


def _threads(parser: Parser) -> None:
    parser.add("--threads", "cores to use; results do not depend on it (default: all)", int, metavar="T")


def _option(group: argparse._ActionsContainer, name: str, spec: Spec, **more: Any) -> None:
    """A flag that is left out of the parsed arguments unless it is typed."""
    if spec.kind is bool:
        more.setdefault("action", "store_true" if spec.default is False else argparse.BooleanOptionalAction)
    elif spec.choices:
        more |= {"type": spec.kind, "choices": list(spec.choices)}
    else:
        more = {"type": spec.kind, "metavar": {int: "N", float: "X", str: "TEXT"}[spec.kind]} | more
    shown = spec.unset or ("on" if spec.default is True else None if spec.default is False else spec.default)
    text = spec.help if shown is None else f"{spec.help} (default: {shown})"
    group.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=text.replace("%", "%%"), **more)


def _reading(parser: Parser) -> None:
    group = parser.add_argument_group(
        "reading", "Files that do not state their layout have it worked out. The notes say what was understood."
    )
    group.add_argument("--all-chromosomes", action="store_true", help=ALL_CHROMOSOMES.help)
    for name, spec in LAYOUT.items():
        _option(group, name, spec)


def build_parser() -> Parser:
    parser = Parser(
        prog="whichk",
        description="See how K gets chosen, and when ΔK chooses wrongly. With no command, serves the app.",
    )
    parser.flag("--version", "print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, example: str) -> Parser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"Example: whichk {name} {example}",
        )

    serve = command("serve", "serve the app", "--address 0.0.0.0")
    serve.add("--port", "the port", int, 5006, metavar="P")
    serve.add(
        "--address",
        "where to listen; 0.0.0.0 shares the app with your network",
        str,
        "127.0.0.1",
        metavar="A",
    )
    serve.add("--lessons", "a folder of Markdown lessons to use in place of the built-in ones", Path, metavar="DIR")
    serve.add("--max-upload", "megabytes in one upload (default: 2048, or 100 when shared)", int, metavar="MB")
    serve.flag("--no-browser", "do not open a browser")

    simulate = command(
        "simulate", "write simulated genotypes with labels, as PLINK or Genepop", "--f-root 0.2 --out sim"
    )
    simulate.add("--out", "the files' common beginning", Path, required=True, metavar="PREFIX")
    simulate.flag("--overwrite", "replace earlier files")
    for name, spec in SETTINGS.items():
        _option(simulate, name, spec)
    simulate.add("--sizes", "the groups' relative sizes (default: equal)", float, nargs="+", metavar="W")
    simulate.add("--seed", "the random seed", int, 0)

    fit = command(
        "fit",
        "find the K that genotypes support, with its evidence",
        "cohort.bed --labels popmap.txt --out results",
    )
    fit.add("input", GENOTYPES, Path, metavar="INPUT")
    _output(fit)
    _threads(fit)
    fit.add("--scheduler", "run STRUCTURE's chains on this Dask scheduler's workers", metavar="ADDRESS")
    titles = {"admixture": "ADMIXTURE's model", "structure": "STRUCTURE's model", "filters": "filters"}
    groups = {"": fit} | {name: fit.add_argument_group(title) for name, title in titles.items()}
    for name, spec in SPECS.items():
        _option(groups[spec.group], name, spec, **ALONE.get(name, {}))
    fit.add(
        "--keep",
        "fit only these: groups, individuals, files that list them, or a cluster of an earlier result, such as "
        "results:K3_1",
        nargs="+",
        action="extend",
        metavar="NAME",
    )
    fit.add(
        "--supervised",
        "make each of these groups a cluster, and estimate everybody else; alone, all labelled groups",
        nargs="*",
        metavar="GROUP",
    )
    _reading(fit)

    project = command("project", "place new individuals on a finished fit", "results new.vcf.gz --out placed")
    project.add("results", "the folder or zip that whichk fit wrote", Path, metavar="RESULTS")
    project.add("input", GENOTYPES, Path, metavar="INPUT")
    _output(project)
    _threads(project)
    for name in ("bootstrap", "seed"):
        _option(project, name, SPECS[name], **ALONE.get(name, {}))
    _reading(project)

    compare = command(
        "compare",
        "compare finished STRUCTURE, ADMIXTURE, fastmixture or fastStructure runs",
        "runs.zip --out results",
    )
    compare.add("runs", "files, folders or zips", Path, nargs="+", metavar="RUNS")
    _output(compare)

    plot = command(
        "plot", "draw a result's ancestry figure, or any other of its plots", "results --k 2-4 --out figure.pdf"
    )
    plot.add("results", "a results folder or its zip, or the folder of a drift fit or a sweep", Path, metavar="RESULTS")
    plot.add("--out", "the figure: a .pdf, .svg or .png file", Path, metavar="FILE")
    plot.flag("--overwrite", "replace that file")
    plot.add("--plot", "which plot (default: the ancestry figure)", metavar="NAME")
    plot.flag("--list", "print the names of the result's plots")
    plot.flag("--reset", "forget the choices that were saved with the result")
    plot.add("--criterion", "the one that a sweep's maps show", str, "delta_k", metavar="NAME")
    for name, spec in FIGURE_SPECS.items():
        if spec.kind is tuple:  # a file's name, or the items themselves
            _option(plot, name, replace(spec, kind=str), nargs="+", metavar="K" if name == "k" else "FILE")
        else:
            _option(plot, name, spec, **({"action": argparse.BooleanOptionalAction} if spec.kind is bool else {}))

    drift = command("drift", "fit the drift factorisation", "cohort.bed --start greedy --penalty 1 10 0 --out results")
    drift.add("input", f"a numeric table with a row for each individual, or {GENOTYPES}", Path, metavar="INPUT")
    _output(drift)
    drift.add("--start", "how to begin", str, "tree", choices=("tree", "greedy"))
    drift.add("--penalty", "the orthogonality penalty; several run in turn", float, [0.0], nargs="+", metavar="λ")
    drift.add("--max-leaves", "the most unadmixed populations to look for", int, 8, metavar="M")
    _threads(drift)
    _reading(drift)

    sweep = command(
        "sweep",
        "map each criterion's picks over simulated data sets; run it again to resume",
        "--replicates 5 --out sweep",
    )
    add_sweep_flags(sweep)
    _threads(sweep)
    return parser


def _load(command: str) -> ModuleType:
    """Imports make millions of objects and no garbage, so the collector's walks over them are wasted."""
    gc.disable()
    try:
        return import_module(f"whichk.app.commands.{command}")
    finally:
        gc.freeze()
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it would be in a code page that has no Δ
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    parser = build_parser()
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("--") and words[0] not in ("--help", "--version")):
        words.insert(0, "serve")
    args = parser.parse_args(words)
    if args.version:
        print("whichk", import_module("importlib.metadata").version("whichk"))
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that being stopped also cleans up
    stop_on_hangup()
    remove_abandoned()
    try:
        _load(args.command).run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # its reader has had enough, as `head` soon has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails again
        return 141
    except InputError as error:
        parser.exit(2, f"whichk: {error}\n")
    except OSError as error:
        parser.exit(2, f"whichk: {error.filename or 'A file'}: {error.strerror or error}.\n")
    except MemoryError:
        parser.exit(1, "whichk: There is not enough memory. Try fewer individuals or SNPs.\n")
    except KeyboardInterrupt:
        resumes = args.command == "fit" and (args.out / CHAINS).exists()
        parser.exit(130, f"whichk: Interrupted.{' The same command goes on from where the chains were.' * resumes}\n")
    return 0
