"""The tuning curves of a population of neurons."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pydantic import FiniteFloat
from scipy.interpolate import PchipInterpolator

from bayesprior.core.axis import Axis
from bayesprior.data import trials as table
from bayesprior.data.reading import read_trials
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.parts import part
from bayesprior.tasks.base import Label


@part
class Tuning:
    """Each neuron's drive at each of some values of θ. With the default link, it is a rate.

    Parameters
    ----------
    neurons : sequence of labels
        As the trials name them.
    theta : sequence of float
        From low to high.
    rates : sequence of sequences of float
        Neurons × θ.
    """

    neurons: tuple[Label, ...]
    theta: tuple[FiniteFloat, ...]
    rates: tuple[tuple[FiniteFloat, ...], ...]

    def __post_init__(self) -> None:
        if len(self.theta) < 2 or (np.diff(self.theta) <= 0).any():
            raise InputError("Tuning curves need two or more values of θ, from low to high.")
        if len(set(self.neurons)) != len(self.rates) or {*map(len, self.rates)} != {
            len(self.theta)
        }:
            raise InputError("Give each neuron its own label, and one rate for each value of θ.")

    def __repr__(self) -> str:
        return f"Tuning of {len(self.neurons)} neurons from {self.theta[0]:g} to {self.theta[-1]:g}"

    @classmethod
    def measured(
        cls,
        recordings: pd.DataFrame,
        neuron: str = "neuron",
        theta: str = "theta",
        rate: str = "rate",
    ) -> "Tuning":
        """Average recorded rates into curves, at the θ that most neurons were shown.

        Where a neuron was not, its rate is interpolated.

        Parameters
        ----------
        recordings : DataFrame
            A row for each presentation to each neuron.
        neuron, theta, rate : str
            Its columns.

        Returns
        -------
        Tuning
        """
        rows = table.as_trials(recordings)
        rates = pd.Series(table.numbers(rows, rate, missing_ok=True))
        keys = [table.labels(rows, neuron).to_numpy(), table.numbers(rows, theta)]
        means = rates.groupby(keys).mean().unstack(0)
        filled = means.interpolate("index", limit_direction="both").dropna(axis=1)
        return cls.parse(filled[means.notna().mean(axis=1) > 0.5].T)

    @classmethod
    def bumps(
        cls, count: int, low: float, high: float, width: float, peak: float, baseline: float = 0.0
    ) -> "Tuning":
        """Make evenly spaced Gaussian curves, for neurons numbered from 1.

        Parameters
        ----------
        count : int
            The number of neurons.
        low, high : float
            The first and last curves' peaks, in θ.
        width : float
            Each curve's SD.
        peak, baseline : float
            Each curve rises by `peak` above `baseline`.

        Returns
        -------
        Tuning
        """
        theta = np.linspace(low, high, 101)
        shapes = np.exp(-0.5 * ((theta - np.linspace(low, high, count)[:, None]) / width) ** 2)
        return cls.parse(pd.DataFrame(baseline + peak * shapes, range(1, count + 1), theta))

    @classmethod
    def parse(cls, value: Any) -> "Tuning":
        """From a table of neurons × θ, a file for `measured`, or the settings of `bumps`."""
        if isinstance(value, Tuning):
            return value
        if isinstance(value, str | PathLike):
            return cls.measured(read_trials(value))
        if isinstance(value, pd.DataFrame):
            return cls(*(each.tolist() for each in (value.index, value.columns, value.to_numpy())))
        if not isinstance(value, Mapping):
            raise InputError(
                "Give tuning as a DataFrame with a row a neuron and a column for each θ."
            )
        try:
            return cls(**value) if "rates" in value else cls.bumps(**value)
        except TypeError:
            raise InputError(
                "Tuning needs count, low, high, width and peak, and may have baseline."
            ) from None

    def on(self, axis: Axis) -> Array:
        """Neurons × cells. The interpolation adds no peak, and is level past the last θ."""
        known = np.array(self.theta)
        kept = known > 0 if axis.is_log else np.ones(len(known), dtype=bool)
        position = axis.position_of(known[kept])
        curves = PchipInterpolator(position, np.array(self.rates)[:, kept], axis=1)
        return curves(axis.position.clip(position[0], position[-1]))
