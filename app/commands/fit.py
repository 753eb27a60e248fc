"""`whichk fit`: analyse genotypes, print the result as it grows, and write a results folder."""

from argparse import Namespace
from contextlib import ExitStack, closing
from typing import Any

from whichk.app.commands import fit_stopped
from whichk.app.commands.cluster import executor_for
from whichk.app.commands.common import given, print_conclusion, progress_bar, read_input
from whichk.app.commands.fit_progress import Narrator
from whichk.app.commands.keep import labelled_as_before, parse_keep
from whichk.app.reports import results, terminal
from whichk.core.analysis.projection import supervise
from whichk.core.analysis.run import Interrupted, analyse, options_for, refuse_early
from whichk.core.analysis.store import Result, files_of_analysis
from whichk.core.errors import InputError
from whichk.core.io import files_of, output_folder
from whichk.core.io.genotypes.by_chromosome import shared_stem
from whichk.core.options import SPECS, Options
from whichk.core.structure.store import SharedFolder
from whichk.core.wording import joined

CHAINS = ".finished-chains"  # in the output folder, where the sampler keeps its chains until the results are written


def run(args: Namespace) -> None:
    keep, list_files, groups = parse_keep(args.keep or [])
    changes = given(args, SPECS) | keep
    output_rules: dict[str, Any] = {
        "replaces": [*files_of_analysis(shared_stem(args.input), Options(**changes).kmax), *results.FILES],
        "inputs": [*files_of(args.input), args.labels, args.coordinates, *list_files],
        "overwrite": args.overwrite or fit_stopped.holds_stopped_run(args.out, args),
        "on_overwrite": "Any Ks that were fitted there to the same data and settings are then kept.",
    }
    chains = SharedFolder(args.out / CHAINS)
    with fit_stopped.Signals() as signals:
        try:
            with output_folder(args.out, **output_rules) as folder, closing(Narrator(args.out)) as narrator:
                result = _fit(args, changes, groups, narrator, chains)
                signals.writing = True
                narrator.say(terminal.lines(result))
                with progress_bar(args.threads):
                    results.write(result, folder)
        except KeyboardInterrupt as stop:
            if chains.in_use:
                stop.add_note("The same command goes on from where the chains were.")
            if isinstance(stop, Interrupted):
                narrator.say([*terminal.so_far(stop.analysis), ""])
                with progress_bar(args.threads):
                    fit_stopped.keep(stop.analysis, args, **output_rules)
            raise
    fit_stopped.remove_outdated(args)
    chains.release()
    print_conclusion(args)


def _fit(
    args: Namespace, changes: dict[str, Any], groups: dict[str, str], narrator: Narrator, chains: SharedFolder
) -> Result:
    """Read the input, and make the supervised fit or the analysis.

    `changes` are the options that the user typed. `groups` has each individual's group in any earlier result that
    --keep names.
    """
    options, supervised = Options(**changes), args.supervised is not None
    if supervised and args.coordinates:
        raise InputError("--coordinates: not for --supervised, which draws no map. Leave it out.")
    with ExitStack() as stack:
        executor = stack.enter_context(executor_for(args.scheduler))[0] if args.scheduler else None
        stack.enter_context(progress_bar(args.threads))
        data = read_input(args, None if supervised else refuse_early(options))
        data = labelled_as_before(data, groups)
        if executor and supervised:
            raise InputError("A supervised fit is one task, which --scheduler cannot spread. Leave it out.")
        _refuse_ignored_flags(changes, "" if supervised else options_for(data, **changes).model or "")
        if supervised:
            return supervise(data, options, references=args.supervised)
        callbacks: dict[str, Any] = {"follow": narrator.follow, "preview": narrator.preview}
        return analyse(data, earlier=fit_stopped.earlier(args), executor=executor, store=chains, **callbacks, **changes)


def _refuse_ignored_flags(changes: dict[str, Any], model: str) -> None:
    """Refuse flags that the `model` would ignore, lest the user think they had an effect.

    `model` is empty for a supervised fit.
    """
    model_of_flag = {name: spec.group for name, spec in SPECS.items() if spec.group in ("admixture", "structure")}
    model_of_flag |= {"bootstrap": "admixture"} if model else {"outgroup": "admixture"}
    ignored = [
        name for name, value in changes.items() if model_of_flag.get(name, model) != model and value != SPECS[name].off
    ]
    if ignored:
        flags = joined(f"--{name.replace('_', '-')}" for name in ignored)
        use = (
            f"only for --model {model_of_flag[ignored[0]]}. Add that, or leave"
            if model
            else "not for --supervised. Leave"
        )
        raise InputError(f"{flags}: {use} {'them' if ignored[1:] else 'it'} out.")
