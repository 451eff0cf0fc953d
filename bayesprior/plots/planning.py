"""Calibration, and recovery."""

from typing import Any, Literal

import arviz as az
from matplotlib.axes import Axes

from bayesprior.errors import InputError, suggest
from bayesprior.planning.calibration import Calibration
from bayesprior.planning.recovery import Recovery
from bayesprior.plots.style import GREY, axes, colour, legend, plain

_MEANINGS = {
    "error": "error of the prior (total variation)",
    "coverage": "true mass inside the 90% band",
    "power": "power to beat every rival",
}


def calibration(result: Calibration, kind: Literal["ecdf", "rank"] = "ecdf", **options: Any) -> Any:
    """Plot each quantity's ranks, in ArviZ's panels.

    Parameters
    ----------
    result : Calibration
        From `calibrate`.
    kind : {"ecdf", "rank"}
        Their ECDF less a uniform's, or their histogram.
    **options
        Passed on to ArviZ.

    Returns
    -------
    arviz.PlotCollection
    """
    layout = {"layout": "constrained", "sharey": False}
    settings = {"col_wrap": 4, "figure_kwargs": layout, **options, "backend": "matplotlib"}
    if kind == "ecdf":
        panels = az.plot_ecdf_pit(result.trace, **settings)
    else:
        hidden = dict.fromkeys(
            ("credible_interval", "point_estimate", "point_estimate_text"), False
        )
        settings |= {"stats": {"dist": {"bins": 10, "range": (0, 1)}}, "visuals": hidden}
        panels = az.plot_dist(result.trace, group="prior_sbc", kind="hist", **settings)
    for ax in panels.viz["figure"].item().axes:  # ArviZ crops large departures and bars' feet
        if ax.has_data():
            low, high = ax.dataLim.intervaly * 1.05
            shown = ax.get_ylim()
            ax.set_ylim(min(low, shown[0], 0), max(high, shown[1]))
    return panels


def recovery(result: Recovery, measure: str = "error", *, ax: Axes | None = None) -> Axes:
    """Plot a measure of recovery against the number of trials, with a standard error.

    Parameters
    ----------
    result : Recovery
        From `recover`.
    measure : str
        A column of its table.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if measure not in result.runs:
        raise InputError(f"This study has no {measure!r}. {suggest(measure, result.runs)}")
    ax, runs = axes(ax), result.runs[measure].astype(float).reset_index()
    varied = [name for name in ("design", "prior", "subjects") if runs[name].nunique() > 1]
    for place, (labels, own) in enumerate(runs.groupby(varied or ["design"], sort=False)):
        by_size = own.groupby("trials")[measure].agg(["mean", "sem"])
        named = zip(varied, labels, strict=False)
        label = ", ".join(plain(each) + " subjects" * (name == "subjects") for name, each in named)
        marker = "osD^"[place // 7 % 4]
        ax.errorbar(
            by_size.index,
            by_size["mean"],
            by_size["sem"],
            marker=marker,
            color=colour(place),
            label=label,
        )
    if measure == "coverage":
        ax.axhline(0.9, color=GREY, lw=1)
    sizes = sorted(runs["trials"].unique())
    ax.set(xscale="log", xlabel="trials a subject", ylabel=_MEANINGS.get(measure, plain(measure)))
    ax.set(
        xticks=sizes,
        xticklabels=[f"{size:,}" for size in sizes],
        ylim=(0, None if measure == "error" else 1.03),
    )
    ax.minorticks_off()
    legend(ax)
    return ax
