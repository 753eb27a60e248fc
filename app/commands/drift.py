"""`whichk drift`: fit the drift factorisation to genotypes or to a numeric table."""

from argparse import Namespace

from whichk.app.commands.common import given, layout_of, print_conclusion, progress_bar
from whichk.app.reports import drift
from whichk.core.analysis.drifting import drift_alone
from whichk.core.drift import describe_fit, fit_drift
from whichk.core.io import files_of, is_real_table, output_folder, read_genotypes, read_labels, read_table
from whichk.core.options import LAYOUT


def run(args: Namespace) -> None:
    options = {"start": args.start, "penalty": args.penalty, "max_leaves": args.max_leaves}
    files = {"input": args.input.absolute().name, "labels": args.labels and args.labels.name}
    settings = files | options | given(args, [*LAYOUT, "all_chromosomes"])
    inputs = [*files_of(args.input), args.labels]
    with (
        output_folder(args.out, replaces=drift.FILES, overwrite=args.overwrite, inputs=inputs) as folder,
        progress_bar(args.threads),
    ):
        if is_real_table(args.input):
            notes: list[str] = []
            y, samples = read_table(args.input, layout=layout_of(args), notes=notes)
            matched = read_labels(args.labels, samples, or_by_order=True) if args.labels else None
            labels = matched.labels if matched else None
            notes += matched.notes if matched else ()
            fit = fit_drift(y, **options)
        else:
            data = read_genotypes(
                args.input, labels=args.labels, layout=layout_of(args), all_chromosomes=args.all_chromosomes
            )
            samples, labels, notes = data.samples, data.labels, list(data.notes)
            fit = drift_alone(data, **options)
        drift.write(fit, samples, labels, notes, folder, args.input.name, settings)
    print_conclusion(args, *notes, *describe_fit(fit, labels))
