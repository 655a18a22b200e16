"""The container of a saved model: a safetensors file with a version and checksums."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from .._version import __version__

FilePath = str | os.PathLike[str]
Tensors = dict[str, np.ndarray]  # C-ordered and little-endian

FORMAT = 2
TENSOR_TYPES = {"BOOL", "F16", "F32", "F64"} | {
    s + n for s in "IU" for n in ("8", "16", "32", "64")
}
KEY = "boltzcore"  # the only metadata key: safetensors writes several in random order
SIGNATURE = b'{"__metadata__":{"boltzcore"'  # what follows the eight bytes of the header's length


def write_model_file(path: FilePath, tree: Any, tensors: Tensors) -> None:
    document = {"format": FORMAT, "version": __version__, "tensors": checksum_tensors(tensors)}
    metadata = {KEY: seal({**document, "model": tree})}
    path = Path(path).expanduser().resolve()  # a link keeps pointing at the model
    try:
        _replace(path, tensors, metadata)
    except (OSError, SafetensorError) as error:  # whose own text may name the draft
        kind = type(error) if isinstance(error, OSError) else OSError
        refusal = kind(f"cannot save to {path}: {getattr(error, 'strerror', None) or error}")
        refusal.errno = getattr(error, "errno", None)
        raise refusal from None


def read_model_file(path: FilePath) -> tuple[dict[str, Any], Tensors]:
    """The document and the tensors of a file whose checksums hold."""
    path = Path(path).expanduser()
    with open(path, "rb") as file:
        start = file.read(8 + len(SIGNATURE))
    try:
        with safe_open(path, framework="np") as file:
            document = _unseal(path, (file.metadata() or {}).get(KEY))
            names = file.keys()
            if not {file.get_slice(name).get_dtype() for name in names} <= TENSOR_TYPES:
                raise SafetensorError("a tensor has an unknown type")
            try:
                tensors = {name: file.get_tensor(name) for name in names}
            except (ValueError, OverflowError) as error:  # a shape that NumPy refuses
                raise damaged(path, str(error)) from None
    except SafetensorError as error:
        ours = SIGNATURE.startswith(start[8:])
        raise (damaged(path, str(error)) if ours else foreign(path)) from None
    if checksum_tensors(tensors) != document.get("tensors"):
        raise damaged(path, "its arrays do not match their checksum")
    return document, tensors


def to_json(tree: Any) -> str:
    return json.dumps(tree, separators=(",", ":"), allow_nan=False)


def seal(document: dict[str, Any]) -> str:
    """The document as JSON, with a checksum of the rest as its last entry."""
    return to_json({**document, "checksum": hashlib.sha256(to_json(document).encode()).hexdigest()})


def checksum_tensors(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(to_json([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.reshape(-1).data)
    return digest.hexdigest()


def damaged(path: FilePath, reason: str) -> ValueError:
    return ValueError(f"{path} is damaged: {reason}")


def foreign(path: FilePath) -> ValueError:
    return ValueError(f"{path} is a foreign file, not a model that boltzcore saved")


def newer(path: FilePath, document: dict[str, Any], what: str) -> ValueError:
    return ValueError(
        f"{path} is from a newer boltzcore ({document.get('version')}): it uses {what}, which "
        f"version {__version__} does not know. Upgrade boltzcore to load it"
    )


def _unseal(path: FilePath, text: str | None) -> dict[str, Any]:
    if text is None:
        raise foreign(path)
    try:
        document = {key: value for key, value in json.loads(text).items() if key != "checksum"}
        intact = seal(document) == text and document["format"] >= 1
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        intact = False
    if not intact:
        raise damaged(path, "its metadata does not match its checksum")
    if document["format"] > FORMAT:
        raise newer(path, document, f"format {document['format']}")
    return document


def _replace(path: Path, tensors: Tensors, metadata: dict[str, str]) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise OSError("it exists and is not a regular file")
    with tempfile.TemporaryDirectory(prefix=".boltzcore-", dir=path.parent) as folder:
        draft, plain = Path(folder, "model"), Path(folder, "plain")
        save_file(tensors, draft, metadata)
        plain.touch()  # safetensors ignores the umask
        shutil.copymode(path if path.exists() else plain, draft)
        _sync(draft)
        os.replace(draft, path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
