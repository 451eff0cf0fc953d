"""How priors differ: between conditions, over time, and from a reference."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from bayesprior.analysis import contrasts
from bayesprior.analysis.distances import distance_draws
from bayesprior.analysis.levels import cells, levels_named
from bayesprior.analysis.summary import LEVEL, interval
from bayesprior.core.design import SUBJECT, TIME
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.plots.style import COLOURS, GREY, axes, band, colour, legend, plain, theta_axis


def contrast(
    fit: Result,
    first: Any = None,
    second: Any = None,
    *,
    ax: Axes | None = None,
    level: float = LEVEL,
    subject: Any = None,
    time: float | None = None,
) -> Axes:
    """Plot the prior in one condition minus that in another.

    Parameters
    ----------
    fit : Fit
        What to draw.
    first, second : label, optional
        The conditions, as for `Fit.contrast`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    level : float
        The probability within each band.
    subject, time : label, optional
        One level to show. By default, the population.

    Returns
    -------
    matplotlib.axes.Axes
    """
    where = levels_named(fit, subject, time=time)
    return difference(fit, contrasts.contrast(fit, first, second, level, **where), ax)


def change(
    fit: Result,
    *,
    ax: Axes | None = None,
    level: float = LEVEL,
    subject: Any = None,
    condition: Any = None,
) -> Axes:
    """Plot a drifting prior at its last time minus its first.

    Parameters
    ----------
    fit : Fit
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    level : float
        The probability within each band.
    subject, condition : label, optional
        One level to show. By default, the population.

    Returns
    -------
    matplotlib.axes.Axes
    """
    where = levels_named(fit, subject, condition)
    return difference(fit, contrasts.change(fit, level, **where), ax)


def effect(
    fit: Result,
    term: str,
    *,
    ax: Axes | None = None,
    level: float = LEVEL,
    at: Mapping[str, Any] | None = None,
    subject: Any = None,
) -> Axes:
    """Plot how the prior changes with a covariate.

    Parameters
    ----------
    fit : Fit
        What to draw.
    term, level, at, subject
        As for `Fit.effect`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    found = contrasts.effect(fit, term, level, levels_named(fit, subject, at=at))
    return difference(fit, found, ax)


def difference(fit: Result, found: contrasts.Contrast, ax: Axes | None) -> Axes:
    if found.density is None:
        raise InputError(f"This fit's prior has no such change: {found.label}.")
    ax, density, level = axes(ax), found.density, f"{found.level:.0%}"
    band(ax, density, "theta", COLOURS[0], f"mean, {level} band at each θ")
    for edge, label in (("joint_lower", f"{level} band for all θ at once"), ("joint_upper", None)):
        ax.plot(density["theta"], density[edge], ":", color=COLOURS[0], lw=1, label=label)
    ax.axhline(0, color=GREY, lw=1)
    theta_axis(ax, fit)
    ax.set_ylabel("change in density\n" + plain(found.label).replace(" × ", " ×\n"))
    legend(ax)
    return ax


def drift(
    fit: Result,
    *,
    ax: Axes | None = None,
    level: float = LEVEL,
    subject: Any = None,
    condition: Any = None,
) -> Axes:
    """Plot the prior's posterior mean at each time, with bands for the first and the last.

    Parameters
    ----------
    fit : Fit
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    level : float
        The probability within each band.
    subject, condition : label, optional
        One level to show. By default, the population.

    Returns
    -------
    matplotlib.axes.Axes
    """
    where = levels_named(fit, subject, condition)
    bands = interval(contrasts.along(fit, TIME, where), level)
    ax, times = axes(ax), bands[TIME].to_numpy()
    shades = ScalarMappable(Normalize(times[0], times[-1]), colormaps["viridis"])
    for time, shade in zip(times, shades.to_rgba(times), strict=True):
        if time in (times[0], times[-1]):
            band(ax, bands.sel(time=time), "theta", shade)
        else:
            ax.plot(bands["theta"], bands["mean"].sel(time=time), color=shade, lw=0.8)
    theta_axis(ax, fit)
    ax.set(ylabel="prior density", ylim=(0, None))
    ax.figure.colorbar(shades, ax=ax, label=plain(fit.design.column(TIME)))
    return ax


def distance(
    fit: Result,
    reference: Any,
    *,
    ax: Axes | None = None,
    measure: str = "total_variation",
    level: float = LEVEL,
) -> Axes:
    """Plot the prior's distance from a reference in each condition, over time if it drifts.

    Parameters
    ----------
    fit : Fit
        What to draw.
    reference
        Anything that `Fit.distance` takes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    measure : {"total_variation", "wasserstein"}
        Which distance.
    level : float
        The probability within each band.

    Returns
    -------
    matplotlib.axes.Axes
    """
    draws = distance_draws(fit, reference).sel(measure=measure, drop=True)
    ax, bands = axes(ax), interval(draws.mean(SUBJECT) if SUBJECT in draws.dims else draws, level)
    labels = [plain(label) for label, _ in cells(bands)]
    if TIME in bands.dims:
        for place, (label, cell) in enumerate(cells(bands)):
            band(ax, bands.sel(cell), TIME, colour(place), plain(label))
        ax.set_xlabel(plain(fit.design.column(TIME)))
        legend(ax)
    else:
        places = np.arange(len(labels))
        mean, lower, upper = (bands[x].to_numpy().ravel() for x in ("mean", "lower", "upper"))
        ax.vlines(places, lower, upper, color=COLOURS[0])
        ax.plot(places, mean, "o", color=COLOURS[0])
        ax.set(xticks=places, xticklabels=labels, xlim=(-0.5, len(labels) - 0.5))
    ax.set(ylabel=f"{measure.replace('_', ' ')} from the reference", ylim=(0, None))
    return ax
