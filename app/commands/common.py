"""What the commands share: a progress bar, printing beside it, and reading their flags and input."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from tqdm import tqdm

from whichk.core.data.genotypes import Genotypes
from whichk.core.io import Layout, read_genotypes
from whichk.core.options import LAYOUT
from whichk.core.runtime import compiling
from whichk.core.runtime.scheduler import working
from whichk.core.wording import duration

ESTIMATE_AFTER = 2  # seconds into a stage before the time left is estimated from its own progress
LONG = 60  # seconds; longer work says what it will take, also where no bar can be shown


@contextmanager
def progress_bar(threads: int | None = None) -> Iterator[None]:
    """Run the block as one job, whose stage and progress show as a bar on a terminal."""
    done = threading.Event()
    bar_format = "{desc:<32} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with (
        working(threads=threads) as job,
        tqdm(total=1.0, bar_format=bar_format, disable=None, leave=False) as bar,
    ):

        def update_bar() -> None:
            stage, announced = "", 0.0  # `announced` is the total time, in seconds, that was last printed
            began = stage_began = compiling.clock()
            while not done.wait(0.1):
                if job.stage != stage:
                    stage, stage_began = job.stage, compiling.clock()
                spent, in_stage = compiling.clock() - began, compiling.clock() - stage_began
                is_compiling = compiling.is_under_way()
                if is_compiling:
                    bar.postfix = None
                elif (left := job.seconds_left()) is not None:
                    bar.n, bar.postfix = spent / (spent + left), f"about {duration(left)} left"
                    if notice := cost_notice(spent + left, announced):
                        announced = spent + left
                        tell(notice, sys.stderr)
                else:
                    bar.n, bar.postfix = job.fraction, None
                    if in_stage > ESTIMATE_AFTER and bar.n:
                        bar.postfix = f"about {duration(in_stage / bar.n - in_stage)} left of this step"
                bar.set_description_str(compiling.STAGE if is_compiling else job.stage)

        watcher = threading.Thread(target=update_bar, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def cost_notice(seconds: float, announced: float) -> str:
    """The notice that work will take `seconds` in all. It is empty for short work.

    `announced` is the time in the last notice, or 0. A log has no progress bar, so a new notice is due whenever the
    estimate has doubled.
    """
    if seconds <= max(LONG, 2 * announced):
        return ""
    if announced:
        return f"The work is slower than it seemed, and will take about {duration(seconds)} in all."
    return f"This will take about {duration(seconds)}. Ctrl-C keeps what is done."


def tell(text: str, stream: TextIO) -> None:
    """Print at once, without disturbing the progress bar. A closed pipe, as after `head`, does not stop the work."""
    try:
        with tqdm.external_write_mode(stream):
            print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The named options that the user typed, with their values."""
    return {name: getattr(args, name) for name in names if name in args}


def layout_of(args: Namespace) -> Layout:
    """The input file's layout, as far as the user's flags state it."""
    return Layout(**given(args, LAYOUT))


def read_input(args: Namespace, check: Callable[[int, int], None] | None = None) -> Genotypes:
    """Read the command's genotypes, with their labels and coordinates. `check` is as in `read_genotypes`."""
    layout, keep_all = layout_of(args), args.all_chromosomes
    return read_genotypes(
        args.input,
        labels=args.labels,
        **given(args, ("label_column", "coordinates")),
        layout=layout,
        all_chromosomes=keep_all,
        check=check,
    )


def print_conclusion(args: Namespace, *sentences: str) -> None:
    """Print a command's last lines, and where its report is."""
    print(*sentences, f"Wrote {args.out / 'report.html'}", sep="\n")
