"""What every convex program starts from: checked trials on a grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesprior.convex.estimate import Estimate
from bayesprior.core.axis import Axis
from bayesprior.core.beliefs import scale_rows
from bayesprior.core.design import Design
from bayesprior.data.trials import as_trials
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.losses import Loss
from bayesprior.model.responses import read_responses
from bayesprior.model.spec import ModelSpec
from bayesprior.noise.scale import ResponseScale
from bayesprior.observers import Bayesian
from bayesprior.tasks.recorded import RecordedTask

MAX_PAIRS = 20_000_000  # trials × cells
FADE = 0.06  # in windows: how far into the padding a prior reaches, unless the trials ask for more


@dataclass(frozen=True)
class Problem:
    spec: ModelSpec
    trials: pd.DataFrame
    axis: Axis
    answered: Array
    response: Array
    literal: bool

    @classmethod
    def of(cls, spec: ModelSpec, trials: pd.DataFrame, literal: bool = False) -> "Problem":
        if spec.noise.bias or spec.noise.gain or spec.noise.by or spec.noise.scaling != "constant":
            raise InputError(
                "A convex program has no bias, gain or uneven noise. Leave them out, or use NUTS."
            )
        if spec.questions or any(spec.noise.scale(spec.task, Axis(0, 1, 1)).columns):
            raise InputError(
                "A convex program takes only estimates, with the same bounds in every trial. "
                "Use NUTS."
            )
        trials = as_trials(trials)
        axis = spec.task.axis(trials)
        if len(trials) * axis.cells > MAX_PAIRS:
            raise InputError(
                f"{len(trials):,} trials on {axis.cells:,} cells are past the limit of "
                f"{MAX_PAIRS:,} pairs. Give the task a coarser grid, or use NUTS."
            )
        response = read_responses(spec, trials, Design(axis))
        answered = np.flatnonzero(~np.isnan(response))
        return cls(spec, trials, axis, answered, response[answered], literal)

    @classmethod
    def of_responses(
        cls, task: Any, trials: pd.DataFrame, loss: Any, noise: Any, response: str, literal: bool
    ) -> "Problem":
        spec = ModelSpec(task, Bayesian(loss=loss), noise, response, nuisance="none")
        if not isinstance(spec.task, RecordedTask):
            raise InputError(
                "This program needs a task in which the subject's evidence is recorded, and "
                f"{type(spec.task).__name__} is not one. Use Model.fit, or for spikes, decode."
            )
        return cls.of(spec, trials, literal)

    @property
    def loss(self) -> Loss:
        assert isinstance(self.spec.observer, Bayesian)
        return self.spec.observer.loss

    @cached_property
    def scale(self) -> ResponseScale:
        return self.spec.noise.scale(self.spec.task, self.axis)

    @cached_property
    def distinct(self) -> tuple[Array, Array]:
        """The distinct log-likelihoods, and which of them each answered trial has."""
        assert isinstance(self.spec.task, RecordedTask)
        rows, which = self.spec.task.rows(self.trials, self.axis.theta)
        return rows if self.literal else scale_rows(rows), which[self.answered]

    @cached_property
    def counted(self) -> Array:
        """1 for the cells whose masses sum to 1. Mass in the padding must not stand in for it."""
        return 1.0 * (self.literal | (self._beyond == 0))

    @cached_property
    def flat(self) -> Array:
        """The least committed prior."""
        mass = np.ones(self.axis.cells) if self.literal else np.exp(-self._beyond / FADE) + 1e-12
        return mass / (mass @ self.counted)

    def roughness(self, order: int) -> Array:
        """D, such that ‖D · mass‖² is the integral of a squared derivative of the density.

        The window has length 1, and the padding is drawn to zero. The paper's uses θ's own units.
        """
        axis = self.axis
        if self.literal:
            slope = np.diff(np.diag(1 / axis.widths), axis=0)
            return slope / np.sqrt(np.diff(axis.theta))[:, None]
        derivative = np.diff(np.eye(axis.cells), order, axis=0) * axis.size**order
        pull = np.diag(self._beyond / (4 * FADE) ** (order + 1))[self._beyond > 0]
        return np.vstack([derivative, pull]) * np.sqrt(axis.size)

    def estimate(
        self, program: str, verdict: str, arrays: dict[str, Array], **found: Any
    ) -> Estimate:
        for name in arrays.keys() & {"eta", "binding"}:
            by_row = np.full(len(self.trials), np.nan)
            by_row[self.answered] = arrays[name]
            arrays = arrays | {name: by_row}
        if missing := len(self.trials) - len(self.answered):
            verdict += f" {missing:,} of {len(self.trials):,} trials have no response."
        described = self.spec, self.trials, self.axis, program, self.literal, verdict
        return Estimate(*described, arrays, **found)

    @cached_property
    def _beyond(self) -> Array:
        return np.abs(self.axis.position - np.clip(self.axis.position, 0, 1))


def check_weight(name: str, value: float | None, zero_ok: bool = False) -> None:
    if value is not None and not (0 < value < np.inf or (zero_ok and value == 0)):
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
