"""Progress bars, on a terminal and in a log."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from boltzcore import _progress

SAMPLERS = [n for n in every.NAMES if n != "ising" and hasattr(every.unfitted(n), "sample")]


def test_a_log_gets_a_line_whenever_the_time_has_doubled(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    with _progress.progress_bar("Work", True, total=3600) as bar:
        for _ in range(3600):
            clock[0] += 1
            bar.update()
    log = capsys.readouterr().err
    assert "\r" not in log and log.isascii()
    assert re.findall(r"(\d+)/3600", log) == [*(str(10 * 2**k) for k in range(9)), "3600"]


@pytest.mark.parametrize("stream", [None, SimpleNamespace(write=len, flush=lambda: None)])
def test_standard_error_may_be_absent_or_a_bare_writer(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    assert bc.BernoulliRBM(2, n_iter=3, verbose=1).fit(every.X).sample(1).shape == (1, 16)


def test_a_terminal_gets_a_bar_that_is_redrawn(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    bc.BernoulliRBM(2, n_iter=3, verbose=1).fit(every.X)
    shown = capsys.readouterr().err
    assert shown.count("\r") > 1 and shown.count("\n") == 1


@pytest.mark.parametrize("name", SAMPLERS)
def test_sampling_shows_one_line_in_a_log_and_gives_the_same_samples(name, capsys):
    model = every.fitted(name)
    quiet = model.sample(3, n_sweeps=2, random_state=0)
    assert not capsys.readouterr().err
    np.testing.assert_array_equal(
        model.set_params(verbose=1).sample(3, n_sweeps=2, random_state=0), quiet
    )
    assert re.fullmatch(r"Sampling: 100%.*\n", capsys.readouterr().err)


class FarEnough(Exception):
    pass


GLASS = bc.IsingModel.spin_glass((8, 8), random_state=0)
LONG_CALLS = {
    "sample": lambda: every.fitted("bernoulli").sample(8, n_sweeps=10**9),
    "ais": lambda: every.fitted("gaussian").log_partition("ais", n_temperatures=10**9),
    "potts": lambda: every.fitted("potts").sample(8, n_sweeps=10**7),
    "anneal": lambda: GLASS.anneal(n_sweeps=10**12),
    "one read": lambda: GLASS.anneal(1, time_limit=1000),
    "simulate": lambda: GLASS.simulate(1.0, method="single", n_sweeps=10**9),
}


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_a_long_run_reports_a_rising_share(call, monkeypatch):
    shares = []

    def report(share):
        shares.append(share)
        if len(shares) == 3:
            raise FarEnough

    monkeypatch.setattr(_progress, "report", report)
    with pytest.raises(FarEnough):
        call()
    assert 0 < shares[0] < shares[1] < shares[2] < 1


def test_one_bar_follows_several_runs(monkeypatch, capsys):
    with pytest.raises(FarEnough), _progress.showing("Sampling", 1):
        for share in (0.5, 0.9, 0.25):
            _progress.report(share)
        raise FarEnough
    assert re.fullmatch(r"Sampling:  25%.*run 2\]\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("method", "argument"),
    {
        "sample": 4,
        "simulate": 3,
        "thermal_averages": 3,
        "log_partition": 9,
        "anneal": 4,
        "minimize": 0.05,
    }.items(),
)
def test_spin_models_take_verbose(method, argument, capsys):
    getattr(GLASS, method)(argument, verbose=1)
    assert re.fullmatch(r"[\w ]+: 100%.*\n", capsys.readouterr().err)
