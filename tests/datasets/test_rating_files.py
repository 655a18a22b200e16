import gzip

import numpy as np
import pandas as pd
import pytest

from boltzcore import datasets


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text,
        lambda text: text.rstrip(),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "  \n \n\n"),
    ],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ratings.csv", "userId,movieId,rating,timestamp\n1,31,2.5,964\n7,1029,4.0,965\n"),
        ("ratings.csv", '"","rating","movieId","userId"\n"1",2.5,31,1\n,,,\n"2",4,1029,7\n'),
        ("ratings.csv", "1, 31, 2.5\n7, 1029, 4\n"),
        ("ratings.csv", "userId;movieId;rating\n1;31;2.5\n7;1029;4\n"),
        ("ratings.csv", "1\t31\t2.5\n7\t1029\t4\n"),
        ("ratings.csv", "userId,movieId,rating\n1.0,31.0,2.5\n7.0,1029.0,4.0\n"),
        ("ratings.csv", "1.000000e+00 3.100000e+01 2.500000e+00\n7.000000 1029.000000 4.000\n"),
        ("ratings.csv", "user_id,movie_id,rating\n1,31,2.5\n7,1029,4\n"),
        ("ratings.csv", "Movie,User ID,Movie ID,Rating\nUp,1,31,2.5\n9,7,1029,4\n"),
        ("ratings.csv", "userId;movieId;rating\n1;31;2,5\n7;1029;4\n"),
        ("ratings.csv", "1,0;31,0;2,5\n7,0;1029,0;4,0\n"),
        ("ratings.csv", "sep=;\nuserId;movieId;rating\n1;31;2,5\n7;1029;4\n"),
        ("ratings.csv", '1,31,2.5,"Amélie, or\nnot"\n7,1029,4,"Up" 2;3;4\n'),
        ("ratings.csv", "itemId,userId,movieId,rating %,rating\n5,1,31,50,2.5\n6,7,1029,80,4\n"),
        ("ratings.csv", 'userId,movieId,rating,"my\nnote"\n1,31,2.5,"a\n8,9,10\n"\n7,1029,4,b\n'),
        ("ratings.dat", "1::31::2.5::964\n7::1029::4::965\n"),
        ("u.data", "1\t31\t2.5\t964\n7\t1029\t4\t965\n"),
    ],
)
def test_rating_files_as_users_have_them(name, text, retype, tmp_path):
    (tmp_path / name).write_bytes(retype(text).encode())
    X, y = datasets.load_movielens(tmp_path)
    np.testing.assert_array_equal(X, np.int64([[1, 31], [7, 1029]]), strict=True)
    np.testing.assert_array_equal(y, np.float64([2.5, 4]), strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"userId,movieId,rating\n", "no ratings"),
        (b"userId;movieId;rating\n1.000;2;3,5\n", "line 2 .*thousands"),
        (b"userId;movieId;rating\n1;2;3,500\n", "line 2 .*thousands"),
        (b"1\t\t5\t978300760\n", "line 1 .*expected an integer"),
        (b"1,1.23457E+11,3\n", "line 1 .*expected an integer"),
        (b'1,2,3,Up\n1,3,4,"Heat\n2,2,5,Up\n2,3,1,Heat\n', "line 2 .*quote is not closed"),
        (b'user,title,movieId,rating\n1,"8,2,3\n1,9",4,5\n', "line 2 .*quote is not closed"),
        (b"My ratings\n1,2,3\n", "line 1 .*expected an integer"),
        (b"1,2,3\n\n1,3,4,5\n", "line 3 .*has 4 fields"),
        (b"1,2,3\n1,3,nan\n", "line 2 .*expected an integer"),
        (b"1,2.5,3\n", "line 1 .*expected an integer"),
        (b"1,99999999999999999999,3\n", "line 1 .*expected an integer"),
        ("1,2,3\n".encode("utf-16"), r"ratings\.csv.*save it as UTF-8"),
        ("1,2,3\n".encode("utf-16-le"), r"ratings\.csv.*save it as UTF-8"),
        ("1,2,3,Up\n1,3,4,Amélie\n".encode("cp1252"), r"ratings\.csv, line 2.*save it as UTF-8"),
        (gzip.compress(b"1,2,3\n", mtime=0)[:-6], "damaged or truncated"),
    ],
)
def test_a_bad_rating_file_names_the_line(data, message, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"ratings\.csv"):
        datasets.load_movielens(tmp_path)
    (tmp_path / "ratings.csv").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        datasets.load_movielens(tmp_path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_path_may_be_one_file_under_a_tilde(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.txt").write_bytes(pack(b"1::31::2.5::964\n"))
    X, y = datasets.load_movielens("~/mine.txt")
    assert (X.tolist(), y.tolist()) == ([[1, 31]], [2.5])


@pytest.mark.parametrize("rows", [[0, 1, 2], [2, 0]])
@pytest.mark.parametrize("n_columns", [3, 4])
def test_the_index_of_pandas_is_never_read_as_users(rows, n_columns, tmp_path):
    frame = pd.DataFrame({"userId": [1, 1, 7], "movieId": [31, 32, 1029], "rating": [2, 5, 4]})
    frame = frame.assign(timestamp=964982703).iloc[rows, :n_columns]
    path = tmp_path / "ratings.csv"
    frame.to_csv(path, header=False)
    with pytest.raises(ValueError, match="row index of pandas"):
        datasets.load_movielens(path)
    for options in ({}, {"header": False, "index": False}):
        frame.to_csv(path, **options)
        assert (
            np.column_stack(datasets.load_movielens(path)).tolist() == frame.values[:, :3].tolist()
        )


def test_one_rating_for_each_user_is_no_index(tmp_path):
    (tmp_path / "u.data").write_text("0 25 5 978824351\n1 133 3 978300174\n")
    assert datasets.load_movielens(tmp_path)[1].tolist() == [5, 3]


def test_the_column_numbers_of_pandas_get_a_warning(tmp_path):
    pd.DataFrame([[1, 31, 2.5]]).to_csv(tmp_path / "ratings.csv", index=False)
    with pytest.warns(UserWarning, match="starts with 0, 1, 2"):
        datasets.load_movielens(tmp_path)


def test_the_real_ratings(data_home):
    X, y = datasets.load_movielens(data_home / "ml-latest-small")
    assert [len(y), *(len(np.unique(column)) for column in (*X.T, y))] == [100_836, 610, 9724, 10]
