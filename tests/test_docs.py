"""The examples of the README, the docs and the docstrings run."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import boltzcore as bc

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if BLOCK.search(p.read_text())]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(bc.__path__, "boltzcore.")
    if not module.name.startswith("boltzcore._core.")
]


@pytest.fixture(autouse=True)
def as_a_new_user(tmp_path, monkeypatch):
    """An empty folder, no data sets and no display."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BOLTZCORE_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.retrieve", lambda url, *_, **__: pytest.fail(f"downloads {url}"))
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_a_pages_blocks_run_in_order(page):
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # for tracebacks
        exec(compile(lines_above + block[1], page, "exec"), namespace)


def test_docstring_examples_give_what_they_show():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
