"""How much more memory this process may take."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

RESERVED = 100 << 20  # address space that a busy thread's stack, heap and BLAS buffer take without using it
MEMBERSHIP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1, by controller: the limit's file, and the entries of memory.stat that cannot be reclaimed.
_LAYOUTS = {"": ("memory.max", ("anon", "shmem")), "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem"))}


def available_memory() -> int:
    """The bytes free under the tightest limit: the machine, a container's or cluster job's cgroup, `ulimit -v`."""
    import psutil

    room = [psutil.virtual_memory().available + _free_swap(), *_room_in_cgroups()]
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            room.append(limit - psutil.Process().memory_info().vms - RESERVED * min(os.cpu_count() or 1, 8))
    return max(min(room), 0)


def _free_swap() -> int:
    """Free swap in bytes. Windows cannot report it when its performance counters are off, and then it counts as 0."""
    import psutil

    with suppress(RuntimeError, OSError):
        return int(psutil.swap_memory().free)
    return 0


def _room_in_cgroups() -> Iterator[int]:
    """The bytes left under each cgroup limit, from this process's own group up to the root.

    A container sees its own group as the root.
    """
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in _LAYOUTS:
            (limit, taken), own = _LAYOUTS[controller], Path(name.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # the group is not visible, or its limit is "max"
                    folder = GROUPS / controller / group
                    stat = dict(entry.split() for entry in (folder / "memory.stat").read_text().splitlines())
                    yield int((folder / limit).read_text()) - sum(int(stat.get(entry, 0)) for entry in taken)
