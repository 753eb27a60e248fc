"""What the commands share: a progress bar, and their options as settings."""

import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from whichk.core.io import Layout
from whichk.core.runtime.scheduler import working


@contextmanager
def in_view(threads: int | None = None) -> Iterator[None]:
    """Work as one job, whose stage and progress show as a bar on a terminal."""
    done = threading.Event()
    layout = "{desc:<32} {percentage:3.0f}%|{bar}| {elapsed}"
    with (
        working(threads=threads) as job,
        tqdm(total=1.0, bar_format=layout, disable=None, leave=False) as bar,
    ):

        def follow() -> None:
            while not done.wait(0.1):
                bar.n = job.fraction
                bar.set_description_str(job.stage)

        watcher = threading.Thread(target=follow, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def layout_of(args: Namespace) -> Layout:
    return Layout(**{field.name: getattr(args, field.name) for field in fields(Layout)})


def settings_of(args: Namespace) -> dict[str, object]:
    """The options that shape the result. Files go by their names alone, since reports get passed around."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return [plain(each) for each in value]
        return value.absolute().name if isinstance(value, Path) else value

    unrelated = ("command", "version", "out", "overwrite", "threads")
    return {name: plain(value) for name, value in vars(args).items() if name not in unrelated}


def conclude(args: Namespace, *sentences: str) -> None:
    print(*sentences, f"Wrote {args.out / 'report.html'}", sep="\n")
