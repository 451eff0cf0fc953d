"""What studies of many simulated subjects share."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesprior.batch.executor import Executor
from bayesprior.batch.workers import Job
from bayesprior.errors import FitWarning, InputError
from bayesprior.inference.options import Options

# Enough for an effective sample of 400 from one subject, and a retry sees to the rest.
OPTIONS = Options(chains=2, draws=500, tune=250, retries=2)


def seeded(options: Options, rng: np.random.Generator, cores: int) -> Options:
    return replace(options, seed=int(rng.integers(2**32)), cores=cores)


def run_all(
    jobs: Mapping[Any, Job], executor: Executor, what: str
) -> tuple[pd.DataFrame, dict[Any, str]]:
    """A row for each job that finished, under its key, and the failures."""
    done, failures = executor.run(jobs, what)
    if not done:
        raise InputError(f"Every simulation failed. The first: {next(iter(failures.values()))}")
    if failures:
        warnings.warn(
            f"{len(failures):,} of {len(jobs):,} simulations failed, and are in `failures`. The "
            f"first: {next(iter(failures.values()))}",
            FitWarning,
            stacklevel=3,
        )
    return pd.concat(done).droplevel(-1), failures


def check_count(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= 1_000_000:
        raise InputError(f"{name} must be a whole number from {least} to 1,000,000, not {value!r}.")
