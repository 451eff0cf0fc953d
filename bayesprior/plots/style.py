"""What all plots share."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import AutoLocator, NullFormatter, ScalarFormatter

from bayesprior.convex import Estimate
from bayesprior.fit.result import Result

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
SIZE = (6.4, 3.8)
BAND = "_band"  # a label that legends leave out
OPACITY = 0.2  # of all the bands in a panel together
ENTRY, ROW_HEIGHT = (0.55, 0.065), 0.18  # in inches: a legend's key and each character; its row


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


def band(ax: Axes, bands: Any, along: str, color: Any, label: str | None = None) -> None:
    """A line for the posterior mean, in a pale band with edges that show through any overlap."""
    style: dict[str, Any] = {
        "lw": 0.7,
        "facecolor": color,
        "edgecolor": (color, 0.7),
        "label": BAND,
    }
    ax.fill_between(bands[along], bands["lower"], bands["upper"], **style)
    ax.plot(bands[along], bands["mean"], color=color, lw=2, label=label)
    drawn = [each for each in ax.collections if each.get_label() == BAND]
    for each in drawn:  # or several would add up to grey
        each.set(facecolor=to_rgba_array(each.get_facecolor(), OPACITY / max(len(drawn), 1.5)))


def legend(ax: Axes, title: str | None = None) -> None:
    """In room made for it within the axes, clear of the data, the title and other panels."""
    labels = ax.get_legend_handles_labels()[1]
    if not labels:
        return
    width, height = np.array(ax.get_window_extent().size) / ax.figure.dpi
    longest_first = np.sort([ENTRY[0] + ENTRY[1] * len(each) for each in labels])[::-1]
    columns = max(int((longest_first.cumsum() <= width).sum()), 1)
    share = min(ROW_HEIGHT * (-(-len(labels) // columns) + bool(title) + 0.5) / height, 0.5)
    ax.get_ylim()  # which settles any limits that are still to be worked out
    top = (ax.transAxes - ax.transData).transform((0, 1 / (1 - share)))[1]
    ax.set_ylim(top=top)
    style: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "borderaxespad": 0}
    named = plain(title) if title else None
    ax.legend(frameon=False, title=named, loc="upper right", ncols=columns, **style)
