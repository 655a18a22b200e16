"""Progress bars: redrawn on a terminal or in a notebook, and a few plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tqdm.auto

FIRST_LINE_SECONDS = 10.0
_CALL_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}{postfix}]"

_follower: ContextVar[Callable[[float], None] | None] = ContextVar("follower", default=None)


class _Lines(tqdm.tqdm):
    """For a log or a pipe: a line whenever the time so far has doubled, and one at the end."""

    monitor_interval = 0  # no thread that forces redraws

    def __init__(self, **options: Any) -> None:
        self._next_line = FIRST_LINE_SECONDS
        super().__init__(leave=False, ascii=True, **options)
        self.ncols = None  # a terminal's width would cut the lines short

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        elapsed, is_closing = self.format_dict["elapsed"], msg == ""
        if is_closing or elapsed >= self._next_line:
            self._next_line = 2 * elapsed
            print(self, file=self.fp, flush=True)
        return False  # or else tqdm would return the carriage


def progress_bar(task: str, verbose: Any, **options: Any) -> tqdm.tqdm:
    """`options` are tqdm's."""
    if not verbose or sys.stderr is None:
        return tqdm.tqdm(disable=True, **options)
    is_watched = getattr(sys.stderr, "isatty", bool)() or "ipykernel" in sys.modules
    return (tqdm.auto.tqdm if is_watched else _Lines)(desc=task, **options)


@contextmanager
def showing(task: str, verbose: Any, seconds: float | None = None) -> Iterator[None]:
    """One bar for the runs of the core within. It starts again with each long run, since their
    number is seldom known, unless all of them together are to take `seconds`."""
    if not verbose or sys.stderr is None or _follower.get():
        yield
        return
    n_runs = 1

    def follow(share_done: float) -> None:
        nonlocal n_runs
        if seconds:
            share_done = bar.format_dict["elapsed"] / seconds
        elif share_done < bar.n:
            n_runs += 1
            bar.set_postfix_str(f"run {n_runs}", refresh=False)
            bar.update(-bar.n)
        bar.update(min(share_done, 0.99) - bar.n)

    with progress_bar(task, True, total=1, miniters=0, bar_format=_CALL_FORMAT) as bar:
        token = _follower.set(follow)
        try:
            yield
        finally:
            _follower.reset(token)
        bar.n = 1


def report(share_done: float) -> None:
    """The core calls this about ten times a second during a long run."""
    if follow := _follower.get():
        follow(share_done)
