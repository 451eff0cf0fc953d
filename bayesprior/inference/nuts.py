"""NUTS on the whitened density, by nutpie or by PyMC."""

import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import loky
import numba
import nutpie
import pymc as pm
import xarray as xr
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph.replace import graph_replace
from pytensor.link.numba.cache import compile_numba_function_src

from bayesprior.graphs import Array, data
from bayesprior.inference.cache import with_sound_cache
from bayesprior.inference.mode import Mode
from bayesprior.inference.native import NativeDensity
from bayesprior.inference.whitening import Whitening

# Past this many variables, a low-rank mass matrix costs more to learn than it saves.
MANY_VARIABLES = 200


@dataclass(frozen=True)
class Run:
    draws: int
    tune: int
    chains: int
    target_accept: float
    seed: int
    cores: int | None
    progress: bool
    starts: Array  # one for each chain
    max_depth: int


def _cores(run: Run) -> int:
    return run.cores or min(run.chains, loky.cpu_count())


def sample_nutpie(whitening: Whitening, mode: Mode, run: Run) -> tuple[Array, xr.Dataset]:
    """Whitened points, as chains × draws × size, and the sampler's statistics."""
    return run_nutpie(mode.density, run)


def run_nutpie(density: NativeDensity, run: Run) -> tuple[Array, xr.Dataset]:
    size = run.starts.shape[1]
    # nutpie tells a start nothing but its chain's seed, and asks in any order. So runs of one
    # step find out which seed each further chain brings.
    starts: dict[int, Array] = {}

    def noted(seed: int) -> Array:
        return starts.setdefault(seed, run.starts[chain])

    probe, quiet = _as_nutpie_model(density, size, noted), {"seed": run.seed, "progress_bar": False}
    for chain in range(run.chains):
        steps = {"draws": 1, "tune": 1, "maxdepth": 1, "chains": chain + 1}
        nutpie.sample(probe, return_raw_trace=True, cores=1, **steps, **quiet)
    compiled = _as_nutpie_model(density, size, lambda seed: starts.get(seed, run.starts[0]))
    # A blocking call would swallow Ctrl-C and return half a trace.
    sampler = nutpie.sample(
        compiled,
        draws=run.draws,
        tune=run.tune,
        chains=run.chains,
        cores=_cores(run),
        seed=run.seed,
        target_accept=run.target_accept,
        maxdepth=run.max_depth,
        save_warmup=False,
        progress_bar=run.progress,
        blocking=False,
        adaptation="low_rank" if size <= MANY_VARIABLES else "diag",
    )
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    return trace.posterior["point"].to_numpy(), _statistics(trace)


def _as_nutpie_model(density: NativeDensity, size: int, start: Callable[[int], Array]) -> Any:
    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=density.function,
        compiled_expand_func=_copy_point(),
        initial_point_func=start,
        shared_data={},
        shared_var_keys={},
        user_data=density.addresses,
        n_expanded=size,
        shape_info=(["point"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
    )


def sample_pymc(whitening: Whitening, mode: Mode, run: Run) -> tuple[Array, xr.Dataset]:
    return with_sound_cache(partial(_sample_pymc, whitening, mode, run))


def _sample_pymc(whitening: Whitening, mode: Mode, run: Run) -> tuple[Array, xr.Dataset]:
    with pm.Model():
        point = pm.Flat("point", shape=len(mode.point))
        given = dict(zip(whitening.curvature.arrays, map(data, mode.curvature.arrays), strict=True))
        given[whitening.point] = point
        pm.Potential("density", graph_replace(whitening.log_density, given, strict=False))
        trace = pm.sample(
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
    points = trace.posterior["point"].to_numpy()
    if points.shape[:2] != (run.chains, run.draws):  # how pm.sample answers Ctrl-C
        raise KeyboardInterrupt
    return points, _statistics(trace)


def _statistics(trace: xr.DataTree) -> xr.Dataset:
    """With a count of `divergences` for each draw, which thinning can add up."""
    stats = trace["sample_stats"].to_dataset()
    return stats.assign(divergences=stats["diverging"].astype(int))


# As source, so that it is cached with the rest and not beside this file, which may be read-only.
_COPY = """
def copy_point(size, expanded, point, out, addresses):
    for i in range(size):
        out[i] = point[i]
    return 0
"""


@cache
def _copy_point() -> Any:
    """nutpie's "expand" step. Everything else is computed from the points after sampling."""
    doubles = types.CPointer(types.double)
    signature = types.int64(types.uint64, types.uint64, doubles, doubles, types.voidptr)
    names = {"__name__": __name__}
    copy = compile_numba_function_src(_COPY, "copy_point", names, cache_key="bayesprior_copy_1")
    return with_sound_cache(lambda: numba.cfunc(signature, cache=True)(copy))
