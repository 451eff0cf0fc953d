"""The policy for chains that have not converged, on a sampler that only takes notes."""

from dataclasses import dataclass, field

import numpy as np
import pytest
import xarray as xr

from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.inference.sampling.nuts import Run
from bayesprior.inference.sampling.retry import converge

GOOD = Convergence(0, 1.0, 2000)


@dataclass
class Notes:
    runs: list = field(default_factory=list)
    refits: int = 0

    def sample(self, run):
        self.runs.append(run)
        counts = {"n_steps": max(32, 2 ** (run.min_depth or 0)), "divergences": 0}
        shape = run.chains, run.draws
        stats = {name: (("chain", "draw"), np.full(shape, x)) for name, x in counts.items()}
        return np.zeros((*shape, 1)), xr.Dataset(stats)

    def refitted(self, points):
        self.refits += 1
        return self, points[:, -1]


def after(*findings, retries=None, rows=100, min_depth=0):
    first, found = (
        Run(1000, 400, 4, 0.9, 0, 1, False, np.zeros((4, 1)), 7, min_depth),
        iter(findings),
    )
    return converge(Notes(), first, lambda _: next(found), retries, rows)[0]


def test_a_random_walk_gets_longer_trajectories():
    chains = after(Convergence(0, 1.04, 75), GOOD)
    assert (2**chains.run.min_depth, chains.thinning, chains.coordinates.refits) == (128, 1, 1)
    assert after(Convergence(0, 1.04, 75), GOOD, min_depth=None).thinning == 2


def test_chains_that_are_nearly_there_run_on():
    chains = after(*[Convergence(0, 1.015, 350)] * 9)
    assert (chains.attempts, chains.thinning, chains.coordinates.refits) == (6, 32, 0)
    assert chains.points.shape == (4, 1000, 1)


def test_divergences_get_smaller_steps_and_are_remembered():
    chains = after(Convergence(3, 1.0, 2000), GOOD)
    assert chains.run.target_accept == pytest.approx(0.975)
    assert (chains.earlier_divergences, chains.coordinates.refits) == (3, 1)


def test_a_stray_divergence_is_worth_more_tries_than_many():
    assert after(*[Convergence(1, 1.0, 2000)] * 9).attempts == 6
    assert after(*[Convergence(50, 1.0, 2000)] * 9).attempts == 4


def test_it_gives_up_on_separate_modes_and_on_hours_of_work():
    assert after(*[Convergence(0, 1.6, 7)] * 9).attempts == 2
    assert after(*[Convergence(0, 1.02, 300)] * 9, rows=10**6).attempts == 1
    assert after(*[Convergence(0, 1.02, 300)] * 9, rows=10**6, retries=2).attempts == 3


def test_the_worst_quantity_is_named():
    draws = np.random.default_rng(0).normal(size=(4, 500, 3))
    draws[0, :, 1] += 2
    variables = {"gain": draws[..., 0], "sigma": draws}
    posterior = xr.Dataset(
        {name: (("chain", "draw", "subject")[: x.ndim], x) for name, x in variables.items()},
        {"subject": ["a", "b", "c"]},
    )
    assert "most in sigma[b]." in str(
        Convergence.of_nuts(posterior, xr.Dataset({"divergences": 0}))
    )
