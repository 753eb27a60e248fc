"""Finished chains on disk, so that a run that was stopped can go on."""

import hashlib
import tempfile
import zipfile
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from whichk.core.errors import InputError
from whichk.core.structure.copies import Copies, digest
from whichk.core.structure.model import Model
from whichk.core.structure.results import Chain

VERSION = 4  # raise it when the same seed gives another chain, or when `Chain` changes


class Store:
    """The chains of one data set and model. They have a subfolder to themselves, and a file each."""

    def __init__(self, folder: str | PathLike[str], copies: Copies, model: Model) -> None:
        key = hashlib.sha256(f"{VERSION} {digest(copies)} {model}".encode()).hexdigest()
        self.folder = Path(folder, key[:24])
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise InputError(f"Cannot keep chains in {folder}: {error.strerror}.") from None

    def get(self, k: int, number: int) -> Chain | None:
        """None also for a damaged file, whose chain is then run again."""
        values: dict[str, Any] = dict.fromkeys(each.name for each in fields(Chain))
        try:
            with self._path(k, number).open("rb") as file, np.load(file) as arrays:
                values |= {name: array if array.ndim else array.item() for name, array in arrays.items()}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        return Chain(**values)

    def put(self, chain: Chain) -> None:
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
            path = Path(scratch, "chain.npz")
            np.savez(path, **{name: value for name, value in vars(chain).items() if value is not None})
            path.replace(self._path(chain.k, chain.number))

    def _path(self, k: int, number: int) -> Path:
        return self.folder / f"K{k}-{number}.npz"
