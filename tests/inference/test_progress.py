"""A long fit says what it is doing, even to a log file, and a short step says nothing."""

import re
import time
from dataclasses import replace

import pytest

from bayesprior.inference import progress


def test_only_a_long_step_is_announced(capsys, monkeypatch):
    with progress.announced("quick", True):
        pass
    monkeypatch.setattr(progress, "WORTH_SAYING", 0)
    for text, is_wanted in (("slow", True), ("unwanted", False)):
        with progress.announced(text, is_wanted):
            time.sleep(0.3)
    assert capsys.readouterr().err == "slow\n"


@pytest.mark.slow
def test_piped_output_gets_the_time_that_is_left(coin, trials, capsys, monkeypatch):
    monkeypatch.setattr(progress, "FIRST_REPORT", 0)
    monkeypatch.setattr("bayesprior.inference.sampling.nuts.is_watched", lambda _: False)
    replace(coin, nuisance="none").fit(trials, seed=1, progress=True, draws=2000, cores=1)
    assert re.search(r"Sampling: \d+% done, about \d+ seconds left", capsys.readouterr().err)
