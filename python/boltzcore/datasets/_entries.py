"""Text files that list the entries of a matrix, one on each line."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import scipy.sparse as sp

from .._pairwise.qubo import MAX_UNUSED
from ._files import NumberedLines

Entry = tuple[int, int, float]


class Rows:
    """The fields of each line, without blank lines and comments."""

    def __init__(self, lines: NumberedLines) -> None:
        self.lines = lines

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        for line in self.lines:
            data, _, comment = line.partition("#")
            if comment:
                self.check_comment(comment)
            if line.startswith("%%MatrixMarket"):
                raise ValueError("expected another format: read this one with scipy.io.mmread")
            fields = data.split()
            if fields and fields[0][0] not in "cC%":
                return fields
        raise StopIteration

    def check_comment(self, comment: str) -> None:
        """For formats that give a meaning to what follows a ``#``."""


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

    def read_entries(self, rows: Rows, n: int, m: int, last: bool = True) -> Iterator[Entry]:
        """The `m` entries under the header just read. If `last`, the file must end with them."""
        header, count = rows.lines.place, 0
        for fields in islice(rows, min(m, 2**62)):
            count += 1
            yield self.parse_entry(fields, n)
        if count < m:
            rows.lines.place = header
            raise ValueError(f"the header announces more {self.entries} than the file's {count}")
        if last and next(rows, None):
            raise ValueError(f"the header announces {m} {self.entries}, and this is one more")


def as_matrix(entries: list[Entry], n: int) -> sp.coo_array:
    i, j, values = np.reshape(entries, (-1, 3)).T
    return sp.coo_array((values, (i.astype(int), j.astype(int))), shape=(n, n))
