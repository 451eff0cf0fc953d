"""Priors, with their bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from bayesprior.analysis import hyperprior
from bayesprior.analysis.contrasts import levels_named, select
from bayesprior.analysis.distances import reference_mass
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, interval
from bayesprior.convex import Estimate
from bayesprior.core.design import CONDITION, SUBJECT, TIME
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.plots.estimates import estimate
from bayesprior.plots.style import GREY, axes, band, colour, legend, plain, theta_axis

PANEL = (1.35, 1.05)


def prior(
    fit: Result | Estimate,
    *,
    ax: Axes | None = None,
    reference: Any = None,
    contraction: bool = True,
    level: float = LEVEL,
    subject: Any = None,
    condition: Any = None,
    time: float | None = None,
) -> Axes:
    """Plot the prior in each condition, with its band.

    In a group it is the population's, over a thin line for each subject. A drifting prior is
    averaged over time, unless one is named.

    Parameters
    ----------
    fit : Fit or Estimate
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    reference : optional
        A distribution to draw beside the prior: anything that `Fit.distance` takes.
    contraction : bool
        Whether to add a strip that is darker where the data have narrowed the band more.
    level : float
        The probability within each band.
    subject, condition, time : label, optional
        One level to show. By default, the population.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> bp.plots.prior(fit, reference=stats.beta(2, 2)).get_ylabel()
    'prior density'
    """
    where = levels_named(subject, condition, time)
    if isinstance(fit, Estimate):
        return estimate(fit, ax=ax, reference=reference)
    ax, main = axes(ax), _over_time(select(fit, where))
    in_group = fit.design.factor(SUBJECT) is not None and SUBJECT not in where
    for place, (label, draws) in enumerate(_by_condition(main)):
        if in_group:
            at = where | ({} if label is None else {CONDITION: label})
            lines = [
                select(fit, at | {SUBJECT: each}) for each in _subjects_in(fit, at.get(CONDITION))
            ]
            means = np.array([_over_time(each.mean(SAMPLE_DIMS)) for each in lines])
            ax.plot(
                main["theta"],
                means.T,
                color=colour(place),
                lw=0.5,
                alpha=min(0.6, 2.5 / len(means) ** 0.5),
            )
        if SUBJECT not in draws.dims:
            name = f"{'population' if in_group else 'posterior'} mean, {level:.0%} band"
            band(
                ax,
                interval(draws, level),
                "theta",
                colour(place),
                name if label is None else plain(label),
            )
    if reference is not None:
        target = (
            reference_mass(fit.design, fit.trials, reference)["smooth"] / fit.axis.inside.widths
        )
        target = target.sel({dim: at for dim, at in where.items() if dim in target.dims})
        for place, (label, density) in enumerate(_by_condition(target)):
            color = "black" if label is None else colour(place)
            ax.plot(
                density["theta"],
                density,
                "--",
                color=color,
                lw=1.2,
                label=None if place else "reference",
            )
    theta_axis(ax, fit)
    ax.set(ylabel="prior density", ylim=(0, None))
    if contraction and fit.spec is not None:
        _contraction_strip(ax, fit, where)
    factor = fit.design.factor(CONDITION)
    legend(ax, factor.column if factor and CONDITION in main.dims else None)
    return ax


def _contraction_strip(ax: Axes, fit: Result, where: dict[str, Any]) -> None:
    found = hyperprior.contraction(fit, **where)
    share = found.mean([dim for dim in found.dims if dim != "theta"]).to_numpy()
    if np.isnan(share).all():  # a fixed prior
        return
    top, shades = (
        ax.get_ylim()[1],
        ListedColormap(["#f4f4f4", "#dcdcdc", "#bdbdbd", "#969696", "#666666"]),
    )
    strip = np.array([-0.06, -0.02]) * top
    mesh = ax.pcolormesh(
        fit.axis.inside.edges, strip, share[None], cmap=shades, vmin=0, vmax=1, edgecolors="face"
    )
    ax.set_ylim(-0.07 * top, top)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    key = ax.figure.colorbar(
        mesh, cax=ax.inset_axes((1.02, 0, 0.02, 0.4)), ticks=[0, 1], format="{x:.0%}"
    )
    key.set_label("band narrowed\nby the data", fontsize="x-small", labelpad=-12)
    key.ax.tick_params(labelsize="x-small")


def precision(fit: Result, *, ax: Axes | None = None, level: float = LEVEL) -> Axes:
    """Plot sensory precision along the axis, as a density.

    Parameters
    ----------
    fit : Fit
        Of a task with precision="free".
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    level : float
        The probability within each band.

    Returns
    -------
    matplotlib.axes.Axes
    """
    draws = fit.posterior.get("population_precision", fit.posterior.get("precision"))
    if draws is None:
        raise InputError('Only a task with precision="free" has a precision of its own to plot.')
    ax = axes(ax)
    for place, (label, each) in enumerate(
        _by_condition(draws.mean(SUBJECT) if SUBJECT in draws.dims else draws)
    ):
        band(
            ax,
            interval(each, level),
            "theta",
            colour(place),
            None if label is None else plain(label),
        )
    theta_axis(ax, fit)
    ax.set(ylabel="share of sensory precision", ylim=(0, None))
    legend(ax)
    return ax


def subjects(
    fit: Result,
    *,
    labels: Sequence[Any] | None = None,
    figure: Figure | None = None,
    level: float = LEVEL,
) -> list[Axes]:
    """Plot each subject's prior in a small panel, with the population's in grey.

    Parameters
    ----------
    fit : Fit
        What to draw.
    labels : sequence, optional
        The subjects to show. By default, all.
    figure : matplotlib.figure.Figure, optional
        Where to draw. By default, a new one.
    level : float
        The probability within each band.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    subject = fit.design.factor(SUBJECT)
    if subject is None:
        raise InputError("This fit has no subjects. Name a column with Model(..., subject=).")
    labels = subject.levels if labels is None else labels
    columns = min(len(labels), 8, max(4, int(np.ceil(np.sqrt(len(labels))))))
    rows = -(-len(labels) // columns)
    figure = figure or pyplot.figure()
    width, height = PANEL[0] * columns + 0.8, PANEL[1] * rows + 0.7
    figure.set_size_inches(width, height)
    # Placed by hand, as an automatic layout takes seconds for a hundred panels.
    margins = {
        "left": 0.7 / width,
        "right": 1 - 0.1 / width,
        "bottom": 0.55 / height,
        "top": 1 - 0.25 / height,
    }
    places = figure.add_gridspec(rows, columns, hspace=0.4, wspace=0.2, **margins)
    population = (
        _over_time(select(fit, {}).mean(SAMPLE_DIMS)) if fit.design.has_population else None
    )
    panels, peaks = [], []
    for place, label in enumerate(labels):
        ax = axes(figure.add_subplot(places[place]))
        own = _over_time(select(fit, {SUBJECT: label}))
        for order, (condition, draws) in enumerate(_by_condition(own)):
            if str(label) not in map(str, _subjects_in(fit, condition)):
                continue
            if population is not None:
                typical = population if condition is None else population.sel(condition=condition)
                ax.plot(typical["theta"], typical, color=GREY, lw=0.8)
            bands = interval(draws, level)
            band(ax, bands, "theta", colour(order))
            peaks.append(float(bands["upper"].max()))
        theta_axis(ax, fit)
        quantity = ax.get_xlabel()
        ax.set_xlabel("")
        if ax.get_xscale() == "linear":
            ax.locator_params("x", nbins=2)
        ax.set_title(plain(label)[:20], fontsize=8, pad=2)
        ax.tick_params(
            labelsize=7, labelleft=place % columns == 0, labelbottom=place >= len(labels) - columns
        )
        panels.append(ax)
    for ax in panels:  # one sharp subject should not flatten all the others
        ax.set_ylim(0, min(max(peaks), 2.5 * float(np.median(peaks))))
    figure.supxlabel(quantity, fontsize=10, y=0.05 / height)
    figure.supylabel("prior density", fontsize=10, x=0.05 / width)
    return panels


def _over_time(density: xr.DataArray) -> xr.DataArray:
    return density.mean(TIME) if TIME in density.dims else density


def _by_condition(density: xr.DataArray) -> list[tuple[Any, xr.DataArray]]:
    if CONDITION not in density.dims:
        return [(None, density)]
    return [(each.item(), density.sel(condition=each, drop=True)) for each in density[CONDITION]]


def _subjects_in(fit: Result, label: Any) -> list[Any]:
    """Those who met a condition. The others' priors in it are only predictions."""
    subject, condition = fit.design.factor(SUBJECT), fit.design.factor(CONDITION)
    assert subject is not None
    if condition is None or label is None:
        return list(subject.levels)
    if ("met", str(label)) not in fit.cache:
        met = condition.codes(fit.trials) == [*map(str, condition.levels)].index(str(label))
        fit.cache["met", str(label)] = np.unique(subject.codes(fit.trials)[met])
    return [subject.levels[code] for code in fit.cache["met", str(label)]]
