"""The report: one HTML file that needs no network."""

import base64
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from bayesprior import plots
from bayesprior.analysis.check import check
from bayesprior.analysis.comparison.ranking import Comparison
from bayesprior.analysis.distances import distance
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.summary import LEVEL, summary
from bayesprior.analysis.unusual import unusual_subjects
from bayesprior.design import SUBJECT, TIME
from bayesprior.files import PathLike, atomic_write
from bayesprior.fit.result import Result
from bayesprior.plots.style import SIZE
from bayesprior.reporting import words

MOST_PANELS = 96
MOST_ROWS = 25


def report(
    result: Result | Comparison, path: PathLike, *, reference: Any = None, overwrite: bool = False
) -> Path:
    """Write the report of a fit, or of a comparison and then its best fit.

    `reference` is anything that `Fit.distance` takes.
    """
    comparison = result if isinstance(result, Comparison) else None
    fit = result.fits[result.best] if isinstance(result, Comparison) else result
    with atomic_write(path, overwrite) as scratch:
        templates = Environment(loader=PackageLoader("bayesprior.reporting"), autoescape=True)
        page = templates.get_template("report.html").render(
            model=fit.model.in_words(),
            comparison=comparison,
            findings=list(words.findings(fit)),
            check=check(fit),
            figures=[*_comparison_figures(comparison), *_figures(fit, reference)],
            tables=[
                (title, _html(table))
                for title, table in (*_comparison_tables(comparison), *_tables(fit, reference))
                if len(table)
            ],
            methods=words.methods(fit),
            level=f"{LEVEL:.0%}",
        )
        scratch.write_text(page, encoding="utf-8")
    return Path(path)


def _drawn(result: Any, plot: Callable[..., Any], *args: Any) -> str:
    figure = Figure(SIZE, layout="constrained")
    plot(result, *args, ax=figure.add_subplot())
    return _data_url(figure)


def _comparison_figures(comparison: Comparison | None) -> Iterator[tuple[str, str, str]]:
    if comparison:
        yield (
            "The ranking",
            "Blue strategies cannot be told apart from the best.",
            _drawn(comparison, plots.ranking),
        )
        caption = "A strategy that suits the subject stays near zero throughout."
        yield "Where the strategies miss", caption, _drawn(comparison, plots.disagreement)


def _comparison_tables(comparison: Comparison | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if comparison:
        yield "Strategies", comparison.table
        if comparison.owners is not None:
            yield "Strategies in the population", comparison.frequencies
            yield "Each subject's best strategy", comparison.subjects[["best", "lead"]]


def _figures(fit: Result, reference: Any) -> Iterator[tuple[str, str, str]]:
    """Each with a title and a caption."""
    drawn = partial(_drawn, fit)
    subject = fit.design.factor(SUBJECT)
    if "prior" in fit.posterior:
        caption = (
            "Where the band is wide, the responses say little."
            + " Thin lines are subjects." * bool(subject)
        )
        yield "The prior", caption, drawn(partial(plots.prior, reference=reference))
        for pair in words.condition_pairs(fit):
            caption = "The priors differ wherever the dotted band leaves out zero."
            yield "{} against {}".format(*pair), caption, drawn(plots.contrast, *pair)
        if fit.design.factor(TIME):
            yield (
                "The prior over time",
                "Bands are for the first time and the last.",
                drawn(plots.drift),
            )
            yield "From first to last", "The change over the experiment.", drawn(plots.change)
        if reference is not None and fit.design.factor(TIME):
            caption = "A falling line is a prior that approaches the reference."
            yield "Distance from the reference", caption, drawn(plots.distance, reference)
        if subject:
            figure, shown = Figure(), subject.levels[:MOST_PANELS]
            plots.subjects(fit, labels=shown, figure=figure)
            caption = f"{len(shown)} of {len(subject.levels)} subjects."
            yield (
                "Subjects",
                caption + " Grey is the population." * fit.design.has_population,
                _data_url(figure),
            )
    if "precision" in fit.posterior:
        yield (
            "Sensory precision",
            "Where it is high, measurements are less noisy.",
            drawn(plots.precision),
        )
    caption = "If the model suits the subject, points scatter evenly about the line."
    yield "Responses against predictions", caption, drawn(plots.responses)
    caption = "η is how many SDs of noise a response lies from the model's estimate."
    yield "Outliers", caption, drawn(plots.outliers)


def _tables(fit: Result, reference: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    pooled = fit.design.has_population
    yield "Parameters", summary(fit, subjects=not pooled)
    if reference is not None:
        yield "Distance from the reference", distance(fit, reference)
    if pooled and "prior" in fit.posterior:
        yield "Subjects furthest from the population", unusual_subjects(fit).nlargest(5, "distance")
    scored = outliers(fit).iloc[fit.answered].set_axis(pd.Index(fit.answered + 1, name="row"))
    scored.insert(0, "response", fit.responses)
    flagged = scored[scored.pop("flagged")]
    title = "Flagged responses" + f": the {MOST_ROWS} most extreme" * (len(flagged) > MOST_ROWS)
    yield title, flagged.loc[flagged["eta"].abs().nlargest(MOST_ROWS).index]


def _html(table: pd.DataFrame) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")

    formats: Any = {"r_hat": "{:.3f}".format}
    return table.reset_index(names=None if any(table.index.names) else "").to_html(
        float_format=number, formatters=formats, border=0, na_rep="", index=False
    )


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
