"""The one policy for chains that have not converged.

1. If the effective sample is under half of what is needed, some direction is being crossed by a
   random walk. Trajectories are made longer by the square root of the shortfall.
2. If there were divergences, the steps are made smaller.
3. In either case, or if the first R-hat is above 1.05, the coordinates are fitted afresh to the
   draws, which are then dropped. Otherwise the chains run as long again, and are thinned.
4. This is tried up to three times, or five while it is nearly there, within a limit on the work.

Each chain carries on from where it is, so none can leave a mode just by restarting.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import xarray as xr

from bayesprior.core.watching import tell
from bayesprior.graphs import Array
from bayesprior.inference.sampling.convergence import MIN_ESS, Convergence
from bayesprior.inference.sampling.nuts import Run

RETRIES, RETRIES_WHEN_NEAR = 3, 5  # so chains grow to 8 times their length at most, or 32
NEAR_R_HAT = 1.03  # R-hat's excess over 1 halves as chains double, so two more would pass
UNSETTLED_R_HAT = 1.05  # above it, chains were more likely still on their way than just slow
STRAY_DIVERGENCES = 4  # so few may be the fault of an unsettled chain, not of the step size
MOST_DEPTH = 10  # of a NUTS tree: every sampler's own default
LONGEST = 9  # the most doublings to insist on, which is one short of that
AIM = (
    3 * MIN_ESS
)  # of longer trajectories, as R-hat needs more than the least and the rule is rough
LONG_TUNE = 150  # warm-up at the cost of long trajectories. It starts from typical draws
MOST_WORK = 4e10  # gradients × rows in one attempt: hours of a core. Seconds would not repeat
NEXT_SEED = 1_000_003  # far from the seeds that a user might give to other fits


class Coordinates(Protocol):
    """A density in coordinates that can be fitted to its own draws."""

    def sample(self, run: Run) -> tuple[Array, xr.Dataset]:
        """Points, as chains × draws × size, and the sampler's statistics."""

    def refitted(self, points: Array) -> tuple[Self, Array]:
        """Coordinates that suit these points, and each chain's last point in them."""


@dataclass(frozen=True)
class Chains[C: Coordinates]:
    """Every `thinning`-th draw. Each answers for the divergences and steps of those dropped."""

    coordinates: C
    run: Run
    points: Array
    stats: xr.Dataset
    thinning: int = 1
    attempts: int = 1
    earlier_divergences: int = 0


def converge[C: Coordinates](
    coordinates: C,
    run: Run,
    diagnose: Callable[[Chains[C]], Convergence],
    retries: int | None,
    rows: int,
) -> tuple[Chains[C], Convergence]:
    """Sample until `diagnose` is content or the retries are spent. A gradient costs `rows`."""
    chains = Chains(coordinates, run, *_thinned(*coordinates.sample(run), 1))
    while not (found := diagnose(chains)).ok and _may_retry(chains, found, retries):
        run, starts_afresh = _harder(chains, found)
        if retries is None and rows * _gradients(chains, run) > MOST_WORK:
            break
        tell(f"Not converged yet ({found.figures}). Trying harder.", run.progress)
        chains = _afresh(chains, run, found) if starts_afresh else _extended(chains, run)
    return chains, found


def _may_retry(chains: Chains, found: Convergence, retries: int | None) -> bool:
    # So few kept draws can never be enough, however long the chains that they are thinned from.
    if chains.run.draws * chains.run.chains <= MIN_ESS and chains.attempts > 1:
        return False
    if chains.run.min_depth == LONGEST and (found.ess or 0) < MIN_ESS / 2**RETRIES:
        return False  # separate modes, between which no length within reach would pass enough
    is_near = (found.r_hat or 0) <= NEAR_R_HAT and found.divergences <= STRAY_DIVERGENCES
    usual = RETRIES_WHEN_NEAR if is_near else RETRIES
    return chains.attempts <= (usual if retries is None else retries)


def _harder(chains: Chains, found: Convergence) -> tuple[Run, bool]:
    """The next run, and whether it replaces the draws so far."""
    run, ess = chains.run, max(found.ess or 0, 1)
    run = replace(run, seed=run.seed + NEXT_SEED, max_depth=min(run.max_depth + 1, MOST_DEPTH))
    is_unsettled = chains.attempts == 1 and (found.r_hat or 0) > UNSETTLED_R_HAT
    if found.divergences > STRAY_DIVERGENCES * is_unsettled:
        run = replace(run, target_accept=1 - (1 - run.target_accept) / 4)
    # No trajectory can give much more than one effective draw for each that is kept.
    aim = min(AIM, run.draws * run.chains / 2)
    is_slow = ess < min(MIN_ESS / 2, aim / 4) and run.min_depth is not None
    if is_slow:
        depth = min(round(np.log2(_steps(chains) * np.sqrt(aim / ess))), LONGEST)
        is_slow = depth > (run.min_depth or 0)
        most, tune = max(run.max_depth, depth), min(run.tune, LONG_TUNE)
        run = replace(run, min_depth=depth, max_depth=most, tune=tune) if is_slow else run
    return run, bool(found.divergences or is_unsettled or is_slow)


def _steps(chains: Chains) -> float:
    """In a trajectory, on average."""
    return float(chains.stats["n_steps"].mean()) / chains.thinning


def _gradients(chains: Chains, run: Run) -> float:
    steps = max(_steps(chains), 2 ** (run.min_depth or 0))
    return steps * run.chains * (run.tune + run.draws * chains.thinning)


def _afresh[C: Coordinates](chains: Chains[C], run: Run, found: Convergence) -> Chains[C]:
    coordinates, starts = chains.coordinates.refitted(chains.points)
    earlier = chains.earlier_divergences + found.divergences
    chains = replace(chains, coordinates=coordinates, earlier_divergences=earlier)
    return _next(chains, replace(run, starts=starts))


def _extended[C: Coordinates](chains: Chains[C], run: Run) -> Chains[C]:
    more = _next(chains, replace(run, starts=chains.points[:, -1]))
    joined = np.concatenate([chains.points, more.points], axis=1)
    points, stats = _thinned(joined, xr.concat([chains.stats, more.stats], "draw"), 2)
    return replace(more, points=points, stats=stats, thinning=2 * chains.thinning)


def _next[C: Coordinates](chains: Chains[C], run: Run) -> Chains[C]:
    drawn = chains.coordinates.sample(replace(run, draws=run.draws * chains.thinning))
    points, stats = _thinned(*drawn, chains.thinning)
    return replace(chains, run=run, points=points, stats=stats, attempts=chains.attempts + 1)


def _thinned(points: Array, stats: xr.Dataset, thinning: int) -> tuple[Array, xr.Dataset]:
    stats = stats[[name for name, v in stats.items() if v.ndim == 2 and v.dtype.kind in "biuf"]]
    kept = stats.isel(draw=slice(None, None, thinning)).drop_attrs()
    kept = kept.assign_coords({dim: range(size) for dim, size in kept.sizes.items()})
    if "divergences" in stats:
        for name in ("divergences", "n_steps"):
            total = stats[name].to_numpy().reshape(len(points), -1, thinning).sum(axis=-1)
            kept[name] = (("chain", "draw"), total)
        kept["diverging"] = kept["divergences"] > 0
    return np.ascontiguousarray(points[:, ::thinning]), kept
