"""`whichk project`: estimate new individuals' ancestry on the allele frequencies of a finished fit."""

from argparse import Namespace

from whichk.app.commands.common import given, print_conclusion, progress_bar, read_input
from whichk.app.reports import results, terminal
from whichk.core.analysis.projection import project, projectable
from whichk.core.analysis.store import SUMMARY, files_of_analysis, load
from whichk.core.io import files_of, output_folder
from whichk.core.io.genotypes.by_chromosome import shared_stem


def run(args: Namespace) -> None:
    names = [*files_of_analysis(shared_stem(args.input), None), *results.FILES]
    inputs = [*files_of(args.input), args.labels, args.results, args.results / SUMMARY]
    with (
        output_folder(args.out, replaces=names, overwrite=args.overwrite, inputs=inputs) as folder,
        progress_bar(args.threads),
    ):
        fitted = projectable(load(args.results))
        result = project(fitted, read_input(args), **given(args, ("bootstrap", "seed")))
        results.write(result, folder)
    print_conclusion(args, *terminal.lines(result))
