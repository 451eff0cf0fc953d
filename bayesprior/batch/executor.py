"""Running many jobs, so that neither a failure nor an interruption loses those that finished."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveInt
from tqdm import tqdm

from bayesprior.batch import workers
from bayesprior.batch.cache import ResultCache
from bayesprior.batch.workers import Job, Product, Worker
from bayesprior.core.watching import is_watched
from bayesprior.errors import InputError
from bayesprior.inference.options import Options
from bayesprior.parts import part


@part
class Executor:
    """How to run many fits. Results are the same under any.

    Parameters
    ----------
    workers : int, optional
        Processes on this machine. By default, one a core; 1 runs the fits in this process.
    cluster : dask.distributed.Client or str, optional
        A client or its scheduler's address, to run on instead.
    folder : str or Path, optional
        Keeps each finished fit for good. Without one they are kept until the call returns. Either
        way, repeating an interrupted call resumes it.
    progress : bool, optional
        Whether to show a progress bar. By default, only in a terminal or a notebook.
    cores : int, optional
        How many the workers share. By default, all.
    """

    workers: PositiveInt | None = None
    cluster: Any = None
    folder: Path | None = None
    progress: bool | None = None
    cores: PositiveInt | None = None

    @classmethod
    def parse(cls, value: Any) -> "Executor":
        """From itself, None, a number of workers, or a cluster."""
        if isinstance(value, Executor):
            return value
        return cls(value) if value is None or isinstance(value, int) else cls(cluster=value)

    def following(self, options: Options) -> "Executor":
        """A batch's `cores` and `progress` are those of the whole, unless they are set here."""
        progress = options.progress if self.progress is None else self.progress
        return replace(self, cores=self.cores or options.cores, progress=progress)

    def run[K](self, jobs: Mapping[K, Job], what: str) -> tuple[dict[K, Any], dict[K, str]]:
        """The results, and the reason for each job that has none. Both keep the jobs' order."""
        nested = workers.inside_a_job()
        cache = None if nested or not jobs else ResultCache.at(self.folder)
        places = {key: _place(cache, job) for key, job in jobs.items()} if cache else {}
        outcomes: dict[K, Any] = {key: ResultCache.fetch(place) for key, place in places.items()}
        waiting = {key: job for key, job in jobs.items() if outcomes.get(key) is None}
        hidden = nested or not waiting or not is_watched(self.progress)
        with tqdm(
            desc=what, total=len(jobs), initial=len(jobs) - len(waiting), disable=hidden
        ) as bar:
            for key, outcome in self._outcomes(waiting):
                outcomes[key] = outcome
                if cache and not isinstance(outcome, str):
                    cache.keep(outcome, places[key])
                bar.update()
        for place in places.values() if cache and cache.is_temporary else ():
            place.unlink(missing_ok=True)
        done = {key: outcomes[key] for key in jobs if not isinstance(outcomes[key], str)}
        return done, {key: outcomes[key] for key in jobs if key not in done}

    def _outcomes[K](self, jobs: Mapping[K, Job]) -> Iterator[tuple[K, Product | str]]:
        if not jobs:
            return
        here = self.cluster is None or workers.inside_a_job()
        crew = (
            workers.local(self.workers, len(jobs), self.cores)
            if here
            else workers.on_cluster(self.cluster, len(jobs))
        )
        queue, tries = deque(jobs), Counter[K]()
        running: dict[Future[Product | str], tuple[K, Worker]] = {}
        with crew as free:
            while queue or running:
                while queue and free:
                    key, worker = queue.popleft(), free.pop()
                    running[worker.submit(jobs[key])] = key, worker
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key, worker = running.pop(future)
                    free.append(worker)
                    tries[key] += 1
                    if not (error := future.exception()):
                        yield key, future.result()
                    elif isinstance(error, KeyboardInterrupt):
                        raise error
                    elif tries[key] < worker.tries:
                        queue.append(key)
                    else:
                        reason = str(error).split(os.linesep)[0]
                        yield key, f"Its worker was lost. {type(error).__name__}: {reason}"


def _place(cache: ResultCache, job: Job) -> Path:
    try:
        return cache.place(job)
    except Exception as error:  # pickling raises whatever the object's own code does
        raise InputError(
            f"The model holds something that cannot be sent to a worker: {error}"
        ) from None
