"""Large arrays that wait in temporary files, and take memory only while they are in use.

Each use memory-maps the file anew, and the memory is freed with the last view of the map. The file has no name, so it
is deleted with its last reference, or when the process ends in any way.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from whichk.core.errors import InputError

T = TypeVar("T")

LARGE = 4_000_000  # arrays of at least this many bytes go to a file
STREAMED = 64_000_000  # bytes; an array that arrives in blocks goes straight to a file once it is this large
# Half of the process's file descriptors.
MOST_FILES = max(os.sysconf("SC_OPEN_MAX") // 2, 100) if hasattr(os, "sysconf") else 4096
ON_DISK = "/var/tmp"  # many systems keep /tmp in memory


class _File:
    """An array in a temporary file that has no name."""

    def __init__(self, array: np.ndarray) -> None:
        folder = ON_DISK if "TMPDIR" not in os.environ and os.name == "posix" and os.access(ON_DISK, os.W_OK) else None
        self.file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        if self.file.fileno() > MOST_FILES:
            raise OSError("The other half of the open files is left to the program.")
        array = array if array.flags.forc else np.ascontiguousarray(array)
        self.shape, self.dtype, self.strides = array.shape, array.dtype, array.strides
        self._write(array)

    def _write(self, array: np.ndarray) -> None:
        size = os.fstat(self.file.fileno()).st_size + array.nbytes
        array.ravel("K").tofile(self.file)
        if os.fstat(self.file.fileno()).st_size < size:  # NumPy is silent if only its last buffer is lost
            raise OSError("The disk is full.")

    def extend(self, rows: np.ndarray) -> None:
        """Add rows to an array that is in C order."""
        self._write(np.ascontiguousarray(rows))
        self.shape = (self.shape[0] + len(rows), *self.shape[1:])

    def mapped(self) -> np.ndarray:
        pages = mmap.mmap(self.file.fileno(), 0)
        _files[pages] = self
        return np.ndarray(self.shape, self.dtype, pages, strides=self.strides)

    def __reduce__(self) -> tuple[Any, ...]:
        return _spill_if_large, (self.mapped(),)


_files: weakref.WeakKeyDictionary[mmap.mmap, _File] = weakref.WeakKeyDictionary()


def _file_of(array: np.ndarray) -> _File | None:
    """The file behind a whole mapped array. None for an array in memory, and for a view of a mapped one."""
    return _files.get(array.base) if isinstance(array.base, mmap.mmap) else None


def _spill_if_large(value: Any) -> Any:
    """A `_File` in place of a large array of numbers or fixed-width text. Any other value is returned as it is."""
    if isinstance(value, np.ndarray) and value.nbytes >= LARGE and value.dtype.kind in "biufU":
        with suppress(OSError):  # with no room on disk, it stays in memory
            return _file_of(value) or _File(value)
    return value


class _Field:
    """The descriptor of a spilled field, which stores a `_File` and gives back a mapped array."""

    def __init__(self, name: str) -> None:
        self.key = f"_{name}"

    def __get__(self, instance: object, _: type | None = None) -> Any:
        if instance is None:
            return self
        value = vars(instance)[self.key]
        return value.mapped() if isinstance(value, _File) else value

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)[self.key] = _spill_if_large(value)


def spilled(*names: str) -> Callable[[type[T]], type[T]]:
    """Decorate a dataclass so that the named fields keep large arrays in files. Reading one gives an ordinary array."""

    def decorate(cls: type[T]) -> type[T]:
        for name in names:
            setattr(cls, name, _Field(name))
        return cls

    return decorate


def in_blocks(array: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """Yield slices of `width` along the last axis. Each slice of a spilled array is mapped anew, to free the last."""
    file = _file_of(array)
    for start in range(0, array.shape[-1], width):
        yield (file.mapped() if file else array)[..., start : start + width]


def stacked(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Join blocks of rows, in C order. Once they are large, each goes straight to a file."""
    rest, in_memory, size = iter(blocks), [], 0
    for block in rest:
        in_memory.append(np.ascontiguousarray(block))
        if (size := size + block.nbytes) >= STREAMED:
            break
    else:
        return np.concatenate(in_memory)
    try:
        file = _File(np.concatenate(in_memory))
        del in_memory
        for block in rest:
            file.extend(block)
    except OSError:
        raise InputError("There is no room for the data's temporary file. Set TMPDIR to a larger disk.") from None
    return file.mapped()
