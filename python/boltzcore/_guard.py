"""Keeps threads from using a model while one of them changes it.

Any number of threads may read a model. A thread that wants to change it waits for those that are
reading, and until it is done any other thread's call raises.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(eq=False)
class _Use:
    model: Any
    mode: Literal["reading", "changing", "paused"]
    thread: int = field(default_factory=threading.get_ident)


_uses: list[_Use] = []  # of all threads, oldest first
_condition = threading.Condition()


def reading(model: Any) -> AbstractContextManager[None]:
    return _using(_Use(model, "reading"), refused_by={"changing"})


def changing(model: Any) -> AbstractContextManager[None]:
    return _using(_Use(model, "changing"), refused_by={"changing", "paused"})


def reads(method: Method) -> Method:
    """Marks a public method that uses a fitted model."""
    return _guarded(method, reading)


def changes(method: Method) -> Method:
    """Marks a public method that fits a model."""
    return _guarded(method, changing)


@contextmanager
def paused() -> Iterator[None]:
    """Lets other threads read the models that this one is changing, which must be whole."""
    with _condition:
        own = [use for use in _of_this_thread() if use.mode == "changing"]
        for use in own:
            use.mode = "paused"
    try:
        yield
    finally:
        with _condition:
            for use in own:
                use.mode = "changing"
            _condition.wait_for(lambda: not any(map(_other_modes, own)))


def model_in_use() -> Any:
    """The model whose method this thread's user called, if any."""
    with _condition:
        return next((use.model for use in _of_this_thread() if use.mode != "paused"), None)


@contextmanager
def _using(use: _Use, refused_by: set[str]) -> Iterator[None]:
    try:
        with _condition:
            if _other_modes(use) & refused_by and not _is_awaited(use):
                raise RuntimeError(
                    f"another thread is fitting this {type(use.model).__name__}: wait for it to "
                    "finish, or use the model from that fit's callback"
                )
            _uses.append(use)
            _condition.wait_for(lambda: use.mode == "reading" or not _other_modes(use))
        yield
    finally:
        with _condition:
            _uses[:] = [other for other in _uses if other is not use]
            _condition.notify_all()


def _other_modes(use: _Use) -> set[str]:
    return {x.mode for x in _uses if x.model is use.model and x.thread != use.thread}


def _is_awaited(use: _Use) -> bool:
    """Whether this is part of a read that a fit waits for, and so may go on."""
    begun = (x for x in _of_this_thread() if x.mode == "reading")
    return use.mode == "reading" and any("changing" in _other_modes(x) for x in begun)


def _of_this_thread() -> list[_Use]:
    return [use for use in _uses if use.thread == threading.get_ident()]


def _guarded(method: Method, guard: Callable[[Any], AbstractContextManager[None]]) -> Method:
    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with guard(self):
            try:
                return method(self, *args, **kwargs)
            except TypeError as error:
                # When Python refuses the arguments, it names the base class that has the method.
                if error.__traceback__ and not error.__traceback__.tb_next:
                    name = f"{type(self).__name__}.{method.__name__}"
                    error.args = (str(error).replace(method.__qualname__, name),)
                raise

    return cast(Method, guarded)


def _forget_other_threads() -> None:
    global _condition
    _condition = threading.Condition()
    _uses[:] = _of_this_thread()


os.register_at_fork(after_in_child=_forget_other_threads)
