"""Responses, trial by trial."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesprior.analysis.outliers import outliers as score
from bayesprior.analysis.summary import LEVEL
from bayesprior.data.trials import row_numbers
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.noise.scale import CHANCES
from bayesprior.plots.style import COLOURS, GREY, axes, legend, plain

MOST_DRAWN_AS_VECTORS = 2000


def responses(fit: Result, *, ax: Axes | None = None, chances: bool = False) -> Axes:
    """Plot each response against the model's estimate for its trial.

    Parameters
    ----------
    fit : Fit
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    chances : bool
        Whether to show the rows that state a chance, where there are others too.

    Returns
    -------
    matplotlib.axes.Axes
    """
    chances = bool(fit.is_chance.all() or (chances and fit.is_chance.any()))
    shown, axis = fit.is_chance == chances, fit.model.task.response_axis(fit.axis)
    ax, scored, given = axes(ax), score(fit).iloc[fit.answered[shown]], fit.responses[shown]
    estimate, axis = scored["estimate"].to_numpy(), CHANCES.axis if chances else axis
    ends = [estimate.min(), estimate.max()]
    ax.plot(ends, ends, color=GREY, lw=1, zorder=3)
    if fit.model.task.choices():
        return _choices(ax, estimate, fit.responses, plain(fit.model.response))
    limits = axis.low - axis.span / 2, axis.high + axis.span / 2
    _scatter(
        ax,
        estimate,
        estimate + axis.wrap(given - estimate),
        scored["flagged"].to_numpy(),
        limits,
    )
    ax.set(xlabel="model's estimate", ylabel=plain(fit.model.response))
    legend(ax)
    return ax


def _choices(ax: Axes, expected: Array, chosen: Array, name: str) -> Axes:
    """Single choices show nothing, so trials with like predictions are averaged."""
    groups = np.array_split(np.argsort(expected), np.clip(len(chosen) // 30, 1, 15))
    x, y = ([values[group].mean() for group in groups] for values in (expected, chosen))
    errors = [2 * chosen[group].std() / np.sqrt(len(group)) for group in groups]
    ax.errorbar(x, y, errors, fmt="o", color=COLOURS[0], ms=4, lw=1)
    ax.set(xlabel="model's mean category", ylabel=f"mean category of {name}, ± 2 SE")
    return ax


def outliers(fit: Result, *, ax: Axes | None = None, level: float = LEVEL) -> Axes:
    """Plot each trial's outlier score η, with its interval, in trial order.

    Parameters
    ----------
    fit : Fit
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    level : float
        The probability within each band.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, scored, row = (
        axes(ax),
        score(fit, level).iloc[fit.answered],
        row_numbers(fit.trials)[fit.answered],
    )
    if len(row) <= MOST_DRAWN_AS_VECTORS:
        ax.vlines(
            row, scored["eta_lower"], scored["eta_upper"], color=COLOURS[0], lw=0.6, alpha=0.5
        )
    ax.axhline(0, color=GREY, lw=1, zorder=3)
    _scatter(ax, row, scored["eta"].to_numpy(), scored["flagged"].to_numpy(), (-np.inf, np.inf))
    if scored["eta"].abs().max() > 8:
        ax.set_yscale("symlog", linthresh=4, linscale=2)
        ticks = [
            t
            for t in (-1000, -100, -10, -4, -2, 0, 2, 4, 10, 100, 1000)
            if ax.get_ylim()[0] <= t <= ax.get_ylim()[1]
        ]
        ax.set_yticks(ticks, [str(tick).replace("-", "−") for tick in ticks])
    ax.set(xlabel="row of the table", ylabel="outlier score η")
    legend(ax)
    return ax


def _scatter(ax: Axes, x: Array, y: Array, flagged: Array, limits: tuple[float, float]) -> None:
    """Points past the limits are drawn on them, so that one stray value cannot hide the rest."""
    many, shown = len(x) > MOST_DRAWN_AS_VECTORS, np.clip(y, *limits)
    style: dict[str, Any] = {"s": 3 if many else 12, "alpha": 0.25 if many else 0.7, "lw": 0}
    ax.scatter(x[~flagged], shown[~flagged], color=COLOURS[0], rasterized=many, **style)
    for rows, marker, label in ((flagged, "x", "flagged"), (shown != y, "^", "off the scale")):
        if rows.any():
            ax.scatter(x[rows], shown[rows], 24, COLOURS[1], marker=marker, label=label)
