"""The chains of one fit, and how to try harder when they have not converged."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from bayesprior.graphs import Array
from bayesprior.inference.convergence import Convergence
from bayesprior.inference.mode import Mode, recentre
from bayesprior.inference.nuts import Run
from bayesprior.inference.whitening import Whitening

UNSETTLED_R_HAT = 1.05
STRAY_DIVERGENCES = 4  # so few may be the fault of an unsettled chain, not of the step size

type Sampler = Callable[[Whitening, Mode, Run], tuple[Array, xr.Dataset]]


@dataclass(frozen=True)
class Chains:
    """Every `thinning`-th draw. Each answers for the divergences and steps of those dropped."""

    sampler: Sampler
    whitening: Whitening
    mode: Mode
    run: Run
    points: Array
    stats: xr.Dataset
    thinning: int = 1
    attempts: int = 1

    @classmethod
    def start(cls, sampler: Sampler, whitening: Whitening, mode: Mode, run: Run) -> "Chains":
        return cls(sampler, whitening, mode, run, *_thinned(*sampler(whitening, mode, run), 1))

    def retry(self, found: Convergence) -> "Chains":
        """Each chain carries on from where it is, so none can leave a mode just by restarting."""
        run = self.run
        run = replace(run, seed=run.seed + 1_000_003, max_depth=min(run.max_depth + 1, 10))
        unsettled = self.attempts == 1 and (found.r_hat or 0) > UNSETTLED_R_HAT
        if found.divergences > STRAY_DIVERGENCES * unsettled:
            run = replace(run, target_accept=1 - (1 - run.target_accept) / 4)
        if found.divergences or unsettled:  # the draws so far serve only as warm-up
            mode, starts = recentre(self.whitening, self.mode, self.points)
            return self._next(mode, replace(run, starts=starts))
        more = self._next(self.mode, replace(run, starts=self.points[:, -1]))
        joined = np.concatenate([self.points, more.points], axis=1)
        points, stats = _thinned(joined, xr.concat([self.stats, more.stats], "draw"), 2)
        return replace(more, points=points, stats=stats, thinning=2 * self.thinning)

    def _next(self, mode: Mode, run: Run) -> "Chains":
        drawn = self.sampler(self.whitening, mode, replace(run, draws=run.draws * self.thinning))
        points, stats = _thinned(*drawn, self.thinning)
        return replace(
            self, mode=mode, run=run, points=points, stats=stats, attempts=self.attempts + 1
        )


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
