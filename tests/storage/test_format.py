"""What a file of format 2 holds, and that it holds nothing else."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import boltzcore as bc
import every_model as every
from boltzcore._storage import model_file

each_model = pytest.mark.parametrize("name", every.NAMES)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "_sync", lambda path: None)  # for speed
    return tmp_path / "model.safetensors"


def saved_tensors(model, path):
    """By their names after the class's."""
    model.save(path)
    prefix, tensors = f"{type(model).__name__}.", load_file(path)
    assert all(key.startswith(prefix) for key in tensors)
    return {key.removeprefix(prefix): tensor for key, tensor in tensors.items()}


@each_model
def test_a_tensor_with_an_attributes_name_has_its_values(name, path):
    model = every.fitted(name)
    tensors = saved_tensors(model, path)
    assert not [key for key in tensors if re.search(r"(^|\.)_", key)]
    for key, tensor in tensors.items():
        if re.fullmatch(r"(\w+_\.(\d\.)?)?\w+_", key) and not key.endswith(
            ("classes_", "user_ids_")
        ):
            value = model
            for part in key.split("."):
                value = value[int(part)] if part.isdigit() else getattr(value, part)
            assert_array_equal(tensor, value, strict=True)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        (
            "bernoulli",
            {"components_": (5, 16), "intercept_hidden_": (5,), "intercept_visible_": (16,)},
        ),
        ("bernoulli", {"training.velocity.components_": (5, 16), "training.hidden_offset": (5,)}),
        (
            "classifier",
            {"components_": (5, 16), "label_components": (5, 3), "label_intercept": (3,)},
        ),
        (
            "dbn_classifier",
            {"layers_.1.components_": (5, 6), "fine_tuning.generative.0.components_": (6, 16)},
        ),
        ("recommender", {"rbm_.components_": (4, 35), "item_ids_": (5,)}),
        ("ising", {"field": (16,), "couplings.indptr": (17,)}),
    ],
)
def test_arrays_are_unpadded(name, shapes, path):
    tensors = saved_tensors(every.fitted(name), path)
    assert {key: x.shape for key, x in tensors.items()}.items() >= shapes.items()


def test_gaussian_parameters_convert_as_the_manual_says(path):
    model = every.fitted("gaussian")
    tensors = saved_tensors(model, path)
    shift, scale, precision = (
        tensors[f"blocks.0.{key}"] for key in ("shift", "scale", "precision")
    )
    W, b, c = (
        tensors[f"standardized_{key}"]
        for key in ("components", "intercept_visible", "intercept_hidden")
    )
    assert_allclose(model.components_, W * scale / precision, atol=1e-6)
    assert_allclose(model.intercept_visible_, shift + b * scale / precision, atol=1e-6)
    assert_allclose(model.intercept_hidden_, c - W @ (shift / scale), atol=1e-5)
    assert_allclose(model.variance_, scale**2 / precision)


def fixed_dicts(node, key=None):
    """Those whose keys the format lays down, which users' own values and histories' are not."""
    if key in ("attributes", "history_", "layer_params", "class_weight") or (
        isinstance(node, list) and node[:1] == ["generator"]
    ):
        return
    if isinstance(node, dict):
        yield key, node
    for name, child in (
        node.items()
        if isinstance(node, dict)
        else enumerate(node if isinstance(node, list) else [])
    ):
        yield from fixed_dicts(child, name)


def is_refused(path, tree, tensors, message="is damaged"):
    model_file.write_model_file(path, tree, tensors)
    with pytest.raises(ValueError, match=message):
        bc.load(path)
    return True


@each_model
def test_unknown_and_missing_keys_are_refused(name, path):
    model = every.fitted(name)
    if name in every.RBM_FAMILY:  # an unfinished fit has the most keys
        with pytest.raises(ZeroDivisionError):
            model.fit(
                *every.data(model), checkpoint=path, callback=lambda _, epoch: 1 / (epoch - 1) > 9
            )
    else:
        model.save(path)
    document, tensors = model_file.read_model_file(path)
    tree = document["model"]
    assert is_refused(path, tree, tensors | {"stray": np.ones(1)}, "is damaged.*stray")
    for key, node in list(fixed_dicts(tree)):
        node["stray"] = 1
        assert is_refused(path, tree, tensors)
        del node["stray"]
        for own in [] if key == "arguments" else list(node):
            whole = dict(node)
            del node[own]
            assert is_refused(path, tree, tensors), own
            node.clear()
            node.update(whole)
    model_file.write_model_file(path, tree, tensors)
    assert type(bc.load(path)) is type(model)


@each_model
def test_attributes_that_a_user_adds_are_kept(name, path):
    model = every.fitted(name)
    model.notes, model._own = {"run": 7}, (1, "a")
    model.save(path)
    for other in (bc.load(path), pickle.loads(pickle.dumps(model))):
        assert (other.notes, other._own) == ({"run": 7}, (1, "a"))


class Custom(bc.BernoulliRBM):
    def __init__(self, width=3):
        super().__init__(width, n_iter=2, random_state=0)
        self.width, self.log = width, print

    def __setstate__(self, attributes):
        vars(self).update(attributes)


def test_a_subclass_pickles():
    model = Custom().fit(every.X)
    other = pickle.loads(pickle.dumps(model))
    assert other.log is print
    assert_array_equal(
        other.partial_fit(every.X).components_, model.partial_fit(every.X).components_
    )


@each_model
def test_a_pickle_holds_the_state_and_none_of_the_private_classes(name):
    assert not re.search(rb"boltzcore\._(engine|training|data)", pickle.dumps(every.fitted(name)))
