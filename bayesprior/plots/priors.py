"""Priors, with their bands."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from bayesprior.analysis import hyperprior
from bayesprior.analysis.distances import reference_mass
from bayesprior.analysis.levels import cells, code_of, labelled_dims, levels_named, met, select
from bayesprior.analysis.summary import LEVEL, SAMPLE_DIMS, interval
from bayesprior.convex import Estimate
from bayesprior.core.design import SUBJECT, TIME
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.plots.estimates import estimate
from bayesprior.plots.style import GREY, axes, band, colour, legend, plain, theta_axis

PANEL = (1.35, 1.05)
HEADROOM = 0.2  # above the population's band, for subjects. One sharp one must not flatten it
MOST_BAND = 2  # times the curve's peak, past which its band runs off the plot
SHADES = ("#f4f4f4", "#dcdcdc", "#bdbdbd", "#969696", "#666666")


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
    at: Mapping[str, Any] | None = None,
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
    at : dict, optional
        By column, the level or value of a covariate. Numeric ones are otherwise at their mean.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> bp.plots.prior(fit, reference=stats.beta(2, 2)).get_ylabel()
    'prior density'
    """
    if isinstance(fit, Estimate):
        return estimate(fit, ax=ax, reference=reference)
    where = levels_named(fit, subject, condition, time, at)
    ax, main = axes(ax), _over_time(select(fit, where))
    in_group, tops = fit.design.factor(SUBJECT) is not None and SUBJECT not in where, []
    for place, (label, cell) in enumerate(cells(main)):
        if in_group:
            means = _subjects_means(fit, where | cell)
            alpha = min(0.5, 2 / (len(means) * len(list(cells(main))) + 1) ** 0.5)
            ax.plot(main["theta"], means.T, color=colour(place), lw=0.5, alpha=alpha)
            tops += [means.max()] * (SUBJECT in main.dims and len(means) > 0)
        if SUBJECT not in main.dims:
            name = f"{'population' if in_group else 'posterior'} mean, {level:.0%} band"
            bands = interval(main.sel(cell), level)
            band(ax, bands, "theta", colour(place), plain(label) or name)
            top = min(float(bands["upper"].max()), MOST_BAND * float(bands["mean"].max()))
            tops.append(top * (1 + HEADROOM * in_group))
    if reference is not None:
        target = reference_mass(fit.design, fit.trials, reference)["smooth"]
        target = target.sel({dim: x for dim, x in where.items() if dim in target.dims})
        for place, (_, cell) in enumerate(cells(target)):
            density, color = target.sel(cell) / fit.axis.inside.widths, colour(place)
            style: dict[str, Any] = {"color": color if cell else "black", "lw": 1.2}
            ax.plot(density["theta"], density, "--", label=None if place else "reference", **style)
            tops.append(float(density.max()))
    theta_axis(ax, fit)
    ax.set(ylabel="prior density", ylim=(0, 1.05 * max(tops)))
    if contraction and fit.spec is not None:
        _contraction_strip(ax, fit, where)
    legend(ax, ", ".join(map(fit.design.column, labelled_dims(main))))
    return ax


def _subjects_means(fit: Result, where: dict[str, Any]) -> Array:
    """Subjects × θ, of those who have trials at these levels."""
    if "subjects' means" not in fit.cache:
        fit.cache["subjects' means"] = fit.posterior["prior"].mean(SAMPLE_DIMS)
    means, labelled = fit.cache["subjects' means"], fit.design.varying(tuple(where))
    places = {each.dim: int(code_of(each, where[each.dim])) for each in labelled if each.levels}
    has_met = met(fit, [SUBJECT, *places]).isel(places).to_numpy()
    return _over_time(means.isel(places, missing_dims="ignore")).to_numpy()[has_met]


def _contraction_strip(ax: Axes, fit: Result, where: dict[str, Any]) -> None:
    found = hyperprior.contraction(fit, **where)
    share = found.mean([dim for dim in found.dims if dim != "theta"]).to_numpy()
    if np.isnan(share).all():  # a fixed prior
        return
    top, shades = ax.get_ylim()[1], ListedColormap(SHADES)
    strip = np.array([-0.06, -0.02]) * top
    ax.pcolormesh(
        fit.axis.inside.edges, strip, share[None], cmap=shades, vmin=0, vmax=1, edgecolors="face"
    )
    ax.set_ylim(-0.07 * top, top)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])
    ax.fill_between([], [], color=SHADES[-1], label="narrowed by the data")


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
    ax, draws = axes(ax), draws.mean(SUBJECT) if SUBJECT in draws.dims else draws
    for place, (label, cell) in enumerate(cells(draws)):
        band(ax, interval(draws.sel(cell), level), "theta", colour(place), plain(label) or None)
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
    population = _over_time(select(fit, {}).mean(SAMPLE_DIMS))
    panels, peaks, has_met = [], [], met(fit, [SUBJECT, *labelled_dims(population)])
    for place, label in enumerate(labels):
        ax, code = axes(figure.add_subplot(places[place])), int(code_of(subject, label))
        own = _over_time(select(fit, {SUBJECT: label}))
        for order, (_, cell) in enumerate(cells(population)):
            if not has_met[code].sel(cell):
                continue
            if fit.design.has_population:
                ax.plot(own["theta"], population.sel(cell), color=GREY, lw=0.8)
            draws = own.sel({dim: x for dim, x in cell.items() if dim in own.dims})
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
