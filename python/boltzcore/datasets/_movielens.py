"""GroupLens's rating files."""

import csv
import math
import os
from array import array
from collections.abc import Callable, Iterable
from itertools import tee
from pathlib import Path

import numpy as np


def _split_csv(lines: Iterable[str]) -> Iterable[list[str]]:
    lines, ahead = tee(lines)
    first = next((line for line in ahead if line.strip()), "")
    delimiter = max(",;\t", key=first.count)  # spreadsheets save with any of these
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


# The file of each release, and how its lines split into fields.
_SPLITTERS: dict[str, Callable[[Iterable[str]], Iterable[list[str]]]] = {
    "ratings.csv": _split_csv,
    "ratings.dat": lambda lines: (line.split("::") for line in lines),
    "u.data": lambda lines: (line.split() for line in lines),
}
_COLUMNS = ("userid", "movieid", "rating")


def load_movielens(folder: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """``(X, y)`` for `RBMRecommender`, from the folder of an unpacked MovieLens release.

    Reads ``ratings.csv``, ``ratings.dat`` or ``u.data``. ``X`` is int64 of shape (n, 2), the user
    and film ids, and ``y`` is float64 of shape (n,), the ratings, both in the file's order.
    """
    folder = Path(folder).expanduser()
    path = next((folder / name for name in _SPLITTERS if (folder / name).is_file()), None)
    if path is None:
        raise FileNotFoundError(
            f"{folder} must be a folder that holds one of {', '.join(_SPLITTERS)}: "
            "unpack a release from https://grouplens.org/datasets/movielens/ there"
        )
    with open(path, encoding="utf-8-sig") as lines:
        try:
            return _parse(_SPLITTERS[path.name](lines))
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path} is not a MovieLens rating file: {error}") from None


def _parse(rows: Iterable[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    ids, ratings = array("q"), array("d")
    n_fields, (user, film, rating) = 0, range(3)
    for number, fields in enumerate(rows, 1):
        if not "".join(fields).strip():
            continue
        if not n_fields:
            n_fields = len(fields)
            names = [field.strip().lower() for field in fields]
            if set(_COLUMNS) <= set(names):
                user, film, rating = map(names.index, _COLUMNS)
                continue
        if len(fields) != n_fields:  # a decimal comma, for one, would shift the columns
            raise ValueError(f"line {number} has {len(fields)} fields and the first has {n_fields}")
        try:
            ids.extend((int(fields[user]), int(fields[film])))
            ratings.append(float(fields[rating]))
            valid = math.isfinite(ratings[-1])
        except (ValueError, IndexError, OverflowError):
            valid = False
        if not valid:
            raise ValueError(
                f"line {number} must hold an integer userId, an integer movieId and a finite "
                f"rating, or (as the first line) those names, got {str(fields)[:200]}"
            )
    if not ratings:
        raise ValueError("it holds no ratings")
    return np.asarray(ids).reshape(-1, 2), np.asarray(ratings)
