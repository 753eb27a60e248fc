"""An argument parser that shows defaults, and whose errors take one line."""

import argparse
from typing import Any, NoReturn


class Parser(argparse.ArgumentParser):
    def add(self, name: str, help: str, kind: Any = str, default: Any = None, **options: Any) -> None:
        shown = " ".join(map(str, default)) if isinstance(default, list) else default
        text = help if default is None else f"{help} (default: {shown})"
        self.add_argument(name, type=kind, default=default, help=text, **options)

    def flag(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"whichk: {message}. See {self.prog} --help.\n")
