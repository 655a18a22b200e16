"""The rules of docs/architecture.md that a program can check."""

import ast
import graphlib
import importlib.util
import re
import sys
import traceback
from collections import Counter
from pathlib import Path

import pytest

import boltzcore as bc
import every_model as every
from boltzcore import _core

PACKAGE = Path(bc.__file__).parent
CORE = Path(__file__).parents[1] / "cpp"
MODELS = [x for name in bc.__all__ if isinstance(x := getattr(bc, name), type)]


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def imports_of(path, modules):
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{source}.{alias.name}" for alias in node.names):
                yield name if name in modules else source


def test_imports_point_down_and_form_no_cycle():
    modules = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    graph = {name: set(imports_of(path, modules)) - {name} for name, path in modules.items()}
    graphlib.TopologicalSorter(graph).prepare()
    layers = ["_storage", "_data", "_engine", "_training", "_boltzmann", "_models", "integrations"]
    height = {name: k for k, layer in enumerate(layers) for name in graph if f".{layer}" in name}
    for name in height:
        assert all(height.get(other, 0) <= height[name] for other in graph[name]), name


@pytest.mark.parametrize("model", MODELS)
def test_a_model_has_at_most_two_of_our_classes_above_it(model):
    assert sum(base.__module__.startswith("boltzcore") for base in model.__mro__[1:]) <= 2


def test_a_fit_reaches_the_core_through_four_files(monkeypatch):
    files, train = set(), _core.train.train

    def spy(*arguments):
        files.update(frame.filename for frame in traceback.extract_stack())
        return train(*arguments)

    monkeypatch.setattr(_core.train, "train", spy)
    every.fitted("bernoulli")
    assert 0 < sum(file.startswith(str(PACKAGE)) for file in files) <= 4


@pytest.mark.parametrize("name", every.RBM_FAMILY)
def test_a_fit_checks_its_data_once(name):
    calls = Counter()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.update([frame.f_code.co_name]))
    try:
        model = every.fitted(name)
    finally:
        sys.setprofile(None)
    n_matrices = 2 if name == "recommender" else 1  # its ratings and its clicks
    if vars(model).get("_table"):  # it has three blocks
        assert (calls["read"], calls["check"]) == (1, 3)
    else:
        assert calls["check_matrix"] == calls["check"] == n_matrices
    assert calls["check_labels"] <= 1


def test_no_estimator_calls_anothers_private_methods():
    for path in [*PACKAGE.glob("_models/*.py"), *PACKAGE.glob("integrations/**/*.py")]:
        assert not re.findall(r"(?<!self)(?<!cls)(?<!super\(\))\._[a-z]\w*\(", path.read_text()), (
            path
        )


def test_nothing_outside_the_units_branches_on_their_type():
    branch = re.compile(
        r'isinstance\(.*Units|[=!]= "(bernoulli|gaussian|softmax)"'
        r"|\b(Bernoulli|Gaussian|Softmax)[{>(]|sigmoid\(|softplus\("
    )
    for path in [*PACKAGE.rglob("*.py"), *CORE.glob("rbm/**/*.?pp"), *CORE.glob("bindings/*.?pp")]:
        if not {"units", "upgrades.py", "_pairwise", "_boltzmann"} & set(path.parts):
            assert not branch.search(path.read_text()), path
