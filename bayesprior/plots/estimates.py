"""Convex estimates, and beliefs along an experiment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesprior.analysis.summary import LEVEL
from bayesprior.analysis.tracking import track
from bayesprior.convex import Estimate
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.plots.style import COLOURS, GREY, axes, band, colour, legend, theta_axis
from bayesprior.priors.fixed import as_fixed


def estimate(found: Estimate, *, ax: Axes | None = None, reference: Any = None) -> Axes:
    """A convex estimate's prior, with its standard error or its allowed range if it has one."""
    if found.prior is None:
        raise InputError(f"This estimate has no prior to plot. {found.verdict}")
    ax, prior, window = axes(ax), found.prior.to_numpy(), found.axis.inside
    shade: dict[str, Any] = {"alpha": 0.22, "lw": 0}
    if found.se is not None:
        edges = np.maximum(prior - found.se, 0), prior + found.se
        ax.fill_between(window.theta, *edges, color=COLOURS[0], label="± 1 SE", **shade)
    if found.lowest is not None and found.highest is not None:
        ax.fill_between(
            window.theta, found.lowest, found.highest, color=GREY, label="allowed", **shade
        )
    ax.plot(window.theta, prior, color=COLOURS[0], lw=2, label=found.program.replace("_", " "))
    if reference is not None:
        truth = as_fixed(reference).smooth_mass(window) / window.widths
        ax.plot(window.theta, truth, "--", color="black", lw=1.2, label="reference")
    theta_axis(ax, found)
    ax.set(ylabel="prior density", ylim=(0, min(ax.get_ylim()[1], 3 * prior.max())))
    legend(ax)
    return ax


def beliefs(
    result: Result | Estimate,
    after: int | Sequence[int],
    *,
    ax: Axes | None = None,
    later_only: bool = False,
    level: float = LEVEL,
) -> Axes:
    """Plot the subject's belief after some trials.

    Parameters
    ----------
    result : Fit or Estimate
        Of a Bayesian observer, with recorded evidence. An estimate has bands if it has error bars.
    after : int or sequence of int
        Numbers of rows of the table. After 0 rows the belief is the prior.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    later_only : bool
        Whether to estimate each belief afresh, as the prior behind the rest of its sequence alone.
        A convex program is then solved in its default form.
    level : float
        The probability within each band.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, bands = axes(ax), track(result, after, later_only=later_only, level=level)
    for place, count in enumerate(bands["after"].to_numpy()):
        band(ax, bands.isel(after=place), "theta", colour(place), f"after {count}")
    theta_axis(ax, result)
    ax.set(ylabel="belief density", ylim=(0, None))
    legend(ax)
    return ax
