"""Finished chains and unfinished batches on disk, so that a run that was stopped can go on."""

import hashlib
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from whichk.core.errors import InputError
from whichk.core.structure.batch import Batch, Task, steps_in
from whichk.core.structure.copies import Copies, digest
from whichk.core.structure.model import Model
from whichk.core.structure.results import Chain

VERSION = 4  # raise it when the same seed gives another chain, or when `Chain` or a batch's arrays change
DAMAGED = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile


class Store:
    """The chains of one data set and model. They have a subfolder to themselves, and a file each."""

    def __init__(self, folder: str | PathLike[str], copies: Copies, model: Model) -> None:
        key = hashlib.sha256(f"{VERSION} {digest(copies)} {model}".encode()).hexdigest()
        self.folder, self.copies, self.model = Path(folder, key[:24]), copies, model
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
        except DAMAGED:
            return None
        return Chain(**values)

    def put(self, chain: Chain) -> None:
        values = {name: value for name, value in vars(chain).items() if value is not None}
        self._write(self._path(chain.k, chain.number), values)

    def steps_done(self, task: Task) -> int:
        try:
            with self._batch_path(task).open("rb") as file, np.load(file) as arrays:
                return steps_in(self.copies, arrays["records.parts"])
        except DAMAGED:
            return 0

    def resume(self, task: Task) -> Batch:
        """Where it was last kept, or else at its start."""
        batch = Batch(self.copies, self.model, task)
        try:
            with self._batch_path(task).open("rb") as file, np.load(file) as arrays:
                for name, array in batch.arrays().items():
                    array[...] = arrays[name]
        except FileNotFoundError:
            pass
        except DAMAGED:
            return Batch(self.copies, self.model, task)
        return batch

    def keep(self, batch: Batch) -> None:
        self._write(self._batch_path(batch.task), batch.arrays())

    def forget(self, task: Task) -> None:
        self._batch_path(task).unlink(missing_ok=True)

    def _write(self, path: Path, arrays: Mapping[str, Any]) -> None:
        with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
            whole = Path(scratch, path.name)
            np.savez(whole, **arrays)
            whole.replace(path)

    def _batch_path(self, task: Task) -> Path:
        return self.folder / f"K{task.k}-unfinished-{'-'.join(map(str, task.numbers))}.npz"

    def _path(self, k: int, number: int) -> Path:
        return self.folder / f"K{k}-{number}.npz"
