"""Sampling a model, and trying harder until it converges."""

import logging
import secrets
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
import xarray as xr
from pydantic import Field, NonNegativeInt, PositiveInt
from threadpoolctl import threadpool_limits

from bayesprior.graphs import Array
from bayesprior.inference.convergence import MIN_ESS, Convergence
from bayesprior.inference.draws import name_draws
from bayesprior.inference.laplace import sample_laplace
from bayesprior.inference.mode import find_mode
from bayesprior.inference.nuts import MANY_VARIABLES, Run, sample_nutpie, sample_pymc
from bayesprior.inference.whitening import Whitening
from bayesprior.model.build import Built
from bayesprior.parts import part

log = logging.getLogger("bayesprior")


@part
class Options:
    """The settings of `Model.fit`.

    method: "nuts", or "laplace" for a quick look.
    sampler: whose NUTS to use, "nutpie" or "pymc".
    draws, tune: kept and warm-up draws in each chain.
    target_accept: by default 0.95, or 0.9 for a model with over 200 variables.
    retries: how many times to try harder, with smaller steps or longer chains, if NUTS has not
        converged. Longer chains are thinned back to `draws`.
    progress: show a progress bar. By default, only in a terminal or a notebook.
    """

    method: Literal["nuts", "laplace"] = "nuts"
    sampler: Literal["nutpie", "pymc"] = "nutpie"
    draws: Annotated[int, Field(ge=20)] = 1000
    tune: Annotated[int, Field(ge=20)] = 400
    chains: PositiveInt = 4
    target_accept: Annotated[float, Field(gt=0, lt=1)] | None = None
    retries: NonNegativeInt = 3
    seed: Annotated[int, Field(ge=0, lt=2**62)] | None = None
    cores: PositiveInt | None = None
    progress: bool | None = None


@dataclass(frozen=True)
class Sampling:
    """How the kept draws were made."""

    options: Options  # as asked for, with the seed that was used
    convergence: Convergence
    attempts: int
    target_accept: float
    thinning: int


def sample(
    built: Built, options: Options, progress: bool
) -> tuple[dict[str, xr.Dataset], Sampling]:
    seed = secrets.randbits(32) if options.seed is None else options.seed
    options = replace(options, seed=seed)
    # So few kept draws can never be enough, however long the chains that they are thinned from.
    retries = (
        min(options.retries, 1) if options.draws * options.chains <= MIN_ESS else options.retries
    )
    # The matrices are small, and BLAS's threads would only fight the chains for cores.
    with threadpool_limits(1):
        whitening = Whitening(built)
        mode = find_mode(whitening)
        # With many variables it is their number that limits the step, which leaves a margin
        # against divergences that a small model has to buy with a higher target.
        accept = options.target_accept or (0.9 if len(mode.point) > MANY_VARIABLES else 0.95)
        run = Run(
            options.draws, options.tune, options.chains, accept, seed, options.cores, progress
        )
        laplace = options.method == "laplace"
        nuts = {"nutpie": sample_nutpie, "pymc": sample_pymc}[options.sampler]
        draw = partial(sample_laplace if laplace else nuts, whitening, mode)
        chains = _Chains.of(*draw(run), options.draws)
        for attempt in range(1, retries + 2):
            groups = name_draws(built, whitening, mode, chains.points, seed)
            if laplace:
                convergence = Convergence.of_laplace(chains.stats)
            else:
                convergence = Convergence.of_nuts(groups["posterior"], chains.stats)
            if convergence.ok or laplace or attempt > retries:
                break
            groups.clear()  # a large group's draws should not be held twice
            log.info("Not converged yet (%s). Trying harder.", convergence.figures)
            run = replace(run, seed=run.seed + 1_000_003, draws=chains.thinning * options.draws)
            if convergence.divergences:  # which spoil the draws, so start again with smaller steps
                accept = 1 - (1 - run.target_accept) / 4
                run = replace(run, target_accept=accept, tune=run.tune + options.tune // 2)
                chains = _Chains.of(*draw(run), options.draws)
            else:
                chains = chains.then(_Chains.of(*draw(run), options.draws))
    groups["sample_stats"] = chains.stats
    return groups, Sampling(options, convergence, attempt, run.target_accept, chains.thinning)


@dataclass(frozen=True)
class _Chains:
    """Every `thinning`-th draw. Each answers for the divergences and steps of those dropped."""

    points: Array
    stats: xr.Dataset
    thinning: int

    @classmethod
    def of(cls, points: Array, stats: xr.Dataset, draws: int) -> "_Chains":
        thinning = points.shape[1] // draws
        stats = stats[[name for name, v in stats.items() if v.ndim == 2 and v.dtype.kind in "biuf"]]
        kept = stats.isel(draw=slice(None, None, thinning)).drop_attrs()
        kept = kept.assign_coords({dim: range(size) for dim, size in kept.sizes.items()})
        for name in {"diverging", "n_steps"}.intersection(stats):
            total = stats[name].to_numpy().reshape(*kept[name].shape, thinning).sum(axis=-1)
            kept[name] = kept[name].copy(data=total.astype(stats[name].dtype))
        return cls(np.ascontiguousarray(points[:, ::thinning]), kept, thinning)

    def then(self, more: "_Chains") -> "_Chains":
        """Each chain followed by a fresh one as long. Split R-hat still sets the two apart."""
        points = np.concatenate([self.points, more.points], axis=1)
        joined = _Chains.of(
            points, xr.concat([self.stats, more.stats], "draw"), self.points.shape[1]
        )
        return replace(joined, thinning=2 * self.thinning)
