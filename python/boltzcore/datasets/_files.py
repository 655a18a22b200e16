"""Files as users have them: under ``~``, gzipped whatever their names say, or not UTF-8."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._storage.model_file import FilePath as FilePath

GZIP_ERRORS = EOFError, gzip.BadGzipFile, zlib.error
NOT_UTF8 = "this is not UTF-8 text, but perhaps UTF-16, cp1252 or binary: save it as UTF-8"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the latter stand for bytes that do not decode


@contextmanager
def open_bytes(path: FilePath) -> Iterator[io.BufferedIOBase]:
    """Browsers unpack files and keep their names, so the first bytes tell a gzipped one."""
    with Path(path).expanduser().open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file


class NumberedLines:
    """An error is laid at `place`, a line's number and text. It is the last line read, unless a
    reader sets it back."""

    def __init__(self, text: Iterator[str]) -> None:
        self.place = 1, ""
        self._numbered = enumerate(text, 1)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        _, line = self.place = next(self._numbered)
        if ("\0" in line or not line.isascii()) and _NOT_TEXT.search(line):
            raise ValueError(NOT_UTF8)
        return line


@contextmanager
def open_lines(path: FilePath) -> Iterator[NumberedLines]:
    """A ValueError within gains the file and the line."""
    with (
        open_bytes(path) as data,
        io.TextIOWrapper(data, "utf-8-sig", "surrogateescape") as text,  # type: ignore[type-var]
    ):
        lines = NumberedLines(text)
        try:
            yield lines
        except GZIP_ERRORS as error:
            raise ValueError(f"{path} is a damaged or truncated gzip file: {error}") from None
        except ValueError as error:
            number, line = lines.place
            quoted = "unreadable" if _NOT_TEXT.search(line) else repr(line.strip()[:60])
            raise ValueError(f"{path}, line {number} ({quoted}): {error}") from None
