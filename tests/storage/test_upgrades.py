"""Files of format 1. tests/fixtures/checkpoints/1.0.0/ holds unfinished fits of that release."""

import pickle
import shutil

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from boltzcore._storage import model_file
from write_fixtures import FIXTURES

RELEASED, CHECKPOINTS = FIXTURES / "1.0.0", FIXTURES / "checkpoints/1.0.0"


def epochs_run(model, path):
    epochs = []
    model.fit(*every.data(model), checkpoint=path, callback=lambda _, epoch: epochs.append(epoch))
    return epochs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "epochs_left"),
    [
        ("bernoulli", [2, 3]),
        ("gaussian", [2, 3]),
        ("classifier", [2, 3]),
        ("dbn", [6, 7]),
        ("dbn_classifier", [9, 10]),
        ("recommender", [2, 3]),
    ],
)
def test_an_unfinished_checkpoint_resumes(name, epochs_left, tmp_path):
    model, path = every.unfitted(name), shutil.copy(CHECKPOINTS / f"{name}.safetensors", tmp_path)
    assert epochs_run(model, path) == epochs_left
    assert model_file.read_model_file(path)[0]["format"] == 2
    # "auto" has changed its meaning, so only the epochs before the checkpoint are the release's.
    unbroken = bc.load(RELEASED / f"{name}.safetensors")
    inner = (getattr(m, "rbm_", m) for m in (model, unbroken))
    ours, theirs = (getattr(m, "layers_", [m])[0].history_ for m in inner)
    for key in theirs.keys() - {"seconds"}:
        assert len(ours[key]) == len(theirs[key]) and all(ours[key][:2] == theirs[key][:2])


@pytest.mark.filterwarnings("error")
def test_an_unfinished_warm_start_resumes(tmp_path):
    model = bc.load(RELEASED / "bernoulli.safetensors").set_params(warm_start=True)
    path = shutil.copy(CHECKPOINTS / "bernoulli_warm.safetensors", tmp_path)
    assert epochs_run(model, path) == [2, 3]


def test_a_model_that_was_saved_inside_an_epoch_is_not_resumed(tmp_path):
    model = every.unfitted("bernoulli").set_params(n_iter=2, n_sweeps=(1, 10**9))
    path = shutil.copy(CHECKPOINTS / "bernoulli_inside_an_epoch.safetensors", tmp_path)
    with pytest.warns(UserWarning, match="stopped inside an epoch"):
        assert model.fit(every.X, checkpoint=path, callback=lambda *_: True).n_iter_ == 1


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """Loads a released file after `edit` has changed its model's attributes or its tensors."""
    monkeypatch.setattr(model_file, "FORMAT", 1)

    def load(name, edit):
        document, tensors = model_file.read_model_file(RELEASED / f"{name}.safetensors")
        edit(document["model"][2], tensors)
        model_file.write_model_file(tmp_path / "model", document["model"], tensors)
        return bc.load(tmp_path / "model")

    return load


def test_a_users_attributes_and_column_names_are_kept(edited):
    def edit(attributes, tensors):
        tensors |= {"grid": np.arange(6).reshape(2, 3), "names": np.frombuffer(b'["a"]', np.uint8)}
        attributes["grid"] = ["array", "grid", "F"]
        attributes["feature_names_in_"] = ["objects", "names", "C", "O", [1]]

    model = edited("bernoulli", edit)
    assert model.grid.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert model.feature_names_in_.tolist() == ["a"]


@pytest.mark.parametrize(
    ("name", "attribute"),
    [("classifier", "history_"), ("hopfield", "patterns_"), ("boltzmann", "_rng")],
)
def test_a_model_that_was_pruned_or_made_by_hand_opens(name, attribute, edited):
    def edit(attributes, tensors):
        del attributes[attribute]
        for key in [key for key in tensors if f".{attribute}" in key]:
            del tensors[key]

    expected = every.answers(bc.load(RELEASED / f"{name}.safetensors"))
    every.assert_identical(every.answers(pickle.loads(pickle.dumps(edited(name, edit)))), expected)


def test_chains_that_never_ran_under_tempering_are_not_taken_for_its_levels(edited):
    model = edited("bernoulli", lambda old, _: old.update(algorithm="pt", n_temperatures=2))
    assert model.h_samples_.shape == (8, 5)
    assert bc.load(RELEASED / "bernoulli_tempered.safetensors").h_samples_.shape == (8, 5)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("bernoulli", lambda old, _: old.update(_net=old.pop("_network"))),
        ("bernoulli", lambda old, _: old["_network"][2].update(stray=1)),
        ("bernoulli", lambda old, _: old["_state"][2].update(stray=1)),
        ("dbn", lambda old, _: old.pop("_n_trained")),
        ("hopfield", lambda old, _: old.update(_low=old.pop("_off"))),
    ],
)
def test_a_private_name_that_the_release_did_not_write_is_refused(name, edit, edited):
    with pytest.raises(ValueError, match="is damaged"):
        edited(name, edit)
