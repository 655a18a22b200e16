"""Every model, through `save` and through pickle."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import boltzcore as bc
import every_model as every
from boltzcore._storage import model_file
from damage import damaged_copies

each_model = pytest.mark.parametrize("name", every.NAMES)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def through_file(model, path):
    model.save(path)
    return bc.load(path)


def test_the_examples_cover_every_public_class():
    assert {type(every.fitted(name)) for name in every.NAMES} == set(every.public_models().values())


@each_model
def test_copies_answer_sample_and_train_on_bit_for_bit(name, path):
    model = every.fitted(name)
    every.draws(model)
    copies = [through_file(model, path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    assert all(every.state(other) == every.state(model) for other in copies)
    before = every.answers(model) | every.draws(model)
    every.train_on(model)
    after = every.answers(model) | every.draws(model)
    for other in copies:
        every.assert_identical(every.answers(other) | every.draws(other), before)
        every.train_on(other)
        every.assert_identical(every.answers(other) | every.draws(other), after)


@pytest.mark.parametrize("name", [name for name in every.NAMES if name != "ising"])
def test_an_unfitted_model_is_saved_with_its_generator(name, path):
    model = every.unfitted(name)
    if hasattr(model, "random_state"):
        model.random_state = np.random.default_rng(5)
    other = through_file(model, path)
    assert every.state(other.fit(*every.data(model))) == every.state(model.fit(*every.data(model)))


@each_model
def test_a_model_in_read_only_memory_answers(name, path):
    model = every.fitted(name)
    joblib.dump(model, path)
    mapped = joblib.load(path, mmap_mode="r")
    every.assert_identical(every.answers(mapped), every.answers(model))
    every.assert_identical(every.draws(mapped), every.draws(model))


@pytest.mark.parametrize("name", ["classifier", "dbn_classifier"])
@pytest.mark.parametrize(
    "labels",
    [[True, False], [0.5, 2.0], np.uint8([3, 200]), ["é", ""], np.array(["a", "b"], object)],
    ids=str,
)
def test_labels_and_column_names_keep_their_types(name, labels, path):
    frame = pd.DataFrame(every.X).add_prefix("pixel")
    model = every.unfitted(name).set_output(transform="pandas").fit(frame, np.resize(labels, 30))
    other = through_file(model, path)
    every.assert_identical({"y": other.predict(frame)}, {"y": model.predict(frame)})
    pd.testing.assert_frame_equal(other.transform(frame), model.transform(frame))
    with pytest.raises(ValueError, match="feature names"):
        other.predict(frame.iloc[:, ::-1])


@each_model
def test_damaged_files_are_refused_or_load_unchanged(name, path):
    """Over all the models, more than a thousand files."""
    model, rng = every.fitted(name), np.random.default_rng(every.NAMES.index(name))
    model.save(path)
    for data in damaged_copies(path.read_bytes(), 1000 // len(every.NAMES) + 1, rng):
        path.write_bytes(data)
        try:
            assert every.state(bc.load(path)) == every.state(model)
        except ValueError as error:
            assert "is damaged" in str(error) or "is a foreign file" in str(error)


def spoiled(array):
    array = np.atleast_1d(array)
    yield from (array[:-1], array[..., :1], np.concatenate([array, array[:1]]), array.astype("i1"))
    yield np.full_like(array, np.nan if array.dtype.kind == "f" else np.iinfo("i1").max)


@each_model
@pytest.mark.filterwarnings("ignore")
def test_inconsistent_arrays_behind_right_checksums_raise_and_never_crash(name, path, monkeypatch):
    monkeypatch.setattr(model_file, "_sync", lambda path: None)  # for speed
    every.fitted(name).save(path)
    document, tensors = model_file.read_model_file(path)
    n_raised = 0
    for key in [key for key in tensors if "history_" not in key]:
        for array in spoiled(tensors[key]):
            edited = tensors | {key: np.ascontiguousarray(array)}
            model_file.write_model_file(path, document["model"], edited)
            try:
                n_raised += every.try_everything(bc.load(path))
            except ValueError:
                n_raised += 1
    assert n_raised > 0
