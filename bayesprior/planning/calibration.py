"""Simulation-based calibration: whether intervals hold the truth as often as they say."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayesprior.analysis.outliers import holm
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, main_prior, scalars
from bayesprior.batch.executor import Executor
from bayesprior.batch.fits import for_a_batch
from bayesprior.core.axis import Axis
from bayesprior.fit import fitting
from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Backend
from bayesprior.inference.options import Method, Options, Sampler
from bayesprior.model.designing import design_of
from bayesprior.model.per_trial import ParameterDraws
from bayesprior.model.record import to_simulate
from bayesprior.model.simulate import draw_parameters, example_design, with_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.planning.simulated import OPTIONS, check_count, run_all, seeded

FALSE_ALARMS = 0.01
RANKED_DRAWS = 200  # few enough to be nearly independent
PLACES = (0.1, 0.5, 0.75)  # along the window, at which the density is ranked


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """`ranks` has each simulation's truths, as their places in its posterior from 0 to 1."""

    ranks: pd.DataFrame
    sampling: pd.DataFrame  # whether each fit converged, and its smallest ESS
    failures: dict[int, str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """By quantity: how often the 90% interval held the truth, and ArviZ's test of the ranks."""
        ranks = self.ranks.to_numpy().T
        p_value = array_stats.uniformity_test(ranks)[0]
        columns = {
            "coverage": (np.abs(ranks - 0.5) < LEVEL / 2).mean(axis=1),
            "p_value": p_value,
            "uniform": ~holm(p_value, FALSE_ALARMS),
        }
        return pd.DataFrame(columns, self.ranks.columns)

    @property
    def ok(self) -> bool:
        return bool(self.table["uniform"].all())

    @property
    def trace(self) -> xr.DataTree:
        """The ranks, as `az.plot_ecdf_pit` takes them."""
        ranks = {name: (SAMPLE_DIMS, each.to_numpy()[None]) for name, each in self.ranks.items()}
        return xr.DataTree.from_dict({"prior_sbc": xr.Dataset(ranks)})

    @property
    def verdict(self) -> str:
        wrong = ", ".join(self.table.index[~self.table["uniform"]])
        found = f"fails: the ranks of {wrong} are not uniform" if wrong else "passes"
        return (
            f"Calibration {found}. Of {len(self.ranks) + len(self.failures):,} simulations, "
            f"{len(self.failures):,} failed, and {(~self.sampling['converged']).sum():,} did not "
            "converge but are counted."
        )

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.table.round(3).to_string()}"


def calibrate(
    model: ModelSpec,
    design: pd.DataFrame | None = None,
    simulations: int = 200,
    *,
    simulator: ModelSpec | None = None,
    executor: Any = None,
    seed: int = 0,
    method: Method = "nuts",
    sampler: Sampler = "nutpie",
    draws: int = OPTIONS.draws,
    tune: int = OPTIONS.tune,
    chains: int = OPTIONS.chains,
    target_accept: float | None = None,
    retries: int | None = OPTIONS.retries,
    cores: int | None = None,
    progress: bool | None = None,
    backend: Backend = "fast",
    compress: bool = True,
) -> Calibration:
    """Test whether intervals hold the truth as often as they say (Talts and others 2018).

    Each simulation draws parameters from the hyperprior, makes responses, fits them, and ranks the
    truth among the draws.

    Parameters
    ----------
    model : Model
        The one to fit.
    design : DataFrame, optional
        The stimuli. By default, the model's example design.
    simulations : int
        How many.
    simulator : Model, optional
        Another model to make the data, to see what a wrong assumption does.
    executor : Executor, int or Dask client, optional
        Where the fits run. By default, in one process for each core.
    seed, method, sampler, draws, tune, chains, target_accept, retries, backend, compress
        As for `Model.fit`.
    cores, progress
        As for `Model.fit`, but of the whole batch.

    Returns
    -------
    Calibration
        With a `verdict`, `ok`, a `table` by quantity, and the `ranks`.
    """
    options = Options.among(locals())
    check_count("simulations", simulations, 10)
    settings = for_a_batch(options)
    if design is None:
        design = example_design(model, *((30, 5) if model.subject else (150, 1)), settings.seed)
    design, simulator = model.select(design), simulator or model
    for each in (model, simulator):
        design_of(each, design)
    jobs = {
        run: partial(_simulation, model, simulator, design, settings, run)
        for run in range(simulations)
    }
    rows, failures = run_all(jobs, Executor.parse(executor).following(options), "Calibrating")
    return Calibration(
        rows.drop(columns=["converged", "ess"]), rows[["converged", "ess"]], failures
    )


def _simulation(
    model: ModelSpec,
    simulator: ModelSpec,
    design: pd.DataFrame,
    options: Options,
    run: int,
    cores: int,
) -> pd.DataFrame:
    rng = np.random.default_rng([options.seed or 0, run])
    made = to_simulate(simulator, design)
    truth = draw_parameters(simulator, made, design, rng)
    trials = with_responses(simulator, design, {}, truth, rng).rename(
        columns={simulator.response: model.response}
    )
    fit, truth = (
        fitting.fit(model, trials, seeded(options, rng, cores), refine=False),
        truth.expand_dims(SAMPLE_DIMS),
    )
    theta = fit.axis.inside.theta[[int(place * fit.axis.size) for place in PLACES]]
    chosen, true = fit.some_draws(RANKED_DRAWS), _quantities(truth, made.axis, theta)
    drawn = {
        name: each[chosen] for name, each in _quantities(fit.posterior, fit.axis, theta).items()
    }
    # The likelihood depends on every parameter, and on the data.
    if simulator == model and fit.design == made:
        forward = replace(fit.per_trial(), parameters=ParameterDraws.of({"posterior": truth}))
        true["log_likelihood"] = forward.score("log_likelihood", fit.answered, fit.responses).sum(1)
        drawn["log_likelihood"] = fit.draws_of("log_likelihood", slice(None), chosen).sum(axis=1)
    ranks = {}
    for name in filter(true.__contains__, drawn):
        values = np.r_[true[name], drawn[name]]
        values = fit.axis.onto(values) if name.endswith("prior_mean") else values
        if np.ptp(values[1:]) > 1e-9 * np.abs(values[1:]).max():
            ranks[name] = ((values[1:] < values[0]).sum() + rng.random()) / len(values)
    found = fit.sampling.convergence
    return pd.DataFrame([ranks | {"converged": found.ok, "ess": found.ess}])


def _quantities(posterior: xr.Dataset, axis: Axis, theta: Array) -> dict[str, Array]:
    """Every parameter at the first level of each factor, and the prior at a few θ."""
    first = posterior.isel({dim: 0 for dim in posterior.dims if dim not in (*SAMPLE_DIMS, "theta")})
    found = {
        str(name): each
        for name, each in scalars(first, axis).items()
        if "_padding" not in str(name)
    }
    if "prior" in first:
        density = main_prior(first)
        found |= {f"density at {at:.3g}": density.sel(theta=at, method="nearest") for at in theta}
    return {name: each.to_numpy().ravel() for name, each in found.items()}
