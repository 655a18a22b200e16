import gzip
import hashlib
import os
import struct
import threading
import tracemalloc
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import norm

from boltzcore import datasets
from boltzcore.datasets import _mnist
from stats import assert_counts, assert_mean

IMAGES = np.arange(60, dtype=np.uint8).reshape(5, 3, 4)
LABELS = np.uint8([3, 1, 4, 1, 5])
CONTENTS = dict(zip(_mnist.FILES, (IMAGES, LABELS, IMAGES[:2], LABELS[:2]), strict=True))


def idx_bytes(array, code=8):
    header = struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def assert_is_the_sample(splits):
    train, test = splits
    assert (train.images.dtype, train.labels.dtype) == (np.uint8, np.int64)
    for actual, expected in zip((*train, *test), CONTENTS.values(), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "dtype"), [(8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8")]
)
def test_read_idx(code, dtype, pack, tmp_path):
    for array in (IMAGES, LABELS, IMAGES[:0], np.resize(LABELS, 2**18 + 1)):
        (tmp_path / "a.gz").write_bytes(pack(idx_bytes(array.astype(dtype), code)))
        result = datasets.read_idx(tmp_path / "a.gz")
        np.testing.assert_array_equal(result, array.astype(dtype), strict=True)
        assert result.flags.writeable


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "starts with"),
        (b"<html>Not found</html>", "starts with"),
        (idx_bytes(IMAGES)[:9], "inside its header"),
        (idx_bytes(IMAGES)[:-1], "claims 60 bytes .* has 59"),
        (idx_bytes(IMAGES) + b"\0", "claims 60 bytes .* has 61"),
        (struct.pack(">2xBB2I", 8, 2, 10**5, 10**4) + bytes(9), "claims 1,000,000,000 bytes"),
        (struct.pack(">2xBB4I", 8, 4, 0, *[2**32 - 1] * 3), "not a valid idx file"),
    ],
)
def test_a_bad_idx_file_is_refused_before_allocation(data, message, pack, tmp_path):
    (tmp_path / "a").write_bytes(pack(data))
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        datasets.read_idx(tmp_path / "a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_a_damaged_gzip_stream_is_refused(tmp_path):
    whole = gzip.compress(idx_bytes(IMAGES))
    for data in (whole[:-3], whole[:20], whole[:40] + b"\xff" + whole[41:], whole[:-8] + bytes(8)):
        (tmp_path / "a").write_bytes(data)
        with pytest.raises(ValueError, match="not a valid idx file"):
            datasets.read_idx(tmp_path / "a")


class SometimesBusy(SimpleHTTPRequestHandler):
    """Answers 503 once for each file named "busy" that it finds."""

    def do_GET(self):
        if (busy := Path(self.directory, "busy")).exists():
            busy.unlink()
            return self.send_error(503)
        return super().do_GET()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder of small files on a loopback server, which stands in for every real source."""
    folder = tmp_path / "served"
    folder.mkdir()
    for name, array in CONTENTS.items():
        (folder / name).write_bytes(gzip.compress(idx_bytes(array)))
    checksums = [hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in CONTENTS]
    handler = partial(SometimesBusy, directory=folder)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        source = _mnist.Source(f"http://127.0.0.1:{server.server_port}/", tuple(checksums))
        monkeypatch.setattr(_mnist, "SOURCES", dict.fromkeys(_mnist.SOURCES, source))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_files_are_downloaded_once(name, served, tmp_path, monkeypatch):
    load = getattr(datasets, "load_" + name.replace("-", "_"))
    assert_is_the_sample(load(tmp_path / "home"))
    assert {path.name for path in (tmp_path / "home" / name).iterdir()} == set(CONTENTS)
    served.rename(tmp_path / "gone")
    monkeypatch.setenv("BOLTZCORE_DATA", str(tmp_path / "home"))
    assert_is_the_sample(load())


def test_a_download_is_tried_again_and_follows_the_umask(served, tmp_path):
    (served / "busy").touch()
    umask = os.umask(0o002)
    try:
        assert_is_the_sample(datasets.load_mnist(tmp_path))
    finally:
        os.umask(umask)
    assert not (served / "busy").exists()
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "mnist").iterdir()} == {0o664}


def test_read_idx_expands_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a").write_bytes(idx_bytes(LABELS))
    assert datasets.read_idx("~/a").tolist() == LABELS.tolist()


@pytest.mark.parametrize("spoil", [lambda p: p.unlink(), lambda p: p.write_bytes(b"other")])
def test_a_failed_download_says_what_to_put_where(spoil, served, tmp_path):
    spoil(served / _mnist.FILES[2])
    with pytest.raises(OSError, match="Could not download mnist") as caught:
        datasets.load_mnist(tmp_path)
    advice = str(caught.value).split(f"Put these files in {tmp_path / 'mnist'}:")[1]
    assert [url.rsplit("/")[-1] for url in advice.split()] == list(_mnist.FILES[2:])
    assert {path.name for path in (tmp_path / "mnist").iterdir()} == set(_mnist.FILES[:2])


def test_every_usual_file_name_is_found(served, tmp_path):
    folder = tmp_path / "mnist"
    (folder / "train-labels-idx1-ubyte").mkdir(parents=True)  # as some archives unpack
    names = ["train-images-idx3-ubyte", "train-labels.idx1-ubyte", "t10k-images.idx3-ubyte.gz"]
    for name, array in zip(names, CONTENTS.values(), strict=False):
        (folder / name).write_bytes(idx_bytes(array))
        (served / (name.replace(".idx", "-idx").removesuffix(".gz") + ".gz")).unlink()
    with pytest.raises(FileNotFoundError, match=r"must hold t10k-labels-idx1-ubyte\.gz,"):
        _mnist.load_idx_folder(folder)
    assert_is_the_sample(datasets.load_mnist(tmp_path))
    (folder / names[1]).write_bytes(idx_bytes(LABELS[:4]))
    with pytest.raises(ValueError, match="n images and n integer labels"):
        datasets.load_mnist(tmp_path)


def test_the_real_mnist(data_home):
    train, test = _mnist.load_idx_folder(data_home / "mnist")
    assert (train.images.shape, test.images.shape) == ((60_000, 28, 28), (10_000, 28, 28))
    assert (train.labels[:3].tolist(), test.labels[:3].tolist()) == ([5, 0, 4], [7, 2, 1])
    for name, checksum in zip(_mnist.FILES, _mnist.SOURCES["mnist"].sha256, strict=True):
        assert hashlib.sha256((data_home / "mnist" / name).read_bytes()).hexdigest() == checksum


def test_sparse_normal_data_meets_its_row_sum_bound():
    X, y = datasets.make_sparse_normal(random_state=0)
    assert (X.shape, X.dtype, y.sum()) == ((2000, 5000), np.float32, 1000)
    assert X.has_canonical_format and set(np.diff(X.indptr)) == {250}
    assert_counts(np.bincount(X.indices), 2000, 0.05)
    bound = norm.cdf(2.5 * np.sqrt(250) / (0.14 * 5 * np.sqrt(5000)))
    assert_counts(np.sum((X.sum(axis=1) > 0) == y), 2000, bound)
    assert (datasets.make_sparse_normal(random_state=0)[0] != X).nnz == 0


def test_sparse_normal_data_is_centred_before_it_is_thinned():
    X, _ = datasets.make_sparse_normal(10, 50, sparsity=0, random_state=0)
    np.testing.assert_allclose(X.sum(axis=0), 0, atol=1e-4)
    # Centring two rows halves the variance, whether or not the other row's value is kept.
    X, y = datasets.make_sparse_normal(2, 40_000, sparsity=0.5, noise=0.001, random_state=0)
    assert_mean((X[[0]].data - 5 * (y[0] - 0.5)) ** 2, 0.5)


@pytest.mark.parametrize("bad", [{"sparsity": 1}, {"n_features": 3}, {"noise": -1}])
def test_sparse_normal_arguments(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        datasets.make_sparse_normal(**bad)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
@pytest.mark.parametrize("n_bits", [0, 5, 12])
def test_flip_bits(n_bits, dtype):
    X = (np.random.default_rng(0).random((500, 12)) < 0.3).astype(dtype)
    flipped = datasets.flip_bits(X, n_bits, 1)
    assert flipped.dtype == dtype and set((flipped != X).sum(axis=1)) == {n_bits}
    assert_counts((flipped != X).sum(axis=0), 500, n_bits / 12)
    same = partial(np.testing.assert_array_equal, strict=True)
    same(datasets.flip_bits(sp.coo_matrix(X), n_bits, 1).toarray(), flipped)
    same(datasets.flip_bits(X.reshape(-1, 3, 4), n_bits, 1), flipped.reshape(-1, 3, 4))
    same(datasets.flip_bits(X[0], n_bits, 1), flipped[0])
    same(datasets.flip_bits(2 * X.astype(np.int8) - 1, n_bits, 1), 2 * flipped.astype(np.int8) - 1)


def test_flip_bits_refuses_what_is_not_binary():
    for X in ([[0, 255]], [[-1, 0, 1]], [[np.nan, 1]], sp.csr_array([[-1, 1]])):
        with pytest.raises(ValueError, match="only 0 and 1"):
            datasets.flip_bits(X, 1)
    with pytest.raises(ValueError, match="n_bits must be an integer from 0 to 2"):
        datasets.flip_bits([[0, 1]], 3)
