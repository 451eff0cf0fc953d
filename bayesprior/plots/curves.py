"""Errors and choices against the stimulus."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bayesprior.analysis import curves
from bayesprior.analysis.levels import levels_named
from bayesprior.analysis.summary import LEVEL
from bayesprior.fit.result import Result
from bayesprior.plots.style import GREY, axes, band, colour, legend, plain, theta_axis


def bias(
    fit: Result,
    *,
    ax: Axes | None = None,
    by: str | Sequence[str] | None = None,
    level: float = LEVEL,
    subject: Any = None,
    at: Mapping[str, Any] | None = None,
) -> Axes:
    """Plot the mean error against the stimulus, as dots over the model's predictive band.

    For choices, it is the psychometric curve. Wild errors are left out of dots and band alike.

    Parameters
    ----------
    fit : Fit
        What to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.
    by : str or list of str, optional
        Columns with a curve for each level. By default the levels of noise and then the
        conditions, up to six curves.
    level : float
        The probability within each band.
    subject : label, optional
        Whose trials. By default, everyone's.
    at : dict, optional
        By column, the one level whose trials are shown.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> bp.plots.bias(fit).get_ylabel()
    'mean error'
    """
    return _observed("mean", fit, axes(ax), by, levels_named(fit, subject, at=at), level)


def variability(
    fit: Result,
    *,
    ax: Axes | None = None,
    by: str | Sequence[str] | None = None,
    level: float = LEVEL,
    subject: Any = None,
    at: Mapping[str, Any] | None = None,
) -> Axes:
    """Plot the SD of errors against the stimulus, as dots over the model's predictive band.

    Parameters
    ----------
    fit, ax, by, level, subject, at
        As for `bias`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _observed("sd", fit, axes(ax), by, levels_named(fit, subject, at=at), level)


def attraction(
    fit: Result,
    *,
    ax: Axes | None = None,
    level: float = LEVEL,
    subject: Any = None,
    at: Mapping[str, Any] | None = None,
) -> Axes:
    """Plot the bias of estimates as attraction to the prior plus repulsion from the encoding.

    Parameters
    ----------
    fit : Fit
        Of a task with precision="free" or "efficient".
    ax, level, subject, at
        As for `bias`. The parts are averaged over the trials that are shown.

    Returns
    -------
    matplotlib.axes.Axes
    """
    found, ax = curves.bias_parts(fit, (), levels_named(fit, subject, at=at), level), axes(ax)
    parts = {"attraction": "attraction to the prior", "repulsion": "repulsion from the encoding"}
    for place, (name, label) in enumerate(parts.items()):
        band(ax, _bands(found, name), "stimulus", colour(place), label)
    ax.plot(found["stimulus"], found["total_model"], "k--", lw=1.2, label="both")
    ax.axhline(0, color=GREY, lw=0.8, zorder=0)
    theta_axis(ax, fit)
    ax.set_ylabel("mean error")
    legend(ax)
    return ax


def _bands(table: pd.DataFrame, name: str) -> pd.DataFrame:
    columns = {f"{name}_model": "mean", f"{name}_lower": "lower", f"{name}_upper": "upper"}
    return table[["stimulus", *columns]].rename(columns=columns)


def _observed(
    name: str,
    fit: Result,
    ax: Axes,
    by: str | Sequence[str] | None,
    where: dict[str, Any],
    level: float,
) -> Axes:
    columns = (
        curves.curve_columns(fit, where) if by is None else [by] if isinstance(by, str) else by
    )
    task, found = fit.model.task, curves.error_curves(fit, columns, where, level)
    for place, (label, curve) in enumerate(found.groupby(level="curve", observed=True)):
        named = plain(label) or f"model, {level:.0%} band"
        band(ax, _bands(curve, name), "stimulus", colour(place), named)
        style: dict[str, Any] = {"color": colour(place), "mec": "white", "mew": 0.5, "zorder": 4}
        ax.plot(curve["stimulus"], curve[name], "o", label=None if columns else "data", **style)
    quantity = task.abscissa(fit.trials.head(1), fit.axis)[0]
    if quantity == task.quantity:
        theta_axis(ax, fit)
    ylabel = {"mean": "mean error", "sd": "SD of errors"}[name]
    if choices := task.choices():
        ylabel = {"mean": "mean category", "sd": "SD of categories"}[name]
        if name == "mean" and len(choices.labels) == 2:
            ylabel = f"share answering {choices.labels[1]}"
    elif name == "mean":
        ax.axhline(0, color=GREY, lw=0.8, zorder=0)
    ax.set(xlabel=plain(quantity), ylabel=plain(ylabel), ylim=(0 if name == "sd" else None, None))
    legend(ax, ", ".join(columns))
    return ax
