import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bayesprior as bp
from bayesprior.cli import app
from bayesprior.graphs import NUMPY_MODE
from bayesprior.model.files import ready_made

pytestmark = pytest.mark.slow
COMMAND = [sys.executable, "-m", "bayesprior"]
PLAIN = "--nuisance none --seed 1"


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
        "prior.pdf",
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
        ("fit coin trials.csv --out . --overwrite", "would replace the input"),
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
    done = run(tmp_path, f"compare coin trials.csv --strategy bayesian --strategy constant {PLAIN}")
    assert "best predicted by bayesian" in done.stdout, done.stderr
    assert pd.read_csv(tmp_path / "results/comparison.csv").strategy.tolist() == [
        "bayesian",
        "constant",
    ]
    assert run(tmp_path, f"fit coin trials.csv --set observer=constant {PLAIN}").returncode == 0
    assert not (tmp_path / "results/prior.csv").exists()


def in_process(folder, line, monkeypatch):
    monkeypatch.chdir(folder)
    done = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def test_from_raw_exports_to_a_figure(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    (tmp_path / "data").mkdir()
    for name in ("ann", "bo"):
        side = rng.choice(["H", "T"], (8, 10))
        slider = 100 * ((side == "H").cumsum(1) + 2) / (np.arange(1, 11) + 7) + rng.normal(
            size=(8, 10)
        )
        rows = {
            "event": "trial",
            "jar": np.repeat(range(8), 10),
            "side": side.ravel(),
            "slider": slider.ravel(),
        }
        table = pd.concat([pd.DataFrame({"event": ["intro"], "slider": "ok"}), pd.DataFrame(rows)])
        table.to_csv(tmp_path / "data" / f"{name}.csv", index=False)
    selecting = "--keep event=trial --response slider --rescale 0 100"
    selecting += " --outcome side --success H --sequence jar"
    found = in_process(
        tmp_path,
        f"fit coin data --subject file {selecting} {PLAIN} --draws 300 --retries 0",
        monkeypatch,
    )
    means = {row["name"]: row["mean"] for row in found["summary"]}
    assert means["prior_mean[bo]"] == pytest.approx(2 / 7, abs=0.01)
    assert (tmp_path / "results/prior.pdf").read_bytes().startswith(b"%PDF")
    assert bp.load(tmp_path / "results/fit.nc").model.data.keep == {"event": ("trial",)}
    quick = in_process(
        tmp_path, f"convex coin data/bo.csv {selecting} --error-bars laplace --out c", monkeypatch
    )
    assert quick["sigma"] == pytest.approx(0.01, rel=0.2)
    assert list(pd.read_csv(tmp_path / "c/prior.csv")) == ["theta", "density", "se"]
    slack = in_process(
        tmp_path, f"convex coin data/bo.csv {selecting} --program max_slack --out d", monkeypatch
    )
    assert slack["optimal"] is False


def test_recover(tmp_path, monkeypatch):
    line = "recover coin --prior beta:2,5 --sigma 0.02 --trials 100 --runs 2 --workers 1"
    (row,) = in_process(tmp_path, line, monkeypatch)["table"]
    assert (row["prior"], row["runs"]) == ("beta:2,5", 2) and row["error"] < 0.1


@pytest.mark.parametrize("name", ready_made())
def test_every_ready_made_model_reads_what_it_simulates(tmp_path, monkeypatch, name):
    """benchmarks/trust.py fits each of them too."""
    assert (
        in_process(tmp_path, f"simulate {name} --trials 40 --seed 2", monkeypatch)["trials"] == 40
    )
    model = bp.Model.read(name).build(bp.read_trials(tmp_path / "trials.csv"))
    assert np.isfinite(model.compile_logp(mode=NUMPY_MODE)(model.initial_point()))


@pytest.mark.parametrize(
    ("line", "right"), [("fti", "fit"), ("fit coin x --subjetc s", "--subject")]
)
def test_a_wrong_name_gets_the_right_one(line, right):
    done = CliRunner().invoke(app, line.split())
    assert done.exit_code == 2 and right in done.output.splitlines()[-1]
