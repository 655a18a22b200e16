"""Saves each model of every_model.py that tests/fixtures/VERSION/ lacks, with its results,
and an unfinished fit of each that takes a checkpoint in tests/fixtures/checkpoints/VERSION/:

    python tests/write_fixtures.py

Files of a released version must never change: they stand for the files that users hold.
"""

import contextlib
import inspect
import json
from pathlib import Path

import numpy as np

import boltzcore as bc
import every_model as every

FIXTURES = Path(__file__).with_name("fixtures")


def public_attributes(model):
    """The fitted arrays and numbers that users read."""
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    values = {name: getattr(model, name, None) for name in names}
    return {name: x for name, x in values.items() if isinstance(x, np.ndarray | int | float)}


def record(model):
    """What must stay as it is, as plain values."""
    arrays = every.answers(model) | public_attributes(model)
    arguments = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    return {
        "class": type(model).__name__,
        "arguments": {name: repr(value) for name, value in arguments.items()},
        "arrays": {name: _rounded(np.asarray(array)) for name, array in arrays.items()},
    }


def _rounded(array):
    if array.dtype.kind == "f":
        array = np.vectorize(lambda x: float(f"{x:.6g}"), [float])(array)
    return array.tolist()


def of_several_epochs(name):
    model = every.unfitted(name)
    return model.set_params(n_updates=200) if "n_updates" in model.get_params() else model


def write_checkpoint(name, path):
    """As a fit leaves it when it is killed after its first epoch."""

    def kill(model, epoch):
        raise KeyboardInterrupt

    model = of_several_epochs(name)
    if "checkpoint" in inspect.signature(model.fit).parameters:
        path.parent.mkdir(exist_ok=True)
        with contextlib.suppress(KeyboardInterrupt):
            model.fit(*every.data(model), checkpoint=path, callback=kill)


def main():
    folder = FIXTURES / bc.__version__
    folder.mkdir(parents=True, exist_ok=True)
    for name in every.NAMES:
        path = folder / f"{name}.safetensors"
        if not path.exists():
            model = every.fitted(name)
            path.with_suffix(".json").write_text(json.dumps(record(model)) + "\n")
            model.save(path)
            if name != "ising":
                write_checkpoint(name, FIXTURES / "checkpoints" / bc.__version__ / path.name)
            print(f"wrote {path}")


if __name__ == "__main__":
    main()
