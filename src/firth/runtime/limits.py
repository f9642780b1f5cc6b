"""The cores and memory that this process may use: the machine's, or its container's if less.

Linux states a container's limits in its control group, in the files of version 2 or version 1.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# A limit, what counts against it, and the prefix of the statistics that include inner groups.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_core_quotas()])


def free_memory() -> int:
    import psutil

    return min([psutil.virtual_memory().available, *_memory_left()])


def _core_quotas() -> Iterator[int]:
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):  # the other version's file, or "max"
                text = " ".join((group / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _memory_left() -> Iterator[int]:
    for group in _groups("memory"):
        for limit_file, used_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit = int((group / limit_file).read_text())
                yield max(limit - _held(group, used_file, prefix), 0)


def _held(group: Path, used_file: str, prefix: str) -> int:
    """Cached files count as used, but the system drops them to make room."""
    try:
        used = int((group / used_file).read_text())
        statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
    except OSError:
        return 0
    return used - sum(int(statistics.get(f"{prefix}{s}_file", 0)) for s in ("active", "inactive"))


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those around it, whose limits hold too."""
    with suppress(OSError):  # not Linux
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = _GROUPS / controller if controllers else _GROUPS
                own = Path(path.lstrip("/"))
                yield from (root / each for each in (own, *own.parents))
