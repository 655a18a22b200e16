"""Files that earlier versions saved must open whole, give the same results and train on."""

import hashlib
import json
import shutil

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from write_fixtures import FIXTURES, of_several_epochs, record

PATHS = sorted(FIXTURES.glob("*/*.safetensors"))
each_file = pytest.mark.parametrize("path", PATHS, ids=lambda p: f"{p.parent.name}-{p.stem}")


def test_every_model_has_a_fixture_of_this_version():
    saved = {path.stem for path in PATHS if path.parent.name == bc.__version__}
    assert saved >= set(every.NAMES), "run tests/write_fixtures.py"


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("1.0.0", "d2f2bffe1cee2d26f5db251f43e4e31dd78291fc2d811474235c9a3f1cc23ade"),
        ("1.1.0", "80878c45916b128b43c1c7ee0359378467b94d4986aa8ea3636d08bd6d608f4e"),
    ],
)
def test_the_released_files_are_untouched(folder, expected):
    digest = hashlib.sha256()
    for path in sorted((FIXTURES / folder).iterdir()):
        digest.update(path.name.encode() + path.read_bytes())
    assert digest.hexdigest() == expected


@pytest.mark.filterwarnings("error:.*checkpoint")
@pytest.mark.parametrize("path", sorted(FIXTURES.glob("checkpoints/1.1.0/*")), ids=lambda p: p.stem)
def test_an_unfinished_fit_of_format_2_carries_on(path, tmp_path):
    model, epochs = of_several_epochs(path.stem), []
    path = shutil.copy(path, tmp_path)
    model.fit(*every.data(model), checkpoint=path, callback=lambda _, epoch: epochs.append(epoch))
    assert epochs and epochs == list(range(1, len(epochs) + 1))
    every.assert_identical(every.answers(bc.load(path)), every.answers(model))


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
