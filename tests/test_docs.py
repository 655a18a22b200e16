"""The examples of the README, the docs and the docstrings run."""

import doctest
import importlib
import pkgutil
import re
import shutil
import subprocess

import pytest

import boltzcore as bc
import every_model as every
from write_pictures import BLOCK, EXAMPLES, ROOT, run_page

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
RELEASES = {"1.0.0": "53ae902"}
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
    monkeypatch.setattr("pooch.Pooch.fetch", lambda _, name, **__: pytest.fail(f"downloads {name}"))
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text())],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_pages_blocks_run_in_order_and_draw_its_pictures(page, tmp_path):
    run_page(page)
    if page in EXAMPLES:
        shown = set(re.findall(r"\]\(([\w-]+\.png)\)", page.read_text()))
        assert shown and shown == {path.name for path in tmp_path.glob("*.png")}


@pytest.mark.parametrize("commit", RELEASES.values(), ids=RELEASES)
def test_the_examples_of_a_released_manual_still_run(commit, tmp_path):
    command = ["git", "-C", ROOT, "archive", "--output", tmp_path / "manual.zip", commit]
    if not shutil.which("git") or subprocess.run([*command, "README.md", "docs"]).returncode:
        pytest.skip("the project's history is not here")
    shutil.unpack_archive(tmp_path / "manual.zip", tmp_path)
    pages = sorted(tmp_path.glob("**/*.md"))
    assert any(BLOCK.search(page.read_text()) for page in pages)
    for page in pages:
        run_page(page)


def test_every_model_has_an_example_in_its_docstring():
    assert not [name for name, x in every.public_models().items() if ">>>" not in x.__doc__]


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r":: (boltzcore\S+)", (ROOT / "docs" / "reference.md").read_text()))
    modules = {name for name in MODULES if "._" not in name} - {"boltzcore.integrations"}
    assert listed == modules | {f"boltzcore.{name}" for name in bc.__all__}


def test_docstring_examples_give_what_they_show():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for target in re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
