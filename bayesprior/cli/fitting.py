"""The commands that read trials. Each imports the heavy libraries only once it runs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

import bayesprior as bp
from bayesprior.cli.console import NOT_CONVERGED
from bayesprior.cli.options import (
    AsJson,
    DataOptions,
    Folder,
    Overwrite,
    Reference,
    Seed,
    Tables,
    WorkOptions,
)
from bayesprior.cli.outputs import Outputs
from bayesprior.cli.settings import parse_distribution

_RESULTS = Path("results")
_PRIOR_FILES = ("prior.csv", "prior.pdf")


class Program(StrEnum):
    least_squares = "least_squares"
    feasible = "feasible"
    max_slack = "max_slack"
    soft = "soft"
    decode = "decode"


def fit(
    model: DataOptions,
    trials: Tables,
    out: Folder = _RESULTS,
    prior: Annotated[
        str | None, Option(help="gp, dirichlet, parametric, or fixed: beta:2,2.")
    ] = None,
    reference: Reference = None,
    method: Annotated[str, Option(help="nuts, or laplace for a quick look.")] = "nuts",
    sampler: Annotated[str, Option(help="nutpie or pymc.")] = "nutpie",
    draws: Annotated[int, Option(help="Kept in each of four chains.")] = 1000,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model. Writes report.html, fit.nc, prior.pdf, prior.csv and trials.csv.

    Exits with 2 for bad input, and with 3 if the files are written but NUTS has not converged.
    """
    files = Outputs(out, ("report.html", "fit.nc", *_PRIOR_FILES, "trials.csv"), trials, overwrite)
    chosen, table = model.chosen(prior), bp.read_trials(trials)
    target = _reference(reference, chosen.select(table))

    from bayesprior.reporting import tables, words

    result = chosen.fit(table, method=method, sampler=sampler, draws=draws, seed=seed)
    result.save(*files["fit.nc"])
    tables.write_csv(tables.trials(result), *files["trials.csv"])
    _write_prior(
        result, tables.priors(result) if "prior" in result.posterior else None, target, files
    )
    bp.report(result, files["report.html"][0], reference=target, overwrite=overwrite)
    findings, check = list(words.findings(result)), result.check()
    figures = {
        "ok": check.ok,
        **vars(check),
        "findings": findings,
        "seed": result.sampling.options.seed,
    }
    figures |= {"summary": result.summary()} if as_json else {}
    files.finish("\n".join([*findings, words.INTERVALS, "", str(check)]), figures, as_json)
    if method == "nuts" and not check.converged:
        raise typer.Exit(NOT_CONVERGED)


def compare(
    model: DataOptions,
    trials: Tables,
    work: WorkOptions,
    out: Folder = _RESULTS,
    strategy: Annotated[list[str] | None, Option(help="Repeat to choose. By default, all.")] = None,
    true_prior: Annotated[str | None, Option(help="Adds the ideal observer: beta:2,2.")] = None,
    by: Annotated[str | None, Option(help="Leave out each trial, sequence or subject.")] = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fit rival strategies. Writes comparison.html and comparison.csv."""
    files = Outputs(out, ("comparison.html", "comparison.csv"), trials, overwrite)
    ideal, unit = true_prior and parse_distribution(true_prior), cast("Any", by)
    result = model.chosen().compare(
        bp.read_trials(trials),
        strategy,
        true_prior=ideal,
        by=unit,
        executor=work.executor(),
        seed=seed,
    )

    from bayesprior.reporting.tables import write_csv

    write_csv(result.table.reset_index(names="strategy"), *files["comparison.csv"])
    bp.report(result, files["comparison.html"][0], overwrite=overwrite)
    names = ("verdict", "best", "tied", "table", "failures")
    files.finish(result, {name: getattr(result, name) for name in names}, as_json)


def convex(
    model: DataOptions,
    trials: Tables,
    out: Folder = _RESULTS,
    program: Annotated[
        Program | None, Option(help="By default least_squares; for spikes, decode.")
    ] = None,
    smoothness: Annotated[float | None, Option(help="By default, the data choose it.")] = None,
    literal: Annotated[bool, Option("--literal", help="As the paper prints it.")] = False,
    error_bars: Annotated[str | None, Option(help="importance or laplace.")] = None,
    reference: Annotated[str | None, Option(help="Draw a distribution too: beta:2,5.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run one of the paper's convex programs. Writes estimate.html, estimate.nc and more."""
    names = ("estimate.html", "estimate.nc", *_PRIOR_FILES, "trials.csv")
    files, chosen = Outputs(out, names, trials, overwrite), model.chosen()
    target = reference and parse_distribution(reference)

    from bayesprior.convex.by_name import solve
    from bayesprior.reporting import tables

    settings = {"smoothness": smoothness, "literal": literal or None}
    given = {name: value for name, value in settings.items() if value is not None}
    result = solve(program and program.value, chosen, bp.read_trials(trials), **given)
    result = bp.convex.error_bars(result, cast("Any", error_bars)) if error_bars else result
    result.save(*files["estimate.nc"])
    tables.write_csv(tables.scored_trials(result), *files["trials.csv"])
    _write_prior(result, tables.estimate(result), target, files)
    bp.report(result, files["estimate.html"][0], reference=target, overwrite=overwrite)
    found = ("program", "verdict", "optimal", "slack", "sigma", "smoothness")
    files.finish(result, {name: getattr(result, name) for name in found}, as_json)


def report(
    saved: Annotated[Path, Argument(help="A saved fit or estimate.")],
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    reference: Reference = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the report of a saved fit."""
    files, result = Outputs(out.parent, [out.name], [saved], overwrite), bp.load(saved)
    bp.report(result, out, reference=_reference(reference, result.trials), overwrite=overwrite)
    files.finish(None, {}, as_json)


def _write_prior(result: Any, table: Any, reference: Any, files: Outputs) -> None:
    from bayesprior.reporting import page, tables

    if table is None:
        files.without(*_PRIOR_FILES)
        return
    tables.write_csv(table, *files["prior.csv"])
    page.write_pdf(page.drawn(bp.plots.prior, result, reference=reference), *files["prior.pdf"])


def _reference(text: str | None, trials: Any) -> Any:
    """Checked now, so that a slip is not found only after the fit."""
    from bayesprior.trials import numbers

    if text is None or ":" in text:
        return text and parse_distribution(text)
    numbers(trials, text, missing_ok=True)
    return text
