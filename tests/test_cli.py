import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import bayesprior as bp

COMMAND = [sys.executable, "-m", "bayesprior"]


def run(folder, line):
    return subprocess.run(
        [*COMMAND, *line.split()], cwd=folder, capture_output=True, text=True, check=False
    )


def test_simulate_then_fit_then_report(tmp_path):
    assert (
        run(
            tmp_path, "simulate coin --prior beta:2,5 --sigma 0.02 --seed 1 --set task.k=heads"
        ).returncode
        == 0
    )
    done = run(tmp_path, "fit coin trials.csv --out results --seed 1 --set task.k=heads")
    assert done.returncode == 0, done.stderr
    assert "converged" in done.stdout
    results = tmp_path / "results"
    assert {path.name for path in results.iterdir()} == {
        "fit.nc",
        "prior.csv",
        "trials.csv",
        "report.html",
    }
    prior = pd.read_csv(results / "prior.csv")
    assert (prior.theta * prior.density).mean() == pytest.approx(2 / 7, abs=0.02)
    assert pd.read_csv(results / "trials.csv").eta.to_numpy() == pytest.approx(
        bp.load(results / "fit.nc").outliers().eta
    )
    assert run(tmp_path, "report results/fit.nc").returncode == 0
    assert (tmp_path / "report.html").stat().st_size > 10_000
    assert "already exists" in run(tmp_path, "fit coin trials.csv --out results").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit coin absent.csv", "no file absent.csv"),
        ("fit coin trials.csv --response answer", "no column 'answer'"),
        ("fit coin trials.csv --out . --overwrite", "would replace the trials"),
        ("fit trials.csv coin", "not a model file"),
        ("report trials.csv", "not a saved fit"),
        ("simulate coin --prior beta:2 --out x.csv", "such as beta:2,5"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, trials, line, message):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    done = run(tmp_path, line)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["trials.csv"]


def test_a_fit_that_has_not_converged_says_so(tmp_path, trials):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    done = run(tmp_path, "fit coin trials.csv --draws 20 --seed 1")
    assert done.returncode == 3
    assert "Trying harder" in done.stderr
    assert "has not converged" in done.stderr


@pytest.mark.usefixtures("fit")  # so that the model is already compiled
def test_ctrl_c_ends_the_fit_and_leaves_nothing(tmp_path, trials):
    trials.assign(response=trials.response.mask(trials.index == 0)).to_csv(
        tmp_path / "trials.csv", index=False
    )
    line = [*COMMAND, "fit", "coin", "trials.csv", "--draws", "1000000"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        line, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        assert "no response" in process.stderr.readline()
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["trials.csv"]


def test_help_does_not_import_pymc():
    script = "import sys, bayesprior.cli; print('pymc' in sys.modules, 'pandas' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False"] * 2
    )


def test_compare(tmp_path, trials):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    done = run(tmp_path, "compare coin trials.csv --strategy bayesian --strategy constant --seed 1")
    assert "best predicted by bayesian" in done.stdout, done.stderr
    assert pd.read_csv(tmp_path / "results/comparison.csv").strategy.tolist() == [
        "bayesian",
        "constant",
    ]
    assert run(tmp_path, "fit coin trials.csv --set observer=constant --seed 1").returncode == 0
    assert not (tmp_path / "results/prior.csv").exists()
