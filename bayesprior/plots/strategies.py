"""A comparison of strategies."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesprior.analysis.comparison.ranking import LEAD_IN_SES, Comparison
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.residuals import quantile_bins
from bayesprior.plots.style import COLOURS, GREY, axes, colour, legend, plain, theta_axis


def ranking(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot how far each strategy is behind the best, with two standard errors.

    Parameters
    ----------
    comparison : Comparison
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, table = axes(ax), comparison.table
    behind, places = table["elpd_diff"].abs(), np.arange(len(table))
    colours = np.where(table["tied"], COLOURS[0], GREY).tolist()
    margin = LEAD_IN_SES * table["dse"]
    ax.hlines(places, behind - margin, behind + margin, colours)
    ax.scatter(behind, places, color=colours)
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set_xscale("symlog", linthresh=10)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(
        yticks=places, yticklabels=map(plain, table.index), xlabel="nats behind the best, ± 2 SE"
    )
    ax.invert_yaxis()
    return ax


def disagreement(comparison: Comparison, *, ax: Axes | None = None, most: int = 4) -> Axes:
    """Plot the leading strategies' mean errors along the stimulus, with two standard errors.

    Parameters
    ----------
    comparison : Comparison
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    most : int
        How many strategies to show.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, best = axes(ax), comparison.fits[comparison.best]
    axis = best.design.axis
    shown = best.has_stimulus | best.is_chance.all()
    stimulus = best.model.task.ml_estimate(best.trials, axis)[best.answered[shown]]
    bins = quantile_bins(stimulus)
    x = pd.Series(stimulus).groupby(bins).mean()
    for place, name in enumerate(comparison.table.index[:most]):
        fit = comparison.fits[name]
        scored = outliers(fit).iloc[fit.answered[shown]]
        errors = pd.Series(axis.wrap(fit.responses[shown] - scored["estimate"].to_numpy()))
        errors = errors.mask(scored["flagged"].to_numpy()).groupby(bins)
        apart = axis.theta_at(axis.position_of(x) + 0.008 * (place - most / 2))
        ax.errorbar(
            apart,
            errors.mean(),
            2 * errors.sem(),
            marker="o",
            ms=3,
            lw=1,
            color=colour(place),
            label=plain(name),
        )
    ax.axhline(0, color=GREY, lw=1)
    theta_axis(ax, best)
    ax.set(xlabel="maximum-likelihood estimate of the stimulus", ylabel="response − estimate")
    legend(ax)
    return ax
