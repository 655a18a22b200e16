"""MNIST, and data sets that are laid out like it."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch

from .._progress import progress_bar
from ._files import FilePath
from ._idx import read_idx

N_RETRIES = 2


class Split(NamedTuple):
    """A part of a data set: `images` of shape (n, height, width), and `labels` of shape (n,)."""

    images: np.ndarray
    labels: np.ndarray


class Source(NamedTuple):
    url: str
    sha256: tuple[str, ...]  # of each of FILES


FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
SOURCES = {
    "mnist": Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "fashion-mnist": Source(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
    ),
}


def load_mnist(data_home: FilePath | None = None) -> tuple[Split, Split]:
    """Handwritten digits (LeCun, Cortes and Burges), as ``(train, test)``.

    Each has ``images``, uint8 of shape (n, 28, 28), and ``labels``, int64 of shape (n,); n is
    60,000 and 10,000. Reads ``data_home/mnist/`` and downloads the files that are not there.
    `data_home` defaults to the variable ``BOLTZCORE_DATA``, then to the user's cache folder.
    """
    return _load("mnist", data_home)


def load_fashion_mnist(data_home: FilePath | None = None) -> tuple[Split, Split]:
    """Zalando's pictures of clothes, from ``data_home/fashion-mnist/``. See `load_mnist`."""
    return _load("fashion-mnist", data_home)


def load_idx_folder(folder: FilePath) -> tuple[Split, Split]:
    """``(train, test)`` from a folder of four idx files that are named as MNIST's are."""
    folder = Path(folder).expanduser()
    paths = [path for name in FILES if (path := _find(folder, name))]
    if len(paths) < len(FILES):
        missing = ", ".join(name for name in FILES if not _find(folder, name))
        raise FileNotFoundError(f"{folder} must hold {missing}, gzipped or not")
    return _read_split(*paths[:2]), _read_split(*paths[2:])


def _load(data_set: str, data_home: FilePath | None) -> tuple[Split, Split]:
    if data_home is None:
        data_home = os.environ.get("BOLTZCORE_DATA") or pooch.os_cache("boltzcore")
    folder = Path(data_home).expanduser() / data_set
    url, checksums = SOURCES[data_set]
    missing = {n: c for n, c in zip(FILES, checksums, strict=True) if not _find(folder, n)}
    source = pooch.Pooch(folder, url, missing, retry_if_failed=N_RETRIES)
    for name in missing:
        try:
            source.fetch(name, downloader=_download)
        except (OSError, ValueError) as error:
            wanted = "".join(f"\n  {url}{name}" for name in missing if not _find(folder, name))
            raise OSError(
                f"Could not download {data_set}: {error}\nPut these files in {folder}:{wanted}"
            ) from error
    return load_idx_folder(folder)


def _download(url: str, draft: str, source: pooch.Pooch) -> None:
    os.remove(draft)  # only its owner could read it, whereas a new file follows the umask
    with progress_bar(url.rpartition("/")[2], True, total=1, unit="B", unit_scale=True) as bar:
        pooch.HTTPDownloader(progressbar=bar)(url, draft, source)


def _find(folder: Path, name: str) -> Path | None:
    """The file under any of its usual names: unpacking often turns ``-idx`` into ``.idx``."""
    spellings = (name, name.replace("-idx", ".idx"))
    paths = [folder / s.removesuffix(suffix) for suffix in (".gz", "") for s in spellings]
    return next((path for path in paths if path.is_file()), None)


def _read_split(images_path: Path, labels_path: Path) -> Split:
    images, labels = read_idx(images_path), read_idx(labels_path)
    if images.ndim != 3 or labels.shape != images.shape[:1] or labels.dtype.kind not in "iu":
        raise ValueError(
            f"{images_path} and {labels_path} must hold n images and n integer labels, "
            f"got shape {images.shape} and {labels.dtype} of shape {labels.shape}"
        )
    return Split(images, labels.astype(np.int64))
