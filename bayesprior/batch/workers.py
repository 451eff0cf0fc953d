"""Where jobs run: in this process, in others on this machine, or on a Dask cluster."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import loky
import pandas as pd

from bayesprior.errors import FitWarning, InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import one_thread

type Product = Result | pd.DataFrame
type Job = Callable[[int], Product]  # takes the number of cores that it may use

IDLE_SECONDS = 120

_turn = threading.RLock()  # PyTensor is not thread-safe, and a Dask worker may have many threads
_state = threading.local()
_idle: list["Process"] = []


def inside_a_job() -> bool:
    return getattr(_state, "depth", 0) > 0


def _attempt(job: Job, cores: int) -> Product | str:
    """The job's result, or why it has none."""
    with _turn, one_thread(), warnings.catch_warnings(action="ignore", category=FitWarning):
        _state.depth = getattr(_state, "depth", 0) + 1
        try:
            return job(cores)
        except Exception as error:  # whatever it was, the other jobs' results are kept
            return f"{type(error).__name__}: {error}"
        finally:
            _state.depth -= 1


class Worker(Protocol):
    """Takes one job at a time."""

    tries: int  # how often a job is given to one, if each dies of it

    def submit(self, job: Job) -> Future[Product | str]: ...


class Here:
    tries = 1

    def __init__(self, cores: int) -> None:
        self.cores = cores

    def submit(self, job: Job) -> Future[Product | str]:
        future: Future[Product | str] = Future()
        future.set_result(_attempt(job, self.cores))
        return future


class Process:
    """A pool of one, so that its death takes no other job with it."""

    tries = 2

    def __init__(self) -> None:
        self.cores, self.pool = 1, self._new_pool()

    def submit(self, job: Job) -> Future[Product | str]:
        try:
            return self.pool.submit(_attempt, job, self.cores)
        except loky.BrokenProcessPool:
            self.pool = self._new_pool()
            return self.pool.submit(_attempt, job, self.cores)

    def _new_pool(self) -> Any:
        self.lifeline = multiprocessing.Pipe(duplex=False)
        # loky would take the memory that compiling needs for a leak, and restart the worker.
        return loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            env={"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"},
            initializer=_end_with_the_parent,
            initargs=self.lifeline[:1],
        )


def _end_with_the_parent(lifeline: Any) -> None:
    """Nothing is ever sent, but the system closes the other end however the parent dies."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class OnCluster:
    tries = 1  # the scheduler tries again by itself

    def __init__(self, client: Any) -> None:
        self.executor = client.get_executor(pure=False)

    def submit(self, job: Job) -> Future[Product | str]:
        return self.executor.submit(_attempt_on_cluster, job)


def _attempt_on_cluster(job: Job) -> Product | str:
    from distributed import get_worker

    return _attempt(job, get_worker().state.nthreads)


@contextmanager
def local(count: int | None, jobs: int, cores: int | None) -> Iterator[list[Worker]]:
    """Processes stay for the next batch, which then need not import or load anything."""
    cores = 1 if inside_a_job() else cores or loky.cpu_count()
    count = 1 if inside_a_job() else min(count or cores, jobs)
    if count <= 1:
        yield [Here(cores)]
        return
    processes = [_idle.pop() if _idle else Process() for _ in range(count)]
    for each in processes:
        each.cores = max(cores // count, 1)
    try:
        yield list(processes)
    except BaseException:
        for each in processes:
            each.pool.shutdown(kill_workers=True)
        raise
    _idle.extend(processes)


@contextmanager
def on_cluster(cluster: Any, jobs: int) -> Iterator[list[Worker]]:
    """All jobs queue at once, as workers may come later, or only when they see a queue."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs Dask. Install this package with its extra "dask".'
        ) from None
    try:
        client = cluster if isinstance(cluster, Client) else Client(cluster, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster!r}: {error}") from None
    worker = OnCluster(client)
    try:
        yield [worker] * jobs
    finally:
        worker.executor.shutdown(wait=False)
        if client is not cluster:
            client.close()
