"""whichk compare"""

from argparse import Namespace

from whichk.app.commands.common import conclude, in_view
from whichk.app.reports import results, terminal
from whichk.core.analysis.comparison import compare
from whichk.core.io import output_folder, read_runs


def run(args: Namespace) -> None:
    names, inputs = (*results.FILES, "modes/*.mode*.Q"), [*args.runs, args.labels]
    with output_folder(args.out, replaces=names, overwrite=args.overwrite, inputs=inputs) as folder, in_view():
        result = compare(read_runs(args.runs, labels=args.labels))
        results.write(result, folder)
    conclude(args, *terminal.lines(result))
