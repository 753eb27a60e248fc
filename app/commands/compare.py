"""whichk compare"""

from argparse import Namespace

from whichk.app.commands.common import conclude, in_view, settings_of
from whichk.app.reports import runs
from whichk.core.io import output_folder, read_runs


def run(args: Namespace) -> None:
    with output_folder(args.out, replaces=runs.FILES, overwrite=args.overwrite) as folder, in_view():
        comparison = runs.compare(read_runs(args.runs, labels=args.labels))
        runs.write(comparison, folder, "finished runs", settings_of(args))
    conclude(args, *comparison.runs.notes, comparison.headline, *comparison.diagnosis)
