"""Fuzzes a file reader with atheris, under a memory cap:

    python tests/fuzz/fuzz_readers.py idx|graph|qubo|alignment|model [-max_total_time=600]

A reader must answer every file with a result, a ValueError or a MemoryError, within seconds.
A model that loads is then used and trained, which may raise anything but must not crash.
"""

import contextlib
import gzip
import json
import resource
import struct
import sys
import tempfile
import time
import warnings
from pathlib import Path

import atheris
import numpy as np
import safetensors.numpy
import scipy.sparse as sp

with atheris.instrument_imports(include=["boltzcore"]):
    import boltzcore as bc
    from boltzcore._storage import model_file

sys.path.append(str(Path(__file__).parents[1]))
import every_model
from write_fixtures import FIXTURES

MEMORY_CAP = 3 * 2**30
CPU_SECONDS = 10
ODD_VALUES = [None, True, -1, 0, 1, 2, 625, 2**31, 2**63, 10**400, 0.5, 1e308, "", "T", [], {}]
# These say how much work to do, so with a large value it is right to be slow.
WORK = {"n_iter", "n_fine_tune_iter", "n_sweeps", "n_chains", "n_temperatures", "n_threads", "grid"}


def idx_target(path):
    def read(data):
        # Half of the inputs go behind a valid gzip checksum, which mutation would never find.
        path.write_bytes(gzip.compress(data, 1) if len(data) % 2 else data)
        bc.datasets.read_idx(path)

    images = struct.pack(">2xBB3I", 8, 3, 2, 2, 2) + bytes(8)
    return read, [images, gzip.compress(images), struct.pack(">2xBBIf", 13, 1, 1, 0.5)]


def graph_target(path):
    def read(data):
        path.write_bytes(data)
        bc.datasets.read_gset(path)

    return read, [b"3 2\n1 2 1\n2 3 -1\n", b"\xef\xbb\xbf2 1 \r\n\r\n1 2 0.5e1\r\n"]


def qubo_target(path):
    def read(data):
        path.write_bytes(data)
        model = bc.datasets.read_qubo(path, problem=(None, 1, 2)[len(data) % 3])
        assert np.isfinite(model.objective(np.ones(model.n_spins)))

    sparse, coo = b"3 2\n1 1 -1\n2 3 0.5e1\n", b"0 0 -1\n1 2 2.5\n"
    seeds = [sparse, b"2\n" + 2 * sparse, b"c\np qubo 0 3 1 1\n" + coo, b"# vartype=BINARY\n" + coo]
    return read, [gzip.compress(coo), *(seed + b"\n" * k for seed in seeds for k in range(3))]


def alignment_target(path):
    def read(data):
        path.write_bytes(data)
        alignment = bc.datasets.read_alignment(path, ("protein", "rna")[len(data) % 2])
        assert alignment.codes.size and len(alignment.codes) == len(alignment.names)

    a3m = b"#4\t1\n>ss_conf\n9876\n>a\nACGU\n>b\nAcaC-U*\n\0"
    stockholm = b"# STOCKHOLM 1.0\na A.\nb Ac\n#=GC RF x.\n\na GU\nb -U\n#=GC RF xx\n//\n"
    return read, [a3m, gzip.compress(a3m), b">a\nA.CG\n>b\nAcC-\n", stockholm]


def model_target(path):
    odd = every_model.fitted("encoder")
    odd.every_kind_of_value = [
        {1: range(3), "x": (np.float32(1), np.str_("a"), float("inf"))},
        [np.array(["a", "bc"]), np.array(["a", 1], object), np.eye(2).T, odd.filters_],
        [sp.csr_array(np.eye(3)).asformat(form) for form in ("csr", "csc", "coo", "lil", "dia")],
        [np.random.RandomState(0), np.random.default_rng(0)],
        np.random.Generator(np.random.Philox(0)),
    ]
    contents = []
    for model in [*map(every_model.fitted, every_model.NAMES), odd]:
        model.save(path)
        contents.append(model_file.read_model_file(path))
    whole = path.read_bytes()
    contents += map(model_file.read_model_file, sorted(FIXTURES.glob("*/*.safetensors")))

    def read(data):
        if len(data) > 1 and data[0] == ord("R"):
            data = reseal(*contents[data[1] % len(contents)], data[2:])
        path.write_bytes(data)
        every_model.try_everything(bc.load(path))

    return read, [whole, *(b"R" + bytes(range(k, k + 40)) for k in range(len(contents)))]


def reseal(document, tensors, data):
    """A model file with edits that `data` chooses, behind right checksums."""
    choose = atheris.FuzzedDataProvider(data)
    document, tensors = json.loads(json.dumps(document)), dict(tensors)
    for _ in range(choose.ConsumeIntInRange(0, 6)):
        if choose.ConsumeBool():
            places = list(slots(document, "model"))
            (parent, key), (other, other_key) = (choose.PickValueInList(places) for _ in range(2))
            options = [other[other_key], choose.PickValueInList(ODD_VALUES), choose.ConsumeInt(1)]
            parent[key] = json.loads(json.dumps(choose.PickValueInList(options)))
        else:
            name = choose.PickValueInList(sorted(tensors))
            tensors[name] = edit_tensor(tensors[name], choose)
    document["tensors"] = model_file.checksum_tensors(tensors)
    return safetensors.numpy.save(tensors, {model_file.KEY: model_file.seal(document)})


def slots(parent, key):
    yield parent, key
    node = parent[key]
    for child in node if type(node) is dict else range(len(node)) if type(node) is list else ():
        if child not in WORK and child != "verbose":
            yield from slots(node, child)


def edit_tensor(tensor, choose):
    dtype = choose.PickValueInList([tensor.dtype, "?", "u1", "u4", "i4", "i8", "f2", "f4"])
    shape = choose.PickValueInList([tensor.shape, (), (0,), (2, 0), (tensor.size + 1,), (1, 2, 2)])
    edited = np.array(np.resize(tensor, shape), dtype, order="C")
    raw = edited.reshape(-1).view(np.uint8)
    start = choose.ConsumeIntInRange(0, len(raw))
    patch = choose.ConsumeBytes(min(4, len(raw) - start))
    raw[start : start + len(patch)] = list(patch)
    return edited


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    targets = {
        "idx": idx_target,
        "graph": graph_target,
        "qubo": qubo_target,
        "alignment": alignment_target,
        "model": model_target,
    }
    with tempfile.TemporaryDirectory() as scratch:
        read, seeds = targets[sys.argv[1]](Path(scratch, "input"))
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)

        def check(data):
            start = time.process_time()
            with contextlib.suppress(ValueError, MemoryError):
                read(data)
            assert time.process_time() - start < CPU_SECONDS, "the reader hangs"

        # The cap stands in for libFuzzer's limits on memory.
        atheris.Setup([sys.argv[0], str(corpus), "-rss_limit_mb=0", *sys.argv[2:]], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
