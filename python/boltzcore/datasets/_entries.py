"""Text files that list the entries of a matrix, with errors that name the line."""

import gzip
import io
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._pairwise.qubo import MAX_UNUSED

Entry = tuple[int, int, float]


class Lines:
    """The fields of each line, without blank lines and comments.

    An error is laid at `place`, a line's number and text. It is the last line read, unless a
    reader sets it back.
    """

    def __init__(self, text: Iterable[str]) -> None:
        self.place = 1, ""
        self._numbered = enumerate(text, 1)

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        for number, line in self._numbered:
            self.place = number, line
            if "\0" in line:
                raise ValueError("this is UTF-16 or binary: save it as UTF-8, plain or gzipped")
            data, _, comment = line.partition("#")
            if comment:
                self.check_comment(comment)
            fields = data.split()
            if fields and fields[0][0] not in "cC":
                return fields
        raise StopIteration

    def check_comment(self, comment: str) -> None:
        """For formats that give a meaning to what follows a ``#``."""


@contextmanager
def open_lines(path: str | os.PathLike[str], kind: type[Lines] = Lines) -> Iterator[Lines]:
    """The lines of a plain or gzipped file. A ValueError within gains the file and the line."""
    with Path(path).expanduser().open("rb") as file:
        data = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        with io.TextIOWrapper(data, "utf-8-sig", errors="replace") as text:
            lines = kind(text)
            try:
                yield lines
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"{path} is a damaged or truncated gzip file: {error}") from None
            except ValueError as error:
                number, line = lines.place
                raise ValueError(
                    f"{path}, line {number} ({line.strip()[:60]!r}): {error}"
                ) from None


@dataclass(frozen=True)
class Layout:
    """A header ``n m`` and ``m`` lines ``i j value``, with a format's words for them."""

    first_index: int = 1
    index: str = "variable"
    indices: str = "variables"
    entries: str = "entries"
    value: str = "value"

    def parse_header(self, fields: list[str]) -> tuple[int, int]:
        try:
            n, m = map(int, fields)
        except ValueError:
            raise ValueError(
                f"expected two integers, the numbers of {self.indices} and {self.entries}"
            ) from None
        self.check_sizes(n, m)
        return n, m

    def check_sizes(self, n: int, m: int) -> None:
        if m < 0:
            raise ValueError(f"the number of {self.entries} must not be negative")
        if not 1 <= n <= 2 * m + MAX_UNUSED:
            raise ValueError(f"the number of {self.indices} must be from 1 to {2 * m + MAX_UNUSED}")

    def parse_entry(self, fields: list[str], n: int) -> Entry:
        """With indices from 0."""
        try:
            row, column, number = fields
            i, j, value = int(row) - self.first_index, int(column) - self.first_index, float(number)
        except ValueError:
            raise ValueError(
                f"expected two {self.index} numbers and a {self.value}, such as '1 2 -0.5'"
            ) from None
        if not (0 <= i < n and 0 <= j < n):
            last = n - 1 + self.first_index
            raise ValueError(f"{self.indices} must be from {self.first_index} to {last}")
        if math.isnan(value) or abs(value) > 1e200:  # so that no sum overflows
            raise ValueError(f"the {self.value} must be a finite number of size at most 1e200")
        return i, j, value

    def read_entries(self, lines: Lines, n: int, m: int, last: bool = True) -> Iterator[Entry]:
        """The `m` entries under the header just read. If `last`, the file must end with them."""
        header, count = lines.place, 0
        for fields in islice(lines, min(m, 2**62)):
            count += 1
            yield self.parse_entry(fields, n)
        if count < m:
            lines.place = header
            raise ValueError(f"the header announces more {self.entries} than the file's {count}")
        if last and next(lines, None):
            raise ValueError(f"the header announces {m} {self.entries}, and this is one more")


def as_matrix(entries: list[Entry], n: int) -> sp.coo_array:
    i, j, values = np.reshape(entries, (-1, 3)).T
    return sp.coo_array((values, (i.astype(int), j.astype(int))), shape=(n, n))
