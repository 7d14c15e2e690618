"""How many workers this process can really feed. Standard library only."""

import os
from collections.abc import Iterator
from pathlib import Path

BYTES_PER_WORKER = 400 << 20  # a worker, its fork servers and their children
CGROUP_ROOT = Path("/sys/fs/cgroup")


def usable_workers(root: Path = CGROUP_ROOT, membership: Path = Path("/proc/self/cgroup")) -> int:
    cores: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for group in _groups(root, membership):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, quota / period)
        memory = min([memory, *_numbers(group, "memory.max", "memory.limit_in_bytes")])
    return max(1, min(round(cores), memory // BYTES_PER_WORKER))


def _groups(root: Path, membership: Path) -> Iterator[Path]:
    """Each cgroup (version 1 or 2) that holds this process, and its ancestors, whose limits bind too."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        inner = Path(path.lstrip("/"))
        yield from (root / controllers / group for group in (inner, *inner.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The limits in these files. "max" and -1 mean none, and are left out."""
    words = [word for name in names if (group / name).exists() for word in (group / name).read_text().split()]
    return [int(word) for word in words if word.isdigit()]
