"""whichk fit"""

import shutil
from argparse import Namespace
from contextlib import ExitStack

from whichk.app.commands.cluster import executor_for
from whichk.app.commands.common import conclude, given, in_view, layout_of
from whichk.app.reports import results, terminal
from whichk.core.analysis.options import SPECS, Options
from whichk.core.analysis.run import analyse, model_for, refuse_early
from whichk.core.analysis.store import files_of_analysis
from whichk.core.errors import InputError
from whichk.core.io import files_of, output_folder, read_genotypes
from whichk.core.io.text import stem

CHAINS = ".finished-chains"  # in the output folder, from the first finished chain until the results are written


def run(args: Namespace) -> None:
    changes = given(args, SPECS)
    options, store = Options(**changes), args.out / CHAINS
    names = [*files_of_analysis(stem(args.input.resolve()), options.kmax), *results.FILES]
    inputs = [*files_of(args.input), args.labels]
    with ExitStack() as stack:
        folder = stack.enter_context(output_folder(args.out, replaces=names, overwrite=args.overwrite, inputs=inputs))
        executor = stack.enter_context(executor_for(args.scheduler))[0] if args.scheduler else None
        stack.enter_context(in_view(args.threads))
        data = read_genotypes(
            args.input,
            labels=args.labels,
            layout=layout_of(args),
            all_chromosomes=args.all_chromosomes,
            check=refuse_early(options),
        )
        if executor and model_for(data, options) != "structure":
            raise InputError("--scheduler spreads STRUCTURE's chains. Add --model structure, or leave it out.")
        result = analyse(data, executor=executor, store=store, **changes)
        results.write(result, folder)
    if result.sampling:
        shutil.rmtree(store)
    conclude(args, *terminal.lines(result))
