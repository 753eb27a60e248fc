"""`whichk sweep`: fit a grid of simulated data sets and map each criterion's picks. A rerun resumes the sweep."""

import json
import sys
from argparse import Namespace
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from whichk.app.commands.cluster import ClusterError, executor_for
from whichk.app.commands.common import print_conclusion
from whichk.app.commands.sweep_flags import design_of
from whichk.app.reports import sweep as view
from whichk.app.reports import sweep_words as words
from whichk.core.choose import CRITERIA
from whichk.core.errors import InputError
from whichk.core.io import output_folder
from whichk.core.sweep import Design, Row, merged, sweep
from whichk.core.sweep import table as sweep_table
from whichk.core.sweep.design import POWER_CRITERION
from whichk.core.sweep.rows import checked_criterion, titles
from whichk.core.sweep.table import SETTINGS, TABLE
from whichk.core.wording import counted, listed


def run(args: Namespace) -> None:
    design = design_of(args)
    followed = checked_criterion(design, design.follow)
    criterion = checked_criterion(design, args.criterion or (POWER_CRITERION if args.power else followed))
    with executor_for(args.scheduler, args.threads) as (executor, n_in_flight):
        rows = _resume(args.out, design)
        if note := words.left_out(design):
            print(note)
        try:
            _complete(args.out, design, rows, executor, n_in_flight)
        except ClusterError as error:
            progress_note = f"{args.out / TABLE} keeps {counted(len(merged(rows)), 'finished row')}"
            raise ClusterError(f"{error} {progress_note}; run the command again to go on.") from None
        finally:
            rows = merged(rows)
            with _updating(args.out) as folder:
                (folder / TABLE).write_bytes(sweep_table.to_csv(rows, design).encode())
    with _updating(args.out) as folder:
        view.write(design, rows, criterion, folder, args.side_by_side)
    findings = [_finding(design, rows, name) for name in titles(design)]
    print_conclusion(args, *filter(None, [*findings, words.adaptive_note(design)]))


def _finding(design: Design, rows: list[Row], name: str) -> str:
    """The sentence that sums up one criterion's picks in the sweep."""
    return f"{view.summary(design, rows, name)} {words.why_no_pick(rows, name)}".strip()


def _complete(out: Path, design: Design, rows: list[Row], executor: Executor, n_in_flight: int) -> None:
    """Fit each data set that has no row yet, or whose row lacks a criterion. Append to `rows` and to sweep.csv."""
    columns, done = sweep_table.columns_of(rows, design), [row for row in rows if row.is_whole]
    if lacking := [each.title for name, each in CRITERIA.items() if any(name not in row.picks for row in rows)]:
        again = counted(len(rows) - len(done), "stored data set")
        print(f"Fitting {again} again to fill in {listed(lacking)}. The stored picks are kept.")
    seconds_per_update = 0.1 if sys.stderr.isatty() else 30
    with (
        tqdm(total=design.most, initial=len(done), unit=" data sets", mininterval=seconds_per_update) as bar,
        (out / TABLE).open("a", encoding="utf-8", newline="") as table,
        closing(sweep(design, executor, known=done, ahead=n_in_flight)) as results,
    ):
        for row in results:
            rows.append(row)
            sweep_table.append(table, [row], columns)
            table.flush()
            bar.update()
        bar.total = bar.n  # an adaptive sweep may need fewer


def _updating(out: Path) -> AbstractContextManager[Path]:
    """A staging folder whose files replace those of the sweep in `out` when the block ends."""
    return output_folder(out, replaces=(SETTINGS, TABLE, "report.html"), overwrite=True, continues=(SETTINGS, TABLE))


def _resume(out: Path, design: Design) -> list[Row]:
    """The rows that an earlier run of the same sweep finished. The table is left ready for more."""
    settings = asdict(design)
    rows: list[Row] = []
    resuming = (out / SETTINGS).is_file()
    if resuming:
        earlier = asdict(sweep_table.read_design(out))
        if changed := [name for name, value in settings.items() if earlier[name] != value]:
            raise InputError(f"{out} holds a sweep with other settings ({', '.join(changed)}). Choose another folder.")
        if (out / TABLE).exists():
            rows = sweep_table.read(out / TABLE)
            if not design.has([row.setting for row in rows]):
                raise InputError(f"{out / TABLE} has rows that are not of this sweep. Choose another folder.")
    elif existing := [name for name in (TABLE, "report.html") if (out / name).exists()]:
        raise InputError(
            f"{out} already holds {existing[0]}, without the {SETTINGS} of a sweep. Choose another folder."
        )
    with _updating(out) as folder:
        (folder / SETTINGS).write_text(json.dumps(settings) + "\n", encoding="utf-8")
        (folder / TABLE).write_bytes(sweep_table.to_csv(rows, design).encode())
    return rows
