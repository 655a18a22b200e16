import json
import os
import pickle
import resource
import struct
import tempfile
import tracemalloc
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse as sp

import boltzcore as bc
import every_model as every
from boltzcore._storage import model_file, saving
from boltzcore._storage.saving import Saveable
from damage import damaged_copies


@dataclass(frozen=True)
class Box(Saveable):
    _state_keys: ClassVar = {"value": "value"}
    value: object


@pytest.fixture(autouse=True)
def a_box_is_a_model(monkeypatch):
    monkeypatch.setitem(saving.CLASSES, "Box", Box)


def box_node(value):
    return ["model", "Box", {"fitted": {"value": value}, "arguments": {}, "attributes": {}}]


def advanced(generator):
    generator.standard_normal(3)
    return generator


GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
MATRIX = np.array([[0, 2.5, 0], [1, 0, 0]], np.float32)
VALUES = [
    *(None, True, 0, -(2**130), 1.0, -0.0, 0.1, float("inf"), -float("inf"), float("nan")),
    *("", "list", "é\0\udc80😀", [], ["tuple", 1], (0.1, 0.0), range(2, 9, 3)),
    {"a": 1, 2: [3], (4, "b"): {None: 5.0}, np.int8(1): GRID, "0": GRID + 1, "a.b": GRID + 2},
    *(np.True_, np.uint64(2**64 - 1), np.float32(0.1), np.float64("nan"), np.str_("x")),
    *(GRID.astype(t) for t in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f8")),
    *(GRID, GRID.T, GRID[:, ::2, ::-1], GRID.transpose(1, 0, 2), np.array(3), np.empty((0, 5))),
    *(np.array(["cat", "", "犬"]), np.array("one"), np.array([], str), GRID.astype(str).T),
    np.array(["a", 1, 2.5, True, None, np.int32(4), (1, 2)], object),
    *(GRID.astype(object).T, np.array([], object)),
    *([np.array(["a", "bc"], "T")] if hasattr(np.dtypes, "StringDType") else []),
    *(sp.csr_array(MATRIX).asformat(f) for f in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")),
    *(sp.csr_matrix(MATRIX > 0), sp.coo_matrix(MATRIX), sp.csr_array((3, 4))),
    *(advanced(np.random.RandomState(b)) for b in (0, np.random.PCG64(0))),
    *(
        advanced(np.random.Generator(getattr(np.random, name)(1)))
        for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    ),
    [Box(Box(GRID)), Box(None)],
]


def assert_same(a, b):
    assert type(a) is type(b)
    if isinstance(a, Saveable):
        assert_same(sorted(vars(a).items()), sorted(vars(b).items()))
    elif sp.issparse(a):
        assert_same(a.toarray(), b.toarray())
    elif isinstance(a, np.ndarray):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        assert b.flags.writeable and b.flags.aligned
        assert_same(a.tolist(), b.tolist())
    elif isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, np.random.Generator | np.random.RandomState):
        assert_same(*(pickle.loads(pickle.dumps(g)).standard_normal(3) for g in (a, b)))
    else:
        assert repr(a) == repr(b)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_values_come_back_with_their_types_and_the_same_bytes(value, path):
    Box(value).save(path)
    first, loaded = path.read_bytes(), bc.load(str(path))
    assert_same(value, loaded.value)
    loaded.save(path)
    assert path.read_bytes() == first


def test_a_shared_value_stays_shared(path):
    generator = np.random.default_rng(0)
    labels = np.array([None, "x"])
    labels[0] = [GRID]
    Box([labels, generator, GRID, Box(generator), labels[0]]).save(path)
    labels, generator, grid, box, inner = bc.load(path).value
    assert generator is box.value and labels[0] is inner and inner[0] is grid


def test_big_endian_and_mapped_arrays_keep_their_values(path):
    np.save(path.parent / "grid.npy", GRID)
    Box([GRID.astype(">f4"), np.load(path.parent / "grid.npy", mmap_mode="r")]).save(path)
    assert_same([GRID, GRID], bc.load(path).value)


def test_other_tools_can_read_the_tensors(path):
    Box({"weights": GRID}).save(path)
    assert_same(GRID, safetensors.numpy.load_file(path)["Box.value.weights"])


def test_loading_holds_one_copy_of_an_array(path):
    weights = np.zeros((1000, 1000)).T
    Box(weights).save(path)
    tracemalloc.start()
    bc.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * weights.nbytes


@pytest.mark.parametrize("value", [print, {1}, np.array([1j]), np.ma.array([1]), [object()]])
def test_what_cannot_be_saved_is_named_and_nothing_is_written(value, path):
    with pytest.raises(TypeError, match=r"cannot save Box\.value"):
        Box(value).save(path)
    assert not list(path.parent.iterdir())


def test_a_users_subclass_is_refused(path):
    class WhatWhereEncoder(bc.WhatWhereEncoder):
        pass

    with pytest.raises(TypeError, match="pickle"):
        WhatWhereEncoder().save(path)


def test_a_file_can_name_the_public_models_alone():
    assert every.public_models() | {"Box": Box} == saving.CLASSES


def test_a_thousand_damaged_files_are_refused_or_load_unchanged(path):
    rng = np.random.default_rng(0)
    model = Box(
        [GRID, sp.csr_array(MATRIX), np.array(["a", 1], object), 0.25, "name", rng.spawn(1)]
    )
    model.save(path)
    whole, n_refused = path.read_bytes(), 0
    for data in damaged_copies(whole, 1000, rng):
        path.write_bytes(data)
        try:
            loaded = bc.load(path)
        except ValueError as error:
            n_refused += 1
            signature_hit = not whole[8:].startswith(data[8 : 8 + len(model_file.SIGNATURE)])
            assert "is damaged" in str(error) or (signature_hit and "is a foreign" in str(error))
        else:
            assert_same(model, loaded)
    assert n_refused > 900


def test_foreign_files(path):
    plain = safetensors.numpy.save({"w": GRID})
    for data in (pickle.dumps(bc.WhatWhereEncoder()), plain, b"text, and more text"):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="is a foreign file"):
            bc.load(path)
    with pytest.raises(FileNotFoundError):
        bc.load(path.parent / "absent")


def test_newer_files(path, monkeypatch):
    model_file.write_model_file(path, ["model", "Popen", {}], {})
    with pytest.raises(ValueError, match=r"from a newer boltzcore.*class Popen"):
        bc.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 3)
        Box(1).save(path)
    with pytest.raises(ValueError, match=r"from a newer boltzcore.*format 3"):
        bc.load(path)


def csr_node(indices, indptr):
    tensors = {"d": np.ones(len(indices)), "i": np.int32(indices), "p": np.int32(indptr)}
    return ["sparse", "csr", "array", [2, 2], *(["array", name] for name in "dip")], tensors


def twister_node(position):
    state = ["dict", ["key", ["array", "k"]], ["pos", position]]
    node = ["generator", ["dict", ["bit_generator", "MT19937"], ["state", state]]]
    return node, {"k": np.ones(624, np.uint32)}


@pytest.mark.parametrize(
    ("node", "tensors"),
    [
        csr_node([0, 7], [0, 1, 2]),
        csr_node([0, 1], [0, 9, 0]),
        twister_node(10**6),
        twister_node(-1),
        (["generator", ["dict", ["bit_generator", "seed"]]], {}),
        (["scalar", "int8", ["range", 0, 10**12, 1]], {}),
        (["strings", "s"], {"s": np.uint32([[2**31]])}),
        (["array", "absent"], {}),
        (["eval", "1"], {}),
        (["same", 0], {}),
    ],
)
def test_a_malformed_model_behind_a_right_checksum_is_refused(node, tensors, path):
    model_file.write_model_file(path, box_node(node), tensors)
    with pytest.raises(ValueError, match="is damaged"):
        bc.load(path)


def test_the_metadata_is_one_json_document(path):
    Box(1).save(path)
    data = path.read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])
    document = json.loads(header["__metadata__"].pop("boltzcore"))
    assert not header["__metadata__"]
    assert (document["format"], document["model"]) == (2, box_node(1))


def test_a_failing_write_leaves_the_earlier_file_and_no_litter(path):
    Box("earlier").save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))  # stands in for a full disk
    try:
        with pytest.raises(OSError, match="cannot save"):
            Box(np.zeros(100_000)).save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert bc.load(path).value == "earlier"
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_folder_is_named_and_the_draft_is_not():
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:  # unlike pytest's, any user can reach it
        os.chmod(folder, 0o555)
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            with pytest.raises(PermissionError, match=r"^cannot save to \S*model: [\w ]*$"):
                Box(1).save(f"{folder}/model")
        finally:
            os.seteuid(user)


def test_saving_keeps_links_and_permissions(path):
    plain, link = path.with_name("plain"), path.with_name("link")
    plain.touch()
    Box(1).save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    Box(2).save(link)
    assert link.is_symlink() and bc.load(path).value == 2 and path.stat().st_mode & 0o777 == 0o640


def test_only_a_regular_file_is_replaced(path):
    os.mkfifo(path)
    for target in (path, path.parent):
        with pytest.raises(OSError, match="not a regular file"):
            Box(1).save(target)
    with pytest.raises(FileNotFoundError, match="no folder"):
        Box(1).save(path.parent / "absent" / "model")
