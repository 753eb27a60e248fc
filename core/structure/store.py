"""Finished chains and unfinished batches on disk, so that a run that was stopped can go on."""

import hashlib
import secrets
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from whichk.core.errors import InputError
from whichk.core.options.sampler import Model
from whichk.core.runtime.scratch import UNFINISHED, Scratch, remove_abandoned
from whichk.core.structure.batch import Batch, Task, steps_in
from whichk.core.structure.copies import Copies, digest
from whichk.core.structure.results import Chain

VERSION = 4  # raise this when the same seed gives a different chain, or when `Chain` or a batch's arrays change
CLAIM = "wanted-"  # the prefix of an empty file by which an unfinished run keeps others from deleting its chains
# What zipfile and NumPy raise at a file that is missing, or has a wrong byte somewhere.
DAMAGED = OSError, ValueError, LookupError, EOFError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile


def key_of(copies: Copies, model: Model) -> str:
    """A digest of all that a chain depends on, besides its K and its number."""
    return hashlib.sha256(f"{VERSION} {digest(copies)} {model}".encode()).hexdigest()[:24]


class Store:
    """The saved chains of one data set and model, in a subfolder of their own with a file for each."""

    def __init__(self, folder: str | PathLike[str], copies: Copies, model: Model) -> None:
        self.folder, self.copies, self.model = Path(folder, key_of(copies, model)), copies, model
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.drafts = Scratch(self.folder)  # this folder also shows other processes that the run is alive
        except OSError as error:
            raise InputError(f"Cannot keep chains in {folder}: {error.strerror}.") from None

    def get(self, k: int, number: int) -> Chain | None:
        """A finished chain. None if its file is missing or damaged, in which case the chain is run again."""
        values: dict[str, Any] = dict.fromkeys(each.name for each in fields(Chain))
        try:
            with self._path(k, number).open("rb") as file, np.load(file) as arrays:
                values |= {name: array if array.ndim else array.item() for name, array in arrays.items()}
        except DAMAGED:
            return None
        return Chain(**values)

    def put(self, chain: Chain) -> None:
        """Save a finished chain."""
        values = {name: value for name, value in vars(chain).items() if value is not None}
        self._write(self._path(chain.k, chain.number), values)

    def unfinished(self, k: int) -> list[Task]:
        """The batches of one K that are partly done, the largest first."""
        names = (path.stem.split("-")[2:] for path in self.folder.glob(f"K{k}-unfinished-*.npz"))
        tasks = [Task(k, tuple(map(int, numbers))) for numbers in names if all(map(str.isdecimal, numbers))]
        return sorted(tasks, key=lambda task: (-len(task.numbers), task.numbers))

    def steps_done(self, task: Task) -> int:
        try:
            with self._batch_path(task).open("rb") as file, np.load(file) as arrays:
                return steps_in(self.copies, arrays["records.parts"])
        except DAMAGED:
            return 0

    def resume(self, task: Task) -> Batch:
        """A task's batch as it was last saved, or else a new one."""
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

    def save_batch(self, batch: Batch) -> None:
        self._write(self._batch_path(batch.task), batch.arrays())

    def delete_batch(self, task: Task) -> None:
        self._batch_path(task).unlink(missing_ok=True)

    def remove(self, ks: range, replicates: int) -> None:
        """Delete these finished chains, and the subfolder if that leaves it empty."""
        for k in ks:
            for number in range(1, replicates + 1):
                self._path(k, number).unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _write(self, path: Path, arrays: Mapping[str, Any]) -> None:
        draft = self.drafts.path / f"{secrets.token_hex(4)}.npz"
        np.savez(draft, **arrays)
        draft.replace(path)

    def _batch_path(self, task: Task) -> Path:
        return self.folder / f"K{task.k}-unfinished-{'-'.join(map(str, task.numbers))}.npz"

    def _path(self, k: int, number: int) -> Path:
        return self.folder / f"K{k}-{number}.npz"


class SharedFolder(PathLike[str]):
    """One run's use of a folder in which other runs, stopped or running, may keep their chains too.

    Give it as the `store` of a fit, and call `release` once the results are safe. Runs of one data set and model share
    a subfolder, so each leaves a claim there, which stays until that same run has finished.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._claimed: tuple[Store, range, int] | None = None

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def in_use(self) -> bool:
        return self._claimed is not None

    def claim(self, store: Store, ks: range, replicates: int) -> None:
        self._claimed = store, ks, replicates
        _claim_file(*self._claimed).touch()

    def release(self) -> None:
        """Delete this run's chains, unless another run still wants those of the same data and model."""
        if self._claimed is None:
            return
        store, ks, replicates = self._claimed
        _claim_file(store, ks, replicates).unlink(missing_ok=True)
        remove_abandoned(store.folder)
        if not any(store.folder.glob(f"{CLAIM}*")) and not any(store.folder.glob(f"{UNFINISHED}*")):
            store.remove(ks, replicates)
        with suppress(OSError):  # it holds another run's chains
            self.path.rmdir()


def _claim_file(store: Store, ks: range, replicates: int) -> Path:
    return store.folder / f"{CLAIM}K{ks[0]}-{ks[-1]}x{replicates}"
