"""whichk sweep"""

import json
import sys
from argparse import Namespace
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from whichk.app.commands.cluster import ClusterError, executor_for
from whichk.app.commands.common import conclude
from whichk.app.reports import sweep as view
from whichk.core.choose import CRITERIA
from whichk.core.errors import InputError
from whichk.core.io import output_folder, sweep_table
from whichk.core.sweep import Design, Row, merged, sweep
from whichk.core.wording import counted, listed

SETTINGS, TABLE = "settings.json", "sweep.csv"


def run(args: Namespace) -> None:
    if args.criterion not in CRITERIA:
        raise InputError(f"The criterion must be one of {', '.join(CRITERIA)}, not {args.criterion!r}.")
    grid = (tuple(args.f_sub), tuple(args.ratios or Design.ratios), tuple(args.n_samples), tuple(args.n_snps))
    design = Design(*grid, args.replicates, args.seed, args.kmax, args.restarts, args.cv)
    with executor_for(args.scheduler, args.threads) as (executor, width):
        rows = _resume(args.out, design)
        if note := view.left_out(design):
            print(note)
        try:
            _complete(args.out, design, rows, executor, width)
        except ClusterError as error:
            kept = f"{args.out / TABLE} keeps {counted(len(merged(rows)), 'finished row')}"
            raise ClusterError(f"{error} {kept}; run the command again to go on.") from None
        finally:
            rows = merged(rows)
            with _updating(args.out) as folder:
                (folder / TABLE).write_bytes(sweep_table.to_csv(rows).encode())
    with _updating(args.out) as folder:
        view.write(design, rows, args.criterion, folder)
    conclude(args, *(f"{view.headline(rows, name)} {view.why_no_pick(rows, name)}".strip() for name in CRITERIA))


def _complete(out: Path, design: Design, rows: list[Row], executor: Executor, width: int) -> None:
    """Fit each data set that has no row, or whose row lacks a criterion, and add to `rows` and to the table."""
    criteria, done = sweep_table.criteria_of(rows), [row.setting for row in rows if row.is_whole]
    if lacking := [each.title for name, each in CRITERIA.items() if any(name not in row.picks for row in rows)]:
        again = counted(len(rows) - len(done), "stored data set")
        print(f"Fitting {again} again to fill in {listed(lacking)}. The stored picks are kept.")
    pace = 0.1 if sys.stderr.isatty() else 30
    with (
        tqdm(total=len(design.settings()), initial=len(done), unit=" data sets", mininterval=pace) as bar,
        (out / TABLE).open("a", encoding="utf-8", newline="") as table,
        closing(sweep(design, executor, skip=done, ahead=width)) as results,
    ):
        for row in results:
            rows.append(row)
            sweep_table.append(table, [row], criteria)
            table.flush()
            bar.update()


def _updating(out: Path) -> AbstractContextManager[Path]:
    return output_folder(out, replaces=(SETTINGS, TABLE, "report.html"), overwrite=True, continues=(SETTINGS, TABLE))


def _resume(out: Path, design: Design) -> list[Row]:
    """The rows that an earlier run of the same sweep finished. The table is left ready for more."""
    settings = json.loads(json.dumps(asdict(design)))
    rows: list[Row] = []
    resuming = (out / SETTINGS).is_file()
    if resuming:
        try:
            earlier = dict(json.loads((out / SETTINGS).read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"{out / SETTINGS} is not a sweep's settings. Choose another folder.") from None
        if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
            raise InputError(f"{out} holds a sweep with other settings ({', '.join(changed)}). Choose another folder.")
        if (out / TABLE).exists():
            rows = sweep_table.read(out / TABLE)
            if not {row.setting for row in rows} <= set(design.settings()):
                raise InputError(f"{out / TABLE} has rows that are not of this sweep. Choose another folder.")
    elif taken := [name for name in (TABLE, "report.html") if (out / name).exists()]:
        raise InputError(f"{out} already holds {taken[0]}, without the {SETTINGS} of a sweep. Choose another folder.")
    with _updating(out) as folder:
        (folder / SETTINGS).write_text(json.dumps(settings) + "\n", encoding="utf-8")
        (folder / TABLE).write_bytes(sweep_table.to_csv(rows).encode())
    return rows
