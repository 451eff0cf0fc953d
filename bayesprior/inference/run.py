"""Sampling a model, and trying harder until it converges."""

import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import xarray as xr
from pydantic import Field, NonNegativeInt, PositiveInt

from bayesprior.errors import InputError
from bayesprior.graphs import Array, one_thread
from bayesprior.inference.chains import Chains
from bayesprior.inference.convergence import MIN_ESS, Convergence
from bayesprior.inference.draws import name_draws, subject_draws
from bayesprior.inference.laplace import sample_laplace
from bayesprior.inference.memory import reused_memory
from bayesprior.inference.mode import find_modes, for_nuts, recentre, scattered
from bayesprior.inference.nuts import MANY_VARIABLES, Run, sample_nutpie, sample_pymc
from bayesprior.inference.whitening import Whitening
from bayesprior.model.build import Built
from bayesprior.parts import part
from bayesprior.tasks.hidden import HiddenTask

log = logging.getLogger("bayesprior")

RETRIES, RETRIES_WHEN_NEAR, NEAR_R_HAT = 3, 5, 1.03
LEAST_DRAWS = 25
# Warm-up and draws. With nuisance terms or hidden noise, a group's mode is far from typical.
PILOT = (100, 50)
MOST_WORK = 6e9  # gradients × rows, to stop retrying at. A limit in seconds would not repeat
FIRST_DEPTH = 7  # longer trajectories mean poor coordinates, which a retry mends more cheaply
MANY_ROWS = 40_000  # for which they are half as long: a few odd subjects would keep them all full


@part
class Options:
    """The settings of `Model.fit`.

    method: "nuts", or "laplace" for a quick look.
    sampler: whose NUTS to use, "nutpie" or "pymc".
    draws, tune: kept and warm-up draws in each chain.
    target_accept: by default 0.95, or 0.9 for a model with over 200 variables.
    retries: how many times to try harder, with new coordinates, smaller steps or longer chains, if
        NUTS has not converged. Longer chains are thinned back to `draws`. By default 3, or 5 while
        it is nearly there, or fewer for a model so large that they would take hours.
    progress: show a progress bar. By default, only in a terminal or a notebook.
    """

    method: Literal["nuts", "laplace"] = "nuts"
    sampler: Literal["nutpie", "pymc"] = "nutpie"
    draws: Annotated[int, Field(ge=20)] = 1000
    tune: Annotated[int, Field(ge=20)] = 400
    chains: PositiveInt = 4
    target_accept: Annotated[float, Field(gt=0, lt=1)] | None = None
    retries: NonNegativeInt | None = None
    seed: Annotated[int, Field(ge=0, lt=2**62)] | None = None
    cores: PositiveInt | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.draws * self.chains < LEAST_DRAWS:
            raise InputError(f"Importance weights need {LEAST_DRAWS} or more draws in all chains.")


@dataclass(frozen=True)
class Sampling:
    """How the kept draws were made."""

    options: Options  # as asked for, with the seed that was used
    convergence: Convergence
    attempts: int
    target_accept: float
    thinning: int
    earlier_divergences: int = 0  # in attempts whose draws were given up


def sample(
    built: Built,
    options: Options,
    progress: bool,
    verify: Callable[[dict[str, xr.Dataset]], None] | None = None,
) -> tuple[dict[str, xr.Dataset], Sampling]:
    """`verify` sees the draws of each attempt, and may raise to give them up."""
    seed = secrets.randbits(32) if options.seed is None else options.seed
    options = replace(options, seed=seed)
    laplace, rows = options.method == "laplace", len(built.observed.values)
    nuts = {"nutpie": sample_nutpie, "pymc": sample_pymc}[options.sampler]
    with one_thread(), reused_memory():
        whitening = Whitening(built)
        mode, centres = find_modes(whitening, built.task.has_mirror_image)
        mode, centres = (mode, centres) if laplace else for_nuts(whitening, mode, centres)
        run = _first_run(
            options, seed, scattered(mode, centres, options.chains, seed), rows, progress
        )
        has_ridges = built.scope.on_offer or isinstance(built.task, HiddenTask)
        if built.first_subject and has_ridges and not laplace:
            pilot = replace(run, tune=min(run.tune, PILOT[0]), draws=min(run.draws, PILOT[1]))
            mode, starts = recentre(whitening, mode, nuts(whitening, mode, pilot)[0])
            run = replace(run, starts=starts, seed=seed + 1)
        chains = Chains.start(sample_laplace if laplace else nuts, whitening, mode, run)
        earlier = 0
        while True:
            groups = name_draws(built, whitening, chains.mode, chains.points)
            if verify:
                verify(groups)
            if laplace:
                found = Convergence.of_laplace(chains.stats)
            else:
                found = Convergence.of_nuts(groups["posterior"], chains.stats)
            if found.ok or laplace or not _may_retry(options, chains, found, rows):
                break
            groups.clear()  # a large group's draws should not be held twice
            log.info("Not converged yet (%s). Trying harder.", found.figures)
            chains, earlier = chains.retry(found), earlier + found.divergences
        if built.first_subject:
            groups |= subject_draws(built, whitening, chains.mode, chains.points, seed)
    groups["sample_stats"] = chains.stats
    accept = chains.run.target_accept
    return groups, Sampling(options, found, chains.attempts, accept, chains.thinning, earlier)


def _may_retry(options: Options, chains: Chains, found: Convergence, rows: int) -> bool:
    # So few kept draws can never be enough, however long the chains that they are thinned from.
    if options.draws * options.chains <= MIN_ESS and chains.attempts > 1:
        return False
    if options.retries is not None:
        return chains.attempts <= options.retries
    is_near = (found.r_hat or 0) <= NEAR_R_HAT and not found.divergences
    most = RETRIES_WHEN_NEAR if is_near else RETRIES
    return chains.attempts <= most and rows * int(chains.stats["n_steps"].sum()) < MOST_WORK


def _first_run(options: Options, seed: int, starts: Array, rows: int, progress: bool) -> Run:
    size = starts.shape[1]
    # With many variables it is their number that limits the step, which leaves a margin against
    # divergences that a small model has to buy with a higher target.
    accept = options.target_accept or (0.9 if size > MANY_VARIABLES else 0.95)
    depth = FIRST_DEPTH - (rows > MANY_ROWS)
    settings = options.draws, options.tune, options.chains, accept, seed, options.cores, progress
    return Run(*settings, starts, depth)
