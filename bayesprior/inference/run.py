"""From a built model to named draws: find coordinates, sample in them, and name the result."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

import xarray as xr

from bayesprior.graphs import Array, Tensor, one_thread
from bayesprior.inference.backends.base import Density
from bayesprior.inference.coordinates.mode import (
    LEEWAY,
    Mode,
    find_modes,
    for_nuts,
    from_complete_pooling,
    recentre,
    scattered,
)
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.inference.draws import name_draws, subject_draws
from bayesprior.inference.memory import scratch_memory_kept
from bayesprior.inference.options import Options, Sampling
from bayesprior.inference.progress import announced
from bayesprior.inference.sampling.checkpoints import Checkpoints
from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.inference.sampling.laplace import sample_laplace
from bayesprior.inference.sampling.nuts import MANY_VARIABLES, Run, sample_pymc
from bayesprior.inference.sampling.retry import Chains, converge
from bayesprior.model.build import Built

COMPILING = "Compiling the model. That takes a minute or two the first time, and is then kept."
PILOT_TUNE, PILOT_DRAWS = 100, 50  # enough to get from a group's mode to its typical draws
FIRST_DEPTH = 7  # longer trajectories mean poor coordinates, which a retry mends more cheaply
MANY_ROWS = 40_000  # for which they are half as long: a few odd subjects would keep them all full


@dataclass(frozen=True)
class Whitened:
    """A model in the coordinates of one mode, with the sampler that the user chose."""

    whitening: Whitening
    mode: Mode
    options: Options
    checkpoints: Checkpoints

    def sample(self, run: Run) -> tuple[Array, xr.Dataset]:
        if self.options.method == "laplace":
            return sample_laplace(self.mode, self.whitening.layout.hyper, run)
        if self.options.sampler == "pymc":
            return sample_pymc(self._log_density, run)
        return self.checkpoints.sample(self.mode.density, run)

    def refitted(self, points: Array) -> tuple["Whitened", Array]:
        mode, starts = recentre(self.whitening, self.mode, points)
        return replace(self, mode=mode), starts

    def _log_density(self, point: Tensor) -> Tensor:
        return self.whitening.at(point, self.mode.curvature, [self.whitening.log_density])[0]


def sample(
    built: Built,
    options: Options,
    progress: bool,
    verify: Callable[[dict[str, xr.Dataset]], None] | None = None,
) -> tuple[dict[str, xr.Dataset], Sampling]:
    """The groups of a trace. `verify` sees those of each attempt, and may raise to give it up."""
    seed = secrets.randbits(32) if options.seed is None else options.seed
    options, is_laplace = replace(options, seed=seed), options.method == "laplace"
    groups: dict[str, xr.Dataset] = {}

    def diagnose(chains: Chains[Whitened]) -> Convergence:
        groups.clear()  # a large group's draws should not be held twice
        groups.update(name_draws(built, whitening, chains.coordinates.mode, chains.points))
        if verify:
            verify(groups)
        if is_laplace:
            return Convergence.of_laplace(chains.stats)
        return Convergence.of_nuts(groups["posterior"], chains.stats)

    with one_thread(), scratch_memory_kept(), Checkpoints(seed) as checkpoints:
        with announced(COMPILING, progress):
            whitening, rows = Whitening(built), len(built.observed.values)
            density = whitening.compile(options.backend)
        with announced("Finding the mode.", progress):
            mode, centres, needs_pilot = _start(built, whitening, density, is_laplace)
        starts = scattered(mode, centres, options.chains, seed)
        model = Whitened(whitening, mode, options, checkpoints)
        run = _first_run(options, starts, rows, progress)
        if needs_pilot:
            pilot = replace(run, tune=min(run.tune, PILOT_TUNE), draws=min(run.draws, PILOT_DRAWS))
            model, starts = model.refitted(
                model.sample(replace(pilot, name="A short pilot run"))[0]
            )
            run = replace(run, starts=starts, seed=seed + 1)
        chains, found = converge(model, run, diagnose, 0 if is_laplace else options.retries, rows)
        if built.first_subject:
            groups |= subject_draws(built, whitening, chains.coordinates.mode, chains.points, seed)
    effort = chains.attempts, chains.run.target_accept, chains.thinning, chains.earlier_divergences
    sampling = Sampling(options, found, *effort, density.backend)
    return groups | {"sample_stats": chains.stats}, sampling


def _start(
    built: Built, whitening: Whitening, density: Density, is_laplace: bool
) -> tuple[Mode, Array, bool]:
    """Coordinates, the chains' centres in them, and whether a pilot run has to improve on both."""
    if is_laplace:
        return *find_modes(whitening, density, built.has_mirror_image), False
    if _is_sparse(built, whitening):
        return *from_complete_pooling(whitening, density), True
    # Along a ridge a group's mode is far from its mass. An optimiser puts the subjects' differences
    # down to whatever it can fit most freely, and chains stay there. So a pilot finds the spreads.
    needs_pilot = bool(built.first_subject) and built.has_ridges
    found = find_modes(whitening, density, built.has_mirror_image, 0 if needs_pilot else LEEWAY)
    return *for_nuts(whitening, *found), needs_pilot


def _is_sparse(built: Built, whitening: Whitening) -> bool:
    """Whether pooled subjects have under half as many trials as coefficients."""
    layout, is_pooled = whitening.layout, bool(built.first_subject) and not built.has_mirror_image
    return is_pooled and 2 * built.observed.weights.sum() < layout.subjects * layout.per_subject


def _first_run(options: Options, starts: Array, rows: int, progress: bool) -> Run:
    # With many variables it is their number that limits the step, which leaves a margin against
    # divergences that a small model has to buy with a higher target.
    accept = options.target_accept or (0.9 if starts.shape[1] > MANY_VARIABLES else 0.95)
    depth, seed = FIRST_DEPTH - (rows > MANY_ROWS), options.seed or 0
    settings = options.draws, options.tune, options.chains, accept, seed, options.cores, progress
    return Run(*settings, starts, depth, 0 if options.sampler == "nutpie" else None)
