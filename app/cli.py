"""The `whichk` command. Each subcommand is imported only when it runs, so that --help is instant."""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from whichk.core.errors import InputError

GENOTYPES = "genotypes: PLINK (bed, pgen or ped), VCF, EIGENSTRAT, STRUCTURE input, or a CSV or TSV of counts"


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


def _layout(parser: Parser) -> None:
    group = parser.add_argument_group(
        "layout", "Overrides for files that do not state their own. The notes say what was understood."
    )
    group.add_argument("--ploidy", type=int, choices=(1, 2))
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="a row of names comes first")
    group.add_argument("--leading-columns", type=int, metavar="C", help="columns before the first SNP, with the ID")
    group.add_argument("--missing", metavar="CODE", help="the code of a missing call")
    group.add_argument("--rows-per-individual", type=int, choices=(1, 2), help="in STRUCTURE input")
    group.add_argument("--snps-in-rows", action=argparse.BooleanOptionalAction, help="in a table")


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

    simulate = command("simulate", "write simulated genotypes as PLINK files, with labels", "--f-root 0.2 --out sim")
    simulate.add("--out", "the files' common beginning", Path, required=True, metavar="PREFIX")
    simulate.flag("--overwrite", "replace earlier files")
    simulate.add("--scenario", "the tree", str, "nested", choices=("nested", "admixed", "four", "star", "one"))
    simulate.add("--f-root", "the drift that the sisters share", float, 0.08, metavar="F")
    simulate.add("--f-sub", "each sister's own drift", float, 0.05, metavar="F")
    simulate.add("--n-samples", "individuals", int, 150, metavar="N")
    simulate.add("--n-snps", "SNPs", int, 2000, metavar="L")
    simulate.add("--ploidy", "copies of each SNP", int, 2, choices=(1, 2))
    simulate.add("--sizes", "the groups' relative sizes (default: equal)", float, nargs="+", metavar="W")
    simulate.add("--mix", "the admixed group's share from population 1", float, 0.5)
    simulate.add("--seed", "the random seed", int, 0)

    fit = command(
        "fit",
        "fit ADMIXTURE for every K, apply each criterion, and diagnose ΔK",
        "cohort.bed --labels popmap.txt --cv --out results",
    )
    fit.add("input", GENOTYPES, Path, metavar="INPUT")
    _output(fit)
    fit.add("--kmax", "the largest K", int, 5, metavar="K")
    fit.add("--restarts", "starts per K that are run to the end", int, 3, metavar="R")
    fit.add(
        "--cv",
        "cross-validate, with 5 folds unless a number follows",
        int,
        nargs="?",
        const=5,
        metavar="FOLDS",
    )
    fit.add("--seed", "the random seed", int, 0)
    _threads(fit)
    fit.add("--min-maf", "drop SNPs with a rarer minor allele", float, 0.0, metavar="F")
    fit.add("--max-snp-missing", "drop SNPs with a larger share of missing calls", float, 1.0, metavar="SHARE")
    fit.add("--max-sample-missing", "drop individuals with a larger share", float, 1.0, metavar="SHARE")
    fit.add("--thin", "keep one SNP in this many", int, 1, metavar="STEP")
    _layout(fit)

    compare = command(
        "compare",
        "compare finished STRUCTURE, ADMIXTURE, fastmixture or fastStructure runs",
        "runs.zip --out results",
    )
    compare.add("runs", "files, folders or zips", Path, nargs="+", metavar="RUNS")
    _output(compare)

    drift = command("drift", "fit the drift factorisation", "cohort.bed --start greedy --penalty 1 10 0 --out results")
    drift.add("input", f"a numeric table with a row for each individual, or {GENOTYPES}", Path, metavar="INPUT")
    _output(drift)
    drift.add("--start", "how to begin", str, "tree", choices=("tree", "greedy"))
    drift.add("--penalty", "the orthogonality penalty; several run in turn", float, [0.0], nargs="+", metavar="λ")
    drift.add("--max-leaves", "the most unadmixed populations to look for", int, 8, metavar="M")
    _threads(drift)
    _layout(drift)

    sweep = command(
        "sweep",
        "map each criterion's picks over simulated data sets; run it again to resume",
        "--replicates 5 --out sweep",
    )
    sweep.add("--out", "the folder for the results", Path, required=True, metavar="DIR")
    sweep.add("--f-sub", "values of F_sub", float, [0.01, 0.05, 0.2], nargs="+", metavar="F")
    sweep.add(
        "--ratios",
        "values of F_root/F_sub (default: 33 from 0.05 to 4, dense near 3/4)",
        float,
        nargs="+",
        metavar="R",
    )
    sweep.add("--n-samples", "values of N", int, [150], nargs="+", metavar="N")
    sweep.add("--n-snps", "values of L", int, [2000], nargs="+", metavar="L")
    sweep.add("--replicates", "data sets at each point", int, 1, metavar="R")
    sweep.add("--kmax", "the largest K", int, 5, metavar="K")
    sweep.add("--restarts", "starts per K that are run to the end", int, 3, metavar="R")
    sweep.add("--cv", "cross-validation folds, or 0 for none", int, 5, metavar="FOLDS")
    sweep.add("--criterion", "the one that the report's maps show", str, "delta", metavar="NAME")
    sweep.add("--seed", "the random seed", int, 0)
    sweep.add("--scheduler", "run on this Dask scheduler's workers", metavar="ADDRESS")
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
    parser = build_parser()
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("--") and words[0] not in ("--help", "--version")):
        words.insert(0, "serve")
    args = parser.parse_args(words)
    if args.version:
        print("whichk", import_module("importlib.metadata").version("whichk"))
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that being stopped also cleans up
    try:
        _load(args.command).run(args)
    except InputError as error:
        parser.exit(2, f"whichk: {error}\n")
    except OSError as error:
        parser.exit(2, f"whichk: {error.filename or 'A file'}: {error.strerror or error}.\n")
    except MemoryError:
        parser.exit(1, "whichk: There is not enough memory. Try fewer individuals or SNPs.\n")
    except KeyboardInterrupt:
        parser.exit(130, "whichk: Interrupted.\n")
    return 0
