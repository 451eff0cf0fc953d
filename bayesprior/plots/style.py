"""What all plots share."""

from typing import Any

import xarray as xr
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, NullFormatter, ScalarFormatter

from bayesprior.convex import Estimate
from bayesprior.fit.result import Result

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
SIZE = (6.4, 3.8)


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def plain(label: Any) -> str:
    """A user's label as text, which Matplotlib would otherwise read as maths or hide."""
    text = f"{label:.4g}" if isinstance(label, float) else str(label)
    return ("\u200b" * text.startswith("_")) + text.replace("$", r"\$")


def theta_axis(ax: Axes, fit: Result | Estimate) -> None:
    axis = fit.axis
    if axis.is_log:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(ScalarFormatter())
        ax.xaxis.set_minor_formatter(NullFormatter())
        if axis.high < 30 * axis.low:  # too short for two powers of ten to be likely
            ax.xaxis.set_major_locator(AutoLocator())
    ax.set(xlim=(axis.low, axis.high), xlabel=plain(fit.spec.task.quantity if fit.spec else "θ"))


def band(ax: Axes, bands: xr.Dataset, along: str, color: Any, label: str | None = None) -> None:
    """A line for the posterior mean, in a band for its interval."""
    ax.fill_between(bands[along], bands["lower"], bands["upper"], color=color, alpha=0.22, lw=0)
    ax.plot(bands[along], bands["mean"], color=color, lw=2, label=label)


def legend(ax: Axes, title: str | None = None) -> None:
    if ax.get_legend_handles_labels()[0]:
        # Above the axes, where it can neither cover the data nor pass for it.
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 4}
        ax.legend(frameon=False, fontsize="small", title=title and plain(title), **place)
