"""Refuses work that cannot fit in memory: the system would grant the pages, then kill us."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

SYSTEM_ROOT = Path("/")


def check_memory(n_bytes: float, what: str) -> None:
    if n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, "
            f"and this process may use {limit / 1e9:,.1f} GB"
        )


@cache
def memory_limit() -> int:
    """The machine's memory, or less in a container or a batch job."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Those of this process's control group and of all above it, in either version of cgroups."""
    listing, mount = SYSTEM_ROOT / "proc/self/cgroup", SYSTEM_ROOT / "sys/fs/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield mount / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield mount / "memory" / folder / "memory.limit_in_bytes"
