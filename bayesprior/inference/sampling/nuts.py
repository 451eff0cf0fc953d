"""NUTS, by nutpie or by PyMC."""

import multiprocessing
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import loky
import pymc as pm
import xarray as xr

from bayesprior.core.watching import is_watched
from bayesprior.graphs import Array, Tensor
from bayesprior.inference.backends.base import Density
from bayesprior.inference.backends.cache import with_sound_cache
from bayesprior.inference.progress import reporter

# Past this many variables, a low-rank mass matrix costs more to learn than it saves.
MANY_VARIABLES = 200


@dataclass(frozen=True)
class Run:
    """The settings of one run of all the chains."""

    draws: int
    tune: int
    chains: int
    target_accept: float
    seed: int
    cores: int | None
    progress: bool
    starts: Array  # chains × size
    max_depth: int
    min_depth: int | None = 0  # None if the sampler cannot be made to go on past a U-turn
    name: str = "Sampling"


def sample_nutpie(
    density: Density,
    run: Run,
    so_far: Callable[[Array, xr.Dataset], None] | None = None,
    interval: float | None = None,
) -> tuple[Array, xr.Dataset]:
    """Points, as chains × draws × size, and the sampler's statistics.

    After each `interval` in seconds, `so_far` is given the same, with NaN for points yet to come.
    """
    import nutpie  # here, so that opening a saved fit does not depend on it

    size, has_screen = run.starts.shape[1], is_watched(None)
    # nutpie tells a start nothing but its chain's seed, and asks in any order. So runs of one
    # step find out which seed each further chain brings.
    starts: dict[int, Array] = {}

    def noted(seed: int) -> Array:
        return starts.setdefault(seed, run.starts[chain])

    probe, quiet = density.for_nutpie(size, noted), {"seed": run.seed, "progress_bar": False}
    for chain in range(run.chains):
        steps = {"draws": 1, "tune": 1, "maxdepth": 1, "chains": chain + 1}
        nutpie.sample(probe, return_raw_trace=True, cores=1, **steps, **quiet)
    # A blocking call would swallow Ctrl-C and return half a trace.
    sampler = nutpie.sample(
        density.for_nutpie(size, lambda seed: starts.get(seed, run.starts[0])),
        draws=run.draws,
        tune=run.tune,
        chains=run.chains,
        cores=_cores(run),
        seed=run.seed,
        target_accept=run.target_accept,
        maxdepth=run.max_depth,
        mindepth=run.min_depth or 0,
        save_warmup=False,
        progress_bar=run.progress and has_screen,
        progress_callback=reporter(run.name) if run.progress and not has_screen else None,
        blocking=False,
        adaptation="low_rank" if size <= MANY_VARIABLES else "diag",
    )
    try:
        while True:
            with suppress(TimeoutError):
                return _points_and_statistics(sampler.wait(timeout=interval))
            with warnings.catch_warnings(action="ignore"):  # of having fewer draws than chains
                trace = sampler.inspect()
            if so_far and trace["posterior"].sizes.get("draw"):
                so_far(*_points_and_statistics(trace))
    except BaseException:
        sampler.cancel()
        raise


def sample_pymc(log_density: Callable[[Tensor], Tensor], run: Run) -> tuple[Array, xr.Dataset]:
    """The same, from a function that builds the graph of the log density at a point."""
    with pm.Model():
        pm.Potential("density", log_density(pm.Flat("point", shape=run.starts.shape[1])))
        trace = with_sound_cache(
            lambda: pm.sample(
                run.draws,
                tune=run.tune,
                chains=run.chains,
                # A Dask worker is a daemon, which may start no process of its own.
                cores=1 if multiprocessing.current_process().daemon else _cores(run),
                random_seed=run.seed,
                target_accept=run.target_accept,
                initvals=[{"point": start} for start in run.starts],
                max_treedepth=run.max_depth,
                init="adapt_diag",
                nuts_sampler="pymc",
                progressbar=run.progress,
                compute_convergence_checks=False,
            )
        )
    points, stats = _points_and_statistics(trace)
    if points.shape[:2] != (run.chains, run.draws):  # how pm.sample answers Ctrl-C
        raise KeyboardInterrupt
    return points, stats


def statistics(trace: xr.DataTree) -> xr.Dataset:
    """With a count of `divergences` for each draw, which thinning can add up."""
    stats = trace["sample_stats"].to_dataset()
    return stats.assign(divergences=stats["diverging"].astype(int))


def _points_and_statistics(trace: xr.DataTree) -> tuple[Array, xr.Dataset]:
    return trace.posterior["point"].to_numpy(), statistics(trace)


def _cores(run: Run) -> int:
    return run.cores or min(run.chains, loky.cpu_count())
