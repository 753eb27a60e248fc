"""A result's archive: a tree of plain values, which names the arrays that lie beside it."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from whichk.core.data.loci import TEXT
from whichk.core.errors import InputError
from whichk.core.io import limits

T = TypeVar("T")

ARCHIVE = "result.npz"
DAMAGE = (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)  # what reading one may raise


def write_archive(path: Path, result: T, kinds: Mapping[str, type[T]]) -> None:
    arrays: dict[int, np.ndarray] = {}

    def plain(value: Any) -> Any:
        """An array of numbers goes beside the tree, which holds its name."""
        if isinstance(value, np.ndarray) and value.dtype != TEXT:
            arrays[id(value)] = value
            return f"array{list(arrays).index(id(value))}"
        return value.tolist()

    kind = next(name for name, kind in kinds.items() if isinstance(result, kind))
    tree = json.dumps({kind: msgspec.to_builtins(result, enc_hook=plain, str_keys=True)})
    members: dict[str, Any] = {f"array{place}": array for place, array in enumerate(arrays.values())}
    np.savez(path, tree=np.frombuffer(tree.encode(), np.uint8), **members)


def read_archive(path: Path, kinds: Mapping[str, type[T]]) -> T:
    """The result, as the dataclass that `kinds` gives for its kind. That may have only some of the fields."""
    with path.open("rb") as file, zipfile.ZipFile(file) as members, np.lib.npyio.NpzFile(file) as archive:
        if sum(member.file_size for member in members.infolist()) > max(limits.GB, path.stat().st_size):
            raise InputError(f"{path.name} is not as whichk wrote it: it unpacks to more than its own size.")
        ((kind, tree),) = json.loads(archive["tree"].tobytes()).items()

        def array(_: type, value: str | list[str]) -> np.ndarray:
            return archive[value] if isinstance(value, str) else np.array(value, TEXT)

        return msgspec.convert(tree, kinds[kind], dec_hook=array, str_keys=True)
