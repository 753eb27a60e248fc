"""`whichk compare`: compare finished runs of other programs, and write a results folder."""

from argparse import Namespace

from whichk.app.commands.common import print_conclusion, progress_bar
from whichk.app.reports import results, terminal
from whichk.core.analysis.comparison import compare
from whichk.core.io import output_folder, read_runs


def run(args: Namespace) -> None:
    names, inputs = (*results.FILES, "modes/*.mode*.Q"), [*args.runs, args.labels]
    with output_folder(args.out, replaces=names, overwrite=args.overwrite, inputs=inputs) as folder, progress_bar():
        result = compare(read_runs(args.runs, labels=args.labels))
        results.write(result, folder)
    print_conclusion(args, *terminal.lines(result))
