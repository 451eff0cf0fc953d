"""What a convex program returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.core.axis import Axis
from bayesprior.core.grid import as_axis
from bayesprior.data.files import PathLike
from bayesprior.errors import InputError
from bayesprior.fit.archive import Archive, reading
from bayesprior.graphs import Array
from bayesprior.model.spec import ModelSpec
from bayesprior.model.user_code import required
from bayesprior.parts import to_record

_DIMS = {"eta": "trial", "binding": "trial", "draws": ("draw", "cell")}
_APART = ("spec", "trials", "axis", "arrays", "saved_record")


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """The answer of a convex program. Whatever does not apply to that program is None.

    Attributes
    ----------
    prior, se, lowest, highest : xarray.DataArray
        The density over θ, its standard error, and the range that the responses allow.
    verdict : str
        The finding, in words.
    optimal : bool
        Whether some prior makes every response optimal.
    slack : float
        How much better than its best alternative the worst response is, in expected loss.
    sigma : float
        The SD of the noise: in the response's units, or for `soft` in those of the loss.
    smoothness : float
        The weight of the roughness penalty.
    effective_draws : float
        Behind the error bars.
    """

    spec: ModelSpec | None
    trials: pd.DataFrame
    axis: Axis
    program: str
    literal: bool
    verdict: str
    arrays: Mapping[str, Array] = field(default_factory=dict)  # masses cover the padding too
    optimal: bool | None = None
    slack: float | None = None
    sigma: float | None = None
    smoothness: float | None = None
    improper: bool = False
    bars: str | None = None
    effective_draws: float | None = None
    saved_record: dict[str, Any] | None = None

    @property
    def record(self) -> dict[str, Any]:
        return self.saved_record or to_record(self.spec)

    @property
    def model(self) -> ModelSpec:
        return required(self.spec, self.record)

    @property
    def mass(self) -> Array:
        if "mass" not in self.arrays:
            raise InputError(f"This estimate has no prior. {self.verdict}")
        return self.arrays["mass"]

    @property
    def prior(self) -> xr.DataArray | None:
        """A density, normalised over the window unless the prior is improper."""
        return self._density("mass")

    @property
    def outside(self) -> float:
        """The share of the mass that lies in the grid's padding."""
        return float(1 - self.mass[self.axis.window].sum() / self.mass.sum())

    @property
    def lowest(self) -> xr.DataArray | None:
        """At each θ, the least density of any prior that the responses allow."""
        return self._density("lowest")

    @property
    def highest(self) -> xr.DataArray | None:
        return self._density("highest")

    @property
    def se(self) -> xr.DataArray | None:
        """The prior's standard error, from `error_bars`."""
        return self._density("se")

    @property
    def eta(self) -> pd.Series | None:
        """Each trial's outlier score."""
        eta = self.arrays.get("eta")
        return None if eta is None else pd.Series(eta, self.trials.index, name="eta")

    @property
    def binding(self) -> pd.DataFrame | None:
        """The trials that set the slack."""
        return self.trials[self.arrays["binding"] > 0] if "binding" in self.arrays else None

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one NetCDF file, which `load` opens.

        Parameters
        ----------
        path : str or Path
            Usually ending in .nc.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _APART}
        header = {"model": self.record, "axis": to_record(self.axis), "findings": plain}
        arrays = {name: (_DIMS.get(name, "cell"), each) for name, each in self.arrays.items()}
        groups = {"estimate": xr.Dataset(arrays, {"theta": ("cell", self.axis.theta)})}
        Archive("estimate", header, self.trials, groups).write(path, overwrite)

    def __repr__(self) -> str:
        return self.verdict

    def _density(self, name: str) -> xr.DataArray | None:
        if name not in self.arrays:
            return None
        window = self.axis.window
        is_share = self.improper or name in ("lowest", "highest")
        total = 1.0 if is_share else max(self.mass[window].sum(), np.finfo(float).tiny)
        density = (self.arrays[name] / self.axis.widths)[window] / total
        return xr.DataArray(density, {"theta": self.axis.theta[window]}, name="prior")


def estimate_from_archive(spec: ModelSpec | None, saved: Archive, path: PathLike) -> Estimate:
    with reading(path):
        record, findings = saved.header["model"], saved.header["findings"]
        arrays = {str(name): each.to_numpy() for name, each in saved.groups["estimate"].items()}
        axis = as_axis(saved.header["axis"])
        return Estimate(spec, saved.trials, axis, arrays=arrays, saved_record=record, **findings)
