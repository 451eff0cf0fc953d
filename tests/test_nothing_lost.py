"""Results change all together or not at all, and a fit has a way out of a broken set-up."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytensor
import pytest
from typer.testing import CliRunner

import bayesprior as bp
from bayesprior.cli import app
from bayesprior.data.files import all_or_none
from tests.test_cli import run

QUICK = "--set observer=constant --nuisance none --draws 200 --seed 1"
posix = pytest.mark.skipif(os.name != "posix", reason="it uses POSIX limits and signals")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def in_python(script, **environment):
    line = [sys.executable, "-c", script]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize(
    "line",
    [
        "fit coin D/*.csv --out D --overwrite",
        "fit coin D/*.csv --out D",
        "fit coin D/t*.csv --out D/../D --overwrite",
        "fit coin D --out D --overwrite",
        "compare coin **/*.csv --out D/results",
        "convex coin D/tr?als.csv --out D --overwrite",
        "simulate coin D/*.csv --out D/trials.csv --overwrite",
        "simulate model.txt --out model.txt --overwrite",
    ],
)
def test_no_output_replaces_or_joins_an_input(tmp_path, trials, monkeypatch, line):
    (tmp_path / "D").mkdir()
    trials.to_csv(tmp_path / "D/trials.csv", index=False)
    (tmp_path / "model.txt").write_text('task = "binomial"')
    before = contents(tmp_path / "D") | contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    message = str(CliRunner().invoke(app, line.split()).exception)
    assert "Choose another --out" in message and "--overwrite" not in message
    assert contents(tmp_path / "D") | contents(tmp_path) == before


def test_a_fit_is_not_saved_over_a_table(fit, tmp_path):
    with pytest.raises(bp.InputError, match="a name for trials"):
        fit.save(tmp_path / "trials.csv", overwrite=True)


@pytest.mark.parametrize("reference", ["norm:500,1", "absent", "n"])
def test_a_bad_reference_is_met_before_the_fit(tmp_path, trials, no_compiling, reference):
    trials.assign(n=trials.n + 1).to_csv(tmp_path / "t.csv", index=False)
    line = ["fit", "coin", tmp_path / "t.csv", "--out", tmp_path / "r", "--reference", reference]
    assert isinstance(CliRunner().invoke(app, list(map(str, line))).exception, bp.InputError)
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("error", [PermissionError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_move", range(5))
def test_a_failure_at_any_move_changes_no_result(tmp_path, monkeypatch, error, failing_move):
    for name in "abc":
        (tmp_path / name).write_text("old")
    replace, moves = Path.replace, iter(range(100))

    def failing(self, target):
        if next(moves) == failing_move:
            raise error
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(error) as raised, all_or_none(tmp_path, "abc", True) as folder:
        (folder / "a").write_text("new"), (folder / "b").write_text("new")
    assert contents(tmp_path) == dict.fromkeys("abc", b"old")
    assert contents(folder) == dict.fromkeys("ab", b"new")
    assert str(folder) in raised.value.__notes__[0]


def test_an_interrupted_report_keeps_the_old_results_and_the_new_fit(tmp_path, trials, monkeypatch):
    trials.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(app, f"fit coin t.csv {QUICK}".split())
    before = contents(tmp_path / "results")
    monkeypatch.setattr(bp, "report", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    done = CliRunner().invoke(app, f"fit coin t.csv {QUICK} --seed 2 --overwrite".split())
    signal.signal(signal.SIGINT, previous)
    assert done.exit_code == 130 and len(before) == 3
    assert contents(tmp_path / "results") == before
    (kept,) = tmp_path.glob("results/unfinished-*/fit.nc")
    assert bp.load(kept).sampling.options.seed == 2 and kept.parent.name in done.output


@posix
@pytest.mark.slow
def test_a_refused_write_raises_and_keeps_the_fit(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    script = f"""
import resource, bayesprior as bp
fit = bp.load({str(tmp_path / "fit.nc")!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
try:
    fit.save({str(tmp_path / "fit.nc")!r}, overwrite=True)
except OSError:
    print(len(fit.summary()))
"""
    done = in_python(script)
    assert (done.returncode, done.stdout.strip()) == (0, str(len(fit.summary())))
    assert bp.load(tmp_path / "fit.nc").posterior.equals(fit.posterior)
    assert list(contents(tmp_path)) == ["fit.nc"]


FIT = (
    "import bayesprior as bp; from tests.reference import coin_trials\n"
    "model = bp.Model('binomial', 'constant', nuisance='none')\n"
    "print(float(model.fit(coin_trials(), seed=1).posterior['anchor'].mean()))"
)


@pytest.mark.slow
def test_a_truncated_cache_is_rebuilt(tmp_path):
    flags = {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    first = in_python(FIT, **flags)
    for place, path in enumerate(sorted(tmp_path.glob("numba/*.nb[ic]"))):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 * (place % 3 > 0)])
    second = in_python(FIT, **flags)
    assert second.stdout == first.stdout != "", second.stderr


@posix
@pytest.mark.slow
def test_with_no_home_folder(tmp_path):
    (tmp_path / "file").touch()
    script = "import bayesprior as bp; bp.Model; import pytensor; print(pytensor.config.compiledir)"
    done = in_python(script, HOME=str(tmp_path / "file" / "home"), PYTENSOR_FLAGS="")
    assert "bayesprior-" in done.stdout, done.stderr
    assert not Path(done.stdout.strip()).exists()


@pytest.mark.slow
def test_single_precision_in_the_users_settings_changes_nothing(coin, trials, fit):
    with pytensor.config.change_flags(floatX="float32"):
        again = coin.fit(trials, seed=1)
        assert again.outliers().equals(fit.outliers()) and again.check() == fit.check()
        assert again.contraction().equals(fit.contraction())
        assert bp.convex.soft(coin.task, trials).sigma > 0
        assert pytensor.config.floatX == "float32"
    assert again.posterior.equals(fit.posterior)


@posix
@pytest.mark.slow
def test_workers_end_with_a_killed_parent(tmp_path):
    script = f"""
import functools, os, pathlib, time, bayesprior as bp
def job(number, cores):
    pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
    time.sleep(120)
bp.Executor(2).run({{n: functools.partial(job, n) for n in range(2)}}, "")
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        while len(contents(tmp_path)) < 2 and parent.poll() is None:
            time.sleep(0.2)
        parent.kill()
    assert len(contents(tmp_path)) == 2
    line = [shutil.which("ps"), "-o", "stat=", "-p", ",".join(contents(tmp_path))]
    for _ in range(50):
        states = subprocess.run(line, capture_output=True, text=True).stdout.split()
        if all(each.startswith("Z") for each in states):
            return
        time.sleep(0.2)
    pytest.fail("a worker is still running")


def test_a_trace_can_be_pickled(fit):
    assert pickle.loads(pickle.dumps(fit.trace)).equals(fit.trace)


@pytest.mark.parametrize(
    "line",
    [
        "compare coin t.csv --strategy constant --strategy shrinkage --nuisance none --draws 20 "
        "--chains 2 --retries 0 --cores 1",
        "fit coin t.csv --method laplace --seed 1",
    ],
)
@pytest.mark.slow
def test_what_has_not_converged_exits_with_3(tmp_path, trials, monkeypatch, line):
    trials.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bayesprior.inference.sampling.convergence.MAX_PARETO_K", -10)
    assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 3


def test_a_usage_error_as_json_and_the_version(tmp_path):
    done = run(tmp_path, "fit coin t.csv --chians 2 --json")
    assert done.returncode == 2 and "--chains" in json.loads(done.stdout)["error"]
    assert run(tmp_path, "--version").stdout == f"bayesprior {bp.__version__}\n"
