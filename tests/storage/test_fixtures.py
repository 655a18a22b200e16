"""Files that earlier versions saved must open whole, give the same results and train on."""

import json

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from write_fixtures import FIXTURES, record

PATHS = sorted(FIXTURES.glob("*/*.safetensors"))
each_file = pytest.mark.parametrize("path", PATHS, ids=lambda p: f"{p.parent.name}-{p.stem}")


def test_every_model_has_a_fixture():
    assert {path.stem for path in PATHS} >= set(every.NAMES), "run tests/write_fixtures.py"


@each_file
def test_it_gives_the_results_that_it_gave(path):
    found, expected = record(bc.load(path)), json.loads(path.with_suffix(".json").read_text())
    assert found["class"] == expected["class"]
    assert found["arguments"].items() >= expected["arguments"].items()
    for name, values in expected["arrays"].items():
        if np.asarray(values).dtype.kind == "f":
            # Instruction sets round float32 sums and exponentials differently.
            np.testing.assert_allclose(found["arrays"][name], values, 1e-4, 1e-4, err_msg=name)
        else:
            assert found["arrays"][name] == values, name


@each_file
def test_it_samples_trains_on_and_saves_again(path, tmp_path):
    model = bc.load(path)
    assert all(np.isfinite(x).all() for x in every.draws(model).values())
    before = every.state(model)
    if every.train_on(model):
        assert every.state(model) != before
    model.save(tmp_path / "again")
    found = every.answers(bc.load(tmp_path / "again"))
    every.assert_identical(found, every.answers(model))
    assert all(np.isfinite(x).all() for x in found.values() if x.dtype.kind == "f")
