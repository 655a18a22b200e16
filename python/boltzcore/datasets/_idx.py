"""The idx format, in which MNIST and its relatives are published."""

import io
import math
import os
import struct

import numpy as np

from .._memory import check_memory
from ._files import GZIP_ERRORS, FilePath, open_bytes

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_CHUNK = 2**20


def read_idx(path: FilePath) -> np.ndarray:
    """The array in an idx file, gzipped or not, with the shape and type that its header gives.

    Raises ValueError if the file is of another format, or holds more or less than it claims.
    """
    with open_bytes(path) as file:
        try:
            return _read(file)
        except (ValueError, *GZIP_ERRORS) as error:
            raise ValueError(f"{path} is not a valid idx file: {error}") from None


def _read(file: io.BufferedIOBase) -> np.ndarray:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES:
        raise ValueError(f"it starts with {magic!r}, not with two zero bytes and a type code")
    dtype, ndim = np.dtype(_TYPES[magic[2]]), magic[3]
    sizes = file.read(4 * ndim)
    if len(sizes) < 4 * ndim:
        raise ValueError("it ends inside its header")
    shape = struct.unpack(f">{ndim}I", sizes)

    start = file.tell()
    claimed, held = math.prod(shape) * dtype.itemsize, file.seek(0, os.SEEK_END) - start
    if claimed != held:
        raise ValueError(f"its header claims {claimed:,} bytes (shape {shape}) and it has {held:,}")
    check_memory(claimed, f"an idx array of shape {shape}")
    data = np.empty(claimed, np.uint8)
    file.seek(start)
    for begin in range(0, claimed, _CHUNK):
        data[begin : begin + _CHUNK] = np.frombuffer(file.read(_CHUNK), np.uint8)
    return data.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
