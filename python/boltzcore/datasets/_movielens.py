"""Files of ratings, as GroupLens publishes them and as spreadsheets and pandas save them."""

import csv
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain
from pathlib import Path

import numpy as np

from .._warnings import warn
from ._files import FilePath, NumberedLines, open_lines

_FILES = "ratings.csv", "ratings.dat", "u.data"  # of the releases
_DELIMITERS = ",", ";", "\t", "::"
_HEADER = "user(id)?", "(movie|film|item)(id)?", "rating"
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*")
_LEAST_TIMESTAMP = 1e8


def load_movielens(folder: FilePath) -> tuple[np.ndarray, np.ndarray]:
    """``(X, y)`` for `RBMRecommender`, from a file of ratings or an unpacked MovieLens release.

    `folder` is the file, gzipped or not, or holds ``ratings.csv``, ``ratings.dat`` or ``u.data``.
    ``X`` is int64 of shape (n, 2), the user and film ids, and ``y`` is float64 of shape (n,), the
    ratings, both in the file's order.
    """
    path = _find(Path(folder).expanduser())
    ids, ratings = array("q"), array("d")
    fourth = 0.0  # the largest number after a rating, if there is no header
    with open_lines(path) as lines:
        layout, rest = _read_start(lines, any_space=path.name == "u.data")
        for fields in layout.records(lines, rest):
            *pair, rating = layout.parse(fields)
            ids.extend(pair)
            ratings.append(rating)
            if not layout.has_header and fourth < _LEAST_TIMESTAMP:
                fourth = max(fourth, _fourth_number(fields))
    if not ratings:
        raise ValueError(f"{path} holds no ratings")
    X, y = np.asarray(ids).reshape(-1, 2), np.asarray(ratings)
    if not layout.has_header:
        _check_for_pandas(path, X, y, fourth)
    return X, y


@dataclass(frozen=True)
class _Layout:
    delimiter: str | None  # or any white space
    n_fields: int = 0
    columns: tuple[int, ...] = (0, 1, 2)  # of the user, the film and the rating
    has_header: bool = False

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        if self.delimiter in ("::", None):
            yield from (line.split(self.delimiter) for line in lines)
            return
        try:
            yield from csv.reader(lines, delimiter=str(self.delimiter), skipinitialspace=True)
        except csv.Error as error:
            raise ValueError(str(error)) from None

    def records(self, lines: NumberedLines, rest: Iterable[str]) -> Iterator[list[str]]:
        """A quoted field may span lines, as a review does, but must not swallow a rating."""
        start = None  # of the record that is being read

        def watched() -> Iterator[str]:
            nonlocal start
            for line in rest:
                if start and self.holds_rating(line):
                    lines.place = start
                    raise ValueError("a quote is not closed, and would hide the ratings after it")
                start = start or lines.place
                yield line

        for fields in self.split(watched()):
            start = None
            if "".join(fields).strip():
                yield fields

    def parse(self, fields: list[str]) -> tuple[int, int, float]:
        if len(fields) != self.n_fields:  # a decimal comma, for one, would shift the columns
            raise ValueError(f"it has {len(fields)} fields, and the first has {self.n_fields}")
        user, film, rating = self.columns
        try:
            return _id(fields[user]), _id(fields[film]), _rating(fields[rating])
        except (ValueError, IndexError, ArithmeticError):
            raise ValueError(
                "expected an integer userId, an integer movieId and a finite rating, without "
                "separators of thousands, or (as the first line) those names. For ids that are "
                "text, read the file with pandas and pass its columns to fit"
            ) from None

    def holds_rating(self, line: str) -> bool:
        with suppress(ValueError):
            return bool(self.parse(next(self.split([line]))[: self.n_fields]))
        return False


def _find(given: Path) -> Path:
    names = (name + suffix for suffix in ("", ".gz") for name in _FILES)
    for path in (given, *(given / name for name in names)):
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"{given} must be a file of ratings, or a folder that holds one of {', '.join(_FILES)}: "
        "unpack a release from https://grouplens.org/datasets/movielens/ there"
    )


def _read_start(lines: NumberedLines, any_space: bool) -> tuple[_Layout, Iterable[str]]:
    """The layout in which the first line is a header or a rating, and the lines of ratings."""
    is_blank = re.compile(r'[\s,;"]*|\s*"?sep=.*\s*', re.IGNORECASE).fullmatch  # or Excel's hint
    first = next((line for line in lines if not is_blank(line)), "")
    # Splitting at any space would close up an empty cell between tabs.
    for delimiter in [None] if any_space else _DELIMITERS + (None,) * ("\t" not in first):
        fields = next(_Layout(delimiter).split([first]))
        layout = _Layout(delimiter, len(fields))
        if columns := _named_columns(fields):
            layout = replace(layout, columns=columns, has_header=True)
            header = next(layout.records(lines, chain([first], lines)))
            return replace(layout, n_fields=len(header)), lines
        with suppress(ValueError):
            layout.parse(fields)
            break
    return layout, chain([first], lines)


def _named_columns(fields: list[str]) -> tuple[int, ...] | None:
    names = [re.sub(r"[\W_]", "", field).lower() for field in fields]
    # MovieLens's own names come first, and "film_id" before "film", which may then be the title.
    is_own = [field.strip().lower() in ("userid", "movieid", "rating") for field in fields]
    order = sorted(range(len(names)), key=lambda k: (not is_own[k], not names[k].endswith("id")))
    found = [[k for k in order if re.fullmatch(name, names[k])] for name in _HEADER]
    return tuple(matches[0] for matches in found) if all(found) else None


def _id(text: str) -> int:
    """Also 12.0, but not 12.000, which may be twelve thousand, or a rounded 1.2E+11."""
    try:
        number = int(text)
    except ValueError:
        exact = Decimal(text.replace(",", "."))
        if _THOUSANDS.fullmatch(text) or not abs(exact) < 2**53 or exact % 1:
            raise
        if int(exact.as_tuple().exponent) > 0:
            raise
        number = int(exact)
    if not -(2**63) <= number < 2**63:
        raise OverflowError
    return number


def _rating(text: str) -> float:
    rating = float(text.replace(",", "."))
    if not math.isfinite(rating) or ("," in text and _THOUSANDS.fullmatch(text)):
        raise ValueError
    return rating


def _fourth_number(fields: list[str]) -> float:
    try:
        return _rating(fields[3])
    except (ValueError, IndexError):
        return math.inf


def _check_for_pandas(path: Path, X: np.ndarray, y: np.ndarray, fourth: float) -> None:
    """Unless it is told not to, ``to_csv`` numbers the rows and any unnamed columns."""
    remedy = "Start the file with a line that names userId, movieId and rating"
    first = X[:, 0]
    if len(y) > 1 and fourth < _LEAST_TIMESTAMP and not np.any(y % 1):
        is_shuffled_index = y.max() > max(10, fourth) and len(np.unique(first)) == len(y)
        if is_shuffled_index or np.array_equal(first, range(len(y))):
            raise ValueError(
                f"{path} has no header, and its first column looks like the row index of pandas, "
                f"so film ids would be read as ratings. {remedy}, or save it with index=False"
            )
    if [*X[0], y[0]] == [0, 1, 2]:
        warn(f"{path} starts with 0, 1, 2, which was read as a rating and not a header. {remedy}")
