"""How every benchmark measures: each side in its own process, runs interleaved, medians."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits
from tqdm import trange


class Task(NamedTuple):
    run: Callable[[], Any]  # timed
    quality: Callable[[Any], Any] = lambda result: None  # of the last run's result; not timed


class Timing(NamedTuple):
    seconds: float  # the median
    quality: Any


def compare(
    sides: Mapping[str, Callable[[], Task]], *, repeats: int = 5, n_threads: int | None = None
) -> dict[str, Timing]:
    """Time each side. A side is a picklable function that prepares a Task, in a new process.

    `n_threads` limits OpenMP and BLAS on every side.
    """
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for name in sides
        }
        for name, prepare in sides.items():
            pools[name].submit(_prepare, prepare, n_threads).result()
        seconds = {name: [] for name in sides}
        for _ in trange(repeats, unit="round", leave=False, disable=None):
            for name, pool in pools.items():
                time.sleep(0.2)  # the last side's idle threads spin for a while
                seconds[name].append(pool.submit(_run).result())
        return {
            name: Timing(statistics.median(seconds[name]), pool.submit(_quality).result())
            for name, pool in pools.items()
        }


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def run_by_name(description: str | None, *functions: Callable[[], Iterable[str]]) -> None:
    """Print the lines of the functions that the command line names, or else of all."""
    tasks = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", default=tasks, help=", ".join(tasks))
    for name in parser.parse_args().names:
        start = time.perf_counter()
        for line in tasks[name]():
            print(f"{name}: {line} ({time.perf_counter() - start:.0f} s)", flush=True)
            start = time.perf_counter()


_side: dict[str, Any] = {}  # what a side's process keeps between calls


def _prepare(prepare: Callable[[], Task], n_threads: int | None) -> None:
    _side["task"] = prepare()
    threadpool_limits(n_threads)


def _run() -> float:
    _side["result"] = None
    start = time.perf_counter()
    _side["result"] = _side["task"].run()
    return time.perf_counter() - start


def _quality() -> Any:
    return _side["task"].quality(_side["result"])
