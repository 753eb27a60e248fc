"""A result's archive: its fields as a JSON tree, in which each array is replaced by the name of a member.

The archive is a zip of .npy files. An array of TEXT is stored as lines instead, each a JSON list of strings.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from whichk.core.data.loci import TEXT
from whichk.core.io import limits
from whichk.core.runtime.scheduler import Cancelled, checkpoint
from whichk.core.runtime.spill import in_blocks

T = TypeVar("T")

ARCHIVE = "result.npz"
STRINGS_PER_LINE = 1 << 15


def write_archive(path: Path, result: T, kinds: Mapping[str, type[T]]) -> None:
    """Write a result dataclass to `path`. `kinds` maps the name under which each type is stored to that type."""
    arrays: dict[int, np.ndarray] = {}

    def plain(value: Any) -> Any:
        """Set an array aside as a member of the zip, and return the name that stands for it in the tree."""
        if not isinstance(value, np.ndarray):
            return value.tolist()
        arrays[id(value)] = value
        return f"{'text' if value.dtype == TEXT else 'array'}{list(arrays).index(id(value))}"

    kind = next(name for name, kind in kinds.items() if isinstance(result, kind))
    tree = json.dumps({kind: msgspec.to_builtins(result, enc_hook=plain, str_keys=True)})
    with zipfile.ZipFile(path, "w") as members:
        _write_array(members, "tree", np.frombuffer(tree.encode(), np.uint8))
        # Each is freed in turn, since a memory-mapped array holds on to the pages it has read.
        for place, key in enumerate(list(arrays)):
            checkpoint()
            if arrays[key].dtype == TEXT:
                with members.open(f"text{place}", "w", force_zip64=True) as file:
                    for block in in_blocks(arrays.pop(key), STRINGS_PER_LINE):
                        file.write(msgspec.json.encode(block.tolist()) + b"\n")
            else:
                _write_array(members, f"array{place}", arrays.pop(key))


def _write_array(members: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    with members.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array(file, array, allow_pickle=False)


class Damaged(ValueError):
    """A result's files are not as whichk wrote them."""


def read_archive(path: Path, kinds: Mapping[str, type[T]]) -> T:
    """Read a result into the dataclass that `kinds` gives for its kind, which may have only some of the fields."""
    with path.open("rb") as file:
        try:
            return _read(file, path.stat().st_size, kinds)
        except (Cancelled, MemoryError):
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds of error, depending on which byte is wrong
            raise Damaged from error


def _read_array(members: zipfile.ZipFile, name: str) -> np.ndarray:
    with members.open(f"{name}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        # Zipfile tests the checksum only at a member's end, and a damaged shape would stop short of it.
        if file.read(1):
            raise Damaged
        return array


def _read(file: BinaryIO, size: int, kinds: Mapping[str, type[T]]) -> T:
    with zipfile.ZipFile(file) as members:
        if sum(member.file_size for member in members.infolist()) > max(limits.GB, size):
            raise Damaged  # whichk never compresses, so this would be a zip bomb
        ((kind, tree),) = json.loads(_read_array(members, "tree").tobytes()).items()

        def array(_: type, value: str | list[str]) -> np.ndarray:
            if isinstance(value, list):  # format 2 has its texts in the tree
                return np.array(value, TEXT)
            if not value.startswith("text"):
                return _read_array(members, value)
            with members.open(value) as lines:
                blocks = [np.array(msgspec.json.decode(line, type=list[str]), TEXT) for line in lines]
            return np.concatenate([np.empty(0, TEXT), *blocks])

        return msgspec.convert(tree, kinds[kind], dec_hook=array, str_keys=True)
