"""The page of a fit, and of a comparison of fits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayesprior import plots
from bayesprior.analysis import curves
from bayesprior.analysis.check import check
from bayesprior.analysis.comparison.ranking import Comparison
from bayesprior.analysis.distances import distance
from bayesprior.analysis.nuisance import used_terms
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.shape import shape
from bayesprior.analysis.summary import summary
from bayesprior.analysis.unusual import unusual_subjects
from bayesprior.core.design import CONDITION, SUBJECT, TIME
from bayesprior.data.reading.paths import SOURCE
from bayesprior.data.trials import row_numbers
from bayesprior.fit.result import Result
from bayesprior.model.spec import in_words
from bayesprior.plots.comparisons import difference
from bayesprior.plots.style import SIZE, plain
from bayesprior.reporting import methods, words
from bayesprior.reporting.page import Page, Picture, drawn

MOST_PANELS = 96
MOST_ROWS, MOST_CONDITIONS = 25, 6
MISFIT = "The model does not describe these responses fully. Read the diagnostics below."


def fit_page(fit: Result, reference: Any) -> Page:
    found, paragraph = check(fit), methods.paragraph(fit)
    return Page(
        alerts=[] if found.ok else [("problem", MISFIT if found.converged else found.convergence)],
        findings=list(words.findings(fit)),
        aside=words.INTERVALS,
        figures=list(_figures(fit, reference)),
        diagnostics=found.findings,
        tables=list(_tables(fit, reference)),
        model=in_words(fit.model, used_terms(fit)) | methods.settings(fit),
        methods=paragraph,
        references=methods.references(paragraph),
        source=fit.trials.attrs.get(SOURCE, ""),
    )


def comparison_page(comparison: Comparison, reference: Any) -> Page:
    best = fit_page(comparison.fits[comparison.best], reference)
    alerts = [
        ("note", comparison.verdict),
        *(("problem", f"{name}: {why}") for name, why in comparison.failures.items()),
        ("note", f"Whatever follows about a single model is about {comparison.best}."),
    ]
    figures = [
        (
            "The ranking",
            "Blue strategies cannot be told apart from the best.",
            drawn(plots.ranking, comparison),
        ),
        (
            "Where the strategies miss",
            "A strategy that suits the subject stays near zero throughout.",
            drawn(plots.disagreement, comparison),
        ),
    ]
    tables = [("Strategies", comparison.table)]
    if comparison.owners is not None:
        tables += [
            ("Strategies in the population", comparison.frequencies),
            ("Each subject's best strategy", comparison.subjects[["best", "lead"]]),
        ]
    return replace(
        best,
        alerts=[*alerts, *best.alerts],
        figures=[*figures, *best.figures],
        tables=[*tables, *best.tables],
    )


def fit_at_a_glance(fit: Result) -> Page:
    """For a notebook, so nothing in it runs the model."""
    found = fit.sampling.convergence
    return Page(
        alerts=[
            ("ok" if found.ok else "problem", f"Fit of {len(fit.answered):,} responses. {found}")
        ],
        tables=[("", summary(fit).head(MOST_ROWS))],
    )


def _figures(fit: Result, reference: Any) -> Iterator[Picture]:
    if "prior" in fit.posterior:
        caption = (
            "Where the strip below is pale, the shape comes from the hyperprior, not the data."
        )
        caption += " Thin lines are subjects." * bool(fit.design.factor(SUBJECT))
        yield "The prior", caption, drawn(plots.prior, fit, reference=reference)
    if fit.model.task.has_beliefs and fit.has_stimulus.any():
        title = "Choices" if fit.model.task.choices() else "Bias and variability"
        caption = "Dots are the data. Nine in ten should lie within the model's bands."
        yield title, caption, _curves(fit)
    if curves.has_uneven_precision(fit):
        caption = "Repulsion is the bias that the same encoding would give with a flat prior."
        yield "The two parts of the bias", caption, drawn(plots.attraction, fit)
    if "prior" in fit.posterior:
        yield from _prior_figures(fit, reference)
    if "precision" in fit.posterior:
        caption = "Where it is high, measurements are less noisy."
        yield "Sensory precision", caption, drawn(plots.precision, fit)
    caption = "If the model suits the subject, points scatter evenly about the line."
    yield "Responses against predictions", caption, drawn(plots.responses, fit)
    if fit.is_chance.any() and not fit.is_chance.all():
        yield "Chances against predictions", caption, drawn(plots.responses, fit, chances=True)
    caption = "η is how many SDs of noise a response lies from the model's estimate."
    yield "Outliers", caption, drawn(plots.outliers, fit)


def _curves(fit: Result) -> Figure:
    """With a row for each condition, if the levels of noise leave no colours for them."""
    condition, shown = fit.design.factor(CONDITION), curves.curve_columns(fit, {})
    rows: list[dict[str, Any]] = [{}]
    if condition and condition.column not in shown:
        rows = [{condition.column: level} for level in condition.levels[:MOST_CONDITIONS]]
    kinds = (plots.bias,) if fit.model.task.choices() else (plots.bias, plots.variability)
    figure = Figure((SIZE[0] * (len(kinds) + 1) / 2, SIZE[1] * len(rows)), layout="constrained")
    for at, panels in zip(rows, figure.subplots(len(rows), len(kinds), squeeze=False), strict=True):
        for plot, ax in zip(kinds, panels, strict=True):
            plot(fit, ax=ax, at=at).set_title("".join(map(plain, at.values())), loc="left")
    return figure


def _prior_figures(fit: Result, reference: Any) -> Iterator[Picture]:
    subject = fit.design.factor(SUBJECT)
    for title, effect in (each for each in words.effects(fit) if each[1].density is not None):
        caption = "The prior changes wherever the dotted band leaves out zero."
        yield title, caption, drawn(difference, fit, effect)
    if fit.design.factor(TIME):
        caption = "Bands are for the first time and the last."
        yield "The prior over time", caption, drawn(plots.drift, fit)
    if reference is not None and fit.design.factor(TIME):
        caption = "A falling line is a prior that approaches the reference."
        yield "Distance from the reference", caption, drawn(plots.distance, fit, reference)
    if subject:
        figure, shown = Figure(), subject.levels[:MOST_PANELS]
        plots.subjects(fit, labels=shown, figure=figure)
        caption = f"{len(shown)} of {len(subject.levels)} subjects."
        yield "Subjects", caption + " Grey is the population." * fit.design.has_population, figure


def _tables(fit: Result, reference: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    pooled = fit.design.has_population
    yield "Parameters", summary(fit)
    if "prior" in fit.posterior:
        yield "The prior's shape", shape(fit)
    for _, effect in words.effects(fit):
        yield f"Change, {effect.label}", effect.table
    if reference is not None and "prior" in fit.posterior:
        yield "Distance from the reference", distance(fit, reference)
    if pooled and "prior" in fit.posterior and fit.sampling.convergence.ok:
        yield "Subjects furthest from the population", unusual_subjects(fit).nlargest(5, "distance")
    rows = pd.Index(row_numbers(fit.trials)[fit.answered], name="row")
    scored = outliers(fit).iloc[fit.answered].set_axis(rows)
    scored.insert(0, "response", fit.responses)
    flagged = scored[scored.pop("flagged")]
    title = "Flagged responses" + f": the {MOST_ROWS} most extreme" * (len(flagged) > MOST_ROWS)
    yield title, flagged.loc[flagged["eta"].abs().nlargest(MOST_ROWS).index]
