import os
import threading
import time
from functools import partial
from pathlib import Path

import dask
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bayesprior as bp
from bayesprior.batch import cache
from bayesprior.batch.fits import _fit
from bayesprior.inference.options import Options

pytestmark = pytest.mark.slow


def square(number, log, cores):
    """3 fails, 4 kills its worker once, 5 kills every worker, and 6 is interrupted once."""
    tried = (log / str(number)).exists()
    with (log / str(number)).open("a") as file:
        file.write("x")
    if number == 3:
        raise ZeroDivisionError("oops")
    if number == 5 or (number == 4 and not tried):
        os._exit(1)
    if number == 6 and not tried:
        raise KeyboardInterrupt
    return pd.DataFrame({"square": [number**2]})


def run(executor, numbers, log):
    done, failures = executor.run({n: partial(square, n, log) for n in numbers}, "Squaring")
    return {n: each["square"].item() for n, each in done.items()}, failures


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def test_failures_and_killed_workers_lose_nothing_else(tmp_path):
    done, failures = run(bp.Executor(2), range(1, 6), tmp_path)
    assert done == {1: 1, 2: 4, 4: 16}
    assert failures[3] == "ZeroDivisionError: oops" and "worker was lost" in failures[5]


def test_a_cluster_by_client_or_by_address(cluster, tmp_path, coin):
    done, failures = run(bp.Executor(cluster=cluster), range(1, 5), tmp_path)
    assert (done, list(failures)) == ({1: 1, 2: 4, 4: 16}, [3])
    cluster.wait_for_workers(2, timeout=60)
    study = partial(bp.recover, coin, trials=20, runs=2)
    pd.testing.assert_frame_equal(
        study(executor=cluster.scheduler.address).runs, study(executor=1).runs
    )


def test_an_interrupted_run_resumes_by_default(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(bp.Executor(1), [1, 6, 2], tmp_path)
    assert run(bp.Executor(1), [1, 6, 2], tmp_path)[0] == {1: 1, 6: 36, 2: 4}
    assert (tmp_path / "1").read_text() == "x"


def test_a_folder_keeps_results_and_a_damaged_one_is_run_again(tmp_path):
    executor = bp.Executor(1, folder=tmp_path / "kept")
    run(executor, [1, 2], tmp_path)
    next(executor.folder.iterdir()).write_bytes(b"cut short")
    assert run(executor, [1, 2], tmp_path)[0] == {1: 1, 2: 4}
    assert sorted((tmp_path / name).read_text() for name in "12") == ["x", "xx"]


def test_separate_subjects_do_not_depend_on_the_workers(coin, study):
    some = study[study.subject.isin(["007", "8"])]
    fits = coin.fit_each(some, "subject", seed=1, executor=2)
    assert fits["8"].posterior.equals(coin.fit(some.query("subject == '8'"), seed=1).posterior)
    assert list(fits) == ["007", "8"] and not fits.failures
    assert fits["007"].outliers().index.equals(some.query("subject == '007'").index)


def test_a_batch_obeys_cores_and_progress(coin, study, capsys, monkeypatch):
    monkeypatch.setattr("bayesprior.batch.workers.Process", None)  # so it cannot start any
    some = study[study.subject.isin(["007", "8"])]
    assert len(coin.fit_each(some, "subject", cores=1, progress=True)) == 2
    assert "2/2" in capsys.readouterr().err


def test_a_batch_keeps_to_the_cores_that_it_is_given(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    done, _ = bp.Executor().following(Options(cores=1)).run({"job": cores_given}, "")
    assert done["job"]["cores"].item() == 1


def cores_given(cores):
    return pd.DataFrame({"cores": [cores]})


def test_jobs_wait_for_workers_that_come_later(tmp_path):
    settings = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "processes": False,
    }
    with LocalCluster(n_workers=0, **settings) as cluster, Client(cluster) as client:
        queued = []

        def scale_up():
            for _ in range(100):
                if len(cluster.scheduler.tasks) < 3:
                    time.sleep(0.1)
            queued.append(len(cluster.scheduler.tasks))
            cluster.scale(1)

        threading.Thread(target=scale_up).start()
        assert run(bp.Executor(cluster=client), [1, 2, 7], tmp_path)[0] == {1: 1, 2: 4, 7: 49}
    assert queued == [3]


def test_a_cluster_alone_decides_how_often_to_try(cluster, tmp_path):
    assert "worker was lost" in run(bp.Executor(cluster=cluster), [5], tmp_path)[1][5]
    assert len((tmp_path / "5").read_text()) == 1 + dask.config.get(
        "distributed.scheduler.allowed-failures"
    )


def test_pymcs_sampler_runs_on_a_cluster(cluster, study):
    cluster.wait_for_workers(1, timeout=60)  # the test before kills them
    model = bp.Model("binomial", "constant", nuisance="none")
    spec = partial(
        _fit, model, study.head(25), Options(sampler="pymc", draws=50, tune=50, retries=0)
    )
    done, failures = bp.Executor(cluster=cluster).run({"job": lambda cores: spec(2)}, "")
    assert list(done) == ["job"], failures


def test_kept_results_do_not_outlive_a_change_of_software(tmp_path, monkeypatch):
    executor, before = bp.Executor(1, folder=tmp_path / "kept"), cache._software()
    run(executor, [1], tmp_path)
    read = Path.read_bytes
    changes = {
        "pathlib.Path.read_bytes": lambda path: read(path) + b"#" * (path.name == "minima.py"),
        "bayesprior.batch.cache.version": lambda name: "0",
    }
    for name, change in changes.items():
        monkeypatch.setattr(name, change)
        cache._software.cache_clear()
        run(executor, [1], tmp_path)
    monkeypatch.undo()
    cache._software.cache_clear()
    assert (tmp_path / "1").read_text() == "xxx" and cache._software() == before


def flat(theta):
    return 1 + 0 * theta


def test_a_kept_fit_takes_the_users_code_back(study, tmp_path):
    model = bp.Model("binomial", bp.observers.Bayesian(flat), nuisance="none")
    executor = bp.Executor(1, folder=tmp_path)
    model.fit_each(study.head(25), "subject", executor=executor)
    assert bp.load(next(tmp_path.iterdir()), prior=flat).model == model
