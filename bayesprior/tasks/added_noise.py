"""Noise that the experimenter put into the stimulus."""

from typing import Literal

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pydantic import PositiveFloat

from bayesprior.core.design import MOST_LEVELS
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.data import trials as table
from bayesprior.errors import InputError
from bayesprior.graphs import Array, Tensor, data
from bayesprior.parts import Settings, part

SCALE = (0.5, 1.0)  # the median and log SD of an inferred scale: people average several dots


@part
class AddedNoise(Settings):
    """Noise in the stimulus, whose variance adds to the sensory noise's. The subject knows both.

    Parameters
    ----------
    sd : str
        The column of its SD, in the units of `sensory_sigma`. It may be 0.
    scale : float or "infer"
        What that column is multiplied by. Infer it, as `added_noise_scale`, if the column is the
        spread of a cloud of dots, say, of which the subject averages an unknown number.
    recorded : bool
        Whether the stimulus column has the noise in it, or else is the value before the noise.
    optional : bool
        Whether a table may lack the column, and then has no added noise.

    Examples
    --------
    >>> bp.tasks.Magnitude(added_noise="blur").added_noise.scale
    1.0
    """

    sd: str
    scale: PositiveFloat | Literal["infer"] = 1.0
    recorded: bool = False
    optional: bool = False

    def describe(self) -> str:
        scale = {"infer": " times a scale ~ LogNormal(log {}, {})".format(*SCALE), 1: ""}
        times = scale.get(self.scale, f" times {self.scale}")
        return (
            f"; {'any ' * self.optional}added noise has the SD {self.sd!r}{times}"
            + ", and is part of the recorded stimulus" * self.recorded
        )

    def read(self, trials: pd.DataFrame, is_shown: Array) -> Array:
        if self.optional and not table.matching(trials, self.sd):
            return np.zeros(len(trials))
        sds = np.nan_to_num(table.only(trials, is_shown, lambda x: table.numbers(x, self.sd)))
        table.refuse(trials, self.sd, sds < 0, "is negative", "It is the SD of the added noise.")
        if (count := len(np.unique(sds))) > MOST_LEVELS:
            raise InputError(
                f"Column {self.sd!r} has {count:,} different values, and the limit is "
                f"{MOST_LEVELS}. Give the SD of the added noise, not each draw of it, or round it."
            )
        return sds

    def beside(
        self, sensory: Tensor, sds: Array, scope: Scope, trials: Array
    ) -> tuple[Tensor, Tensor]:
        """The SD of measurements about the stimulus, and any weight that their precision gets."""
        scale = self.scale
        if scale == "infer":
            scale = scope.shared(Parameter.positive("added_noise_scale", *SCALE)).at(trials)
        total = sensory**2 + (data(scale) * data(sds)) ** 2
        return (sensory, sensory**2 / total) if self.recorded else (pt.sqrt(total), None)
