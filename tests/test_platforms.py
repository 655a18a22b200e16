"""CPUs, builds and compilers other than the one at hand."""

import importlib.util
import os
import re
import shutil
import subprocess
from importlib.metadata import files
from pathlib import Path

import pytest

import boltzcore as bc
from boltzcore import _core
from boltzcore._runtime import resolve_threads

ROOT = Path(__file__).parents[1]
ALL_FEATURES = _core.FEATURES["avx512"]


def choice(monkeypatch, masked=None, unbuilt=()):
    """The modules that a new import would find, and the one that it would take for spins."""
    baseline, cpu = _core._baseline, {name: name != masked for name in ALL_FEATURES}
    monkeypatch.delenv("BOLTZCORE_SIMD", raising=False)
    monkeypatch.setattr(baseline.system, "cpu_features", lambda: cpu)
    namespace = {"__name__": _core.__name__}
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda name, _: name[2:] not in unbuilt)
        patch.setattr(
            importlib, "import_module", lambda name, _: baseline if name == "._baseline" else name
        )
        exec(Path(_core.__file__).read_text(), namespace)
    return namespace["available"], namespace["_narrow_module"]


@pytest.mark.parametrize("feature", ALL_FEATURES)
def test_a_masked_feature_rules_out_the_modules_that_use_it(feature, monkeypatch):
    expected = ["baseline", "avx2"] if "512" in feature else ["baseline"]
    assert choice(monkeypatch, masked=feature)[0] == expected


def test_a_module_that_was_not_built_is_passed_over(monkeypatch):
    assert choice(monkeypatch) == (["baseline", "avx2", "avx512"], "._avx2")
    assert choice(monkeypatch, unbuilt=["avx2"]) == (["baseline", "avx512"], "._avx512")
    assert choice(monkeypatch, unbuilt=["avx2", "avx512"]) == (["baseline"], _core._baseline)


def test_every_feature_that_the_compiler_may_use_is_checked():
    flags = set(re.findall(r" -m(\w+)(?=[ )])", (ROOT / "CMakeLists.txt").read_text()))
    assert flags == set(ALL_FEATURES)
    assert set(_core.system.cpu_features()) in (flags, set())  # the latter beyond x86


def test_a_build_without_openmp_has_threads_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(_core.system, "openmp_limit", lambda: 0)
    monkeypatch.setattr("boltzcore._runtime._usable_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    bc.show_config()
    assert "threads: 8 (no OpenMP" in capsys.readouterr().out
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert resolve_threads(None) == 3


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize(
    ("compiler", "version", "is_refused"),
    [
        ("GNU", "10.5.0", True),
        ("GNU", "11.1.0", False),
        ("Clang", "14.0.6", True),
        ("MSVC", "19", True),
    ],
)
def test_an_old_compiler_is_refused_with_the_version_needed(compiler, version, is_refused):
    settings = [f"-DCMAKE_CXX_COMPILER_ID={compiler}", f"-DCMAKE_CXX_COMPILER_VERSION={version}"]
    command = ["cmake", *settings, "-P", os.fspath(ROOT / "cmake" / "compilers.cmake")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode != 0) == ("needs GCC 11" in result.stderr) == is_refused


def test_the_package_holds_the_notices_of_what_is_compiled_into_it():
    notices = {f"{name}_NOTICE.md" for name in ("EIGEN", "LIBGOMP", "PYBIND11")}
    assert notices <= {path.name for path in files("boltzcore")}
