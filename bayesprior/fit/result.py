"""A fitted model: its draws, and the model and trials that they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.core.axis import Axis
from bayesprior.core.design import Design
from bayesprior.core.history import History
from bayesprior.core.vectorised import TRIALS_AT_ONCE
from bayesprior.fit.lazy import lazy_variable
from bayesprior.graphs import Array
from bayesprior.inference.options import Sampling
from bayesprior.model.asking import is_chance
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.record import history_of
from bayesprior.model.spec import ModelSpec
from bayesprior.model.user_code import required

MOST_HELD_VALUES = 5_000_000  # of the log-likelihood, which several steps read
PER_TRIAL_GROUPS = {
    "log_likelihood": "response",
    "posterior_predictive": "response",
    "scores": "eta",
}


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """`spec` is None only when a saved fit was loaded without its user's code."""

    spec: ModelSpec | None
    record: dict[str, Any]  # the model as plain data
    design: Design
    trials: pd.DataFrame
    groups: Mapping[str, xr.Dataset]
    sampling: Sampling
    versions: dict[str, str]
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """The lazy trees refer back to this, and are made again when asked for."""
        return {name: x for name, x in vars(self).items() if not isinstance(x, xr.DataTree)}

    @property
    def model(self) -> ModelSpec:
        return required(self.spec, self.record)

    @property
    def axis(self) -> Axis:
        return self.design.axis

    @property
    def posterior(self) -> xr.Dataset:
        return self.groups["posterior"]

    @property
    def answered(self) -> Array:
        """The positions of the trials that have a response. They label the dimension `trial`."""
        return self.groups["observed_data"]["trial"].to_numpy()

    @property
    def responses(self) -> Array:
        """Those of the answered trials. Angles lie within the window, as predicted ones do."""
        recorded = self.groups["observed_data"]["response"].to_numpy()
        is_inside = (self.axis.low <= recorded) & (recorded < self.axis.high)
        return np.where(is_inside, recorded, self.axis.onto(recorded))

    @cached_property
    def response_column(self) -> Array:
        """Every row's response as the model read it, with NaN where there is none."""
        column = np.full(len(self.trials), np.nan)
        column[self.answered] = self.groups["observed_data"]["response"].to_numpy()
        return column

    @cached_property
    def is_chance(self) -> Array:
        """Which of the responses are chances, and not on the scale of θ."""
        return is_chance(self.model, self.trials)[self.answered]

    @cached_property
    def has_stimulus(self) -> Array:
        """Which of the others can be set against a stimulus."""
        return ~self.is_chance & ~self.model.task.is_blank(self.trials)[self.answered]

    def per_trial(self, trials: pd.DataFrame | None = None) -> PerTrial:
        """The forward model under the posterior, for the fitted trials or for others."""
        draws = ParameterDraws.of(self.groups)
        if trials is None:
            return PerTrial(self.model, self.design, self.trials, draws, self.history)
        history = history_of(self.model, self.design, trials)
        return PerTrial(self.model, self.design, trials, draws, history)

    @cached_property
    def history(self) -> History | None:
        return history_of(self.model, self.design, self.trials)

    def some_draws(self, most: int) -> Array:
        """At most so many draws, spread evenly over the chains."""
        total = self.posterior.sizes["chain"] * self.posterior.sizes["draw"]
        return np.linspace(0, total - 1, min(most, total)).round().astype(int)

    @cached_property
    def tree(self) -> xr.DataTree:
        """The groups that are stored, and those of each trial."""
        groups = dict(self.groups)
        groups["observed_data"] = groups["observed_data"].copy(data={"response": self.responses})
        if self.spec is not None:
            for group in PER_TRIAL_GROUPS.keys() - groups.keys():
                groups[group] = self._lazy_group(group)
        return xr.DataTree.from_dict(
            dict(sorted(groups.items(), key=lambda g: g[0] != "posterior"))
        )

    def draws_of(self, group: str, trials: slice, draws: Array | None = None) -> Array:
        """One of the per-trial groups for a slice of the answered trials: draws × trials."""
        rows, forward = self.answered[trials], self.per_trial()
        if group == "posterior_predictive":
            rng = np.random.default_rng([self.sampling.options.seed or 0, 2, trials.start or 0])
            return forward.draw_responses(rows, rng, draws)
        formula = "eta" if group == "scores" else group
        return forward.score(formula, rows, self.responses[trials], draws)

    def log_likelihood(self, trials: slice | Array) -> Array:
        """Of some of the answered trials: draws × trials."""
        if "log_likelihood" not in self.tree.children:
            required(self.spec, self.record)
        every = self.tree["log_likelihood"]["response"].variable
        every = every.load() if every.size <= MOST_HELD_VALUES else every
        return every[..., trials].to_numpy().reshape(every.shape[0] * every.shape[1], -1)

    def _lazy_group(self, group: str) -> xr.Dataset:
        coords = {
            "chain": self.posterior["chain"],
            "draw": self.posterior["draw"],
            "trial": self.answered,
        }
        shape = self.posterior.sizes["chain"], self.posterior.sizes["draw"], len(self.answered)
        is_held = group == "log_likelihood" and prod(shape) <= MOST_HELD_VALUES
        size = shape[2] if is_held else TRIALS_AT_ONCE
        variable = lazy_variable(shape, size, partial(self.draws_of, group))
        return xr.Dataset({PER_TRIAL_GROUPS[group]: variable}, coords)
