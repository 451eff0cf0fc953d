"""The commands that read trials. Each imports the heavy libraries only once it runs."""

import tempfile
from contextlib import suppress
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
    SamplerOptions,
    Seed,
    Sheet,
    Tables,
    WorkOptions,
)
from bayesprior.cli.outputs import Outputs
from bayesprior.cli.settings import parse_distribution
from bayesprior.core.watching import say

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
    sampling: SamplerOptions,
    out: Folder = _RESULTS,
    sheet: Sheet = None,
    prior: Annotated[
        str | None, Option(help="gp, dirichlet, parametric, or fixed: beta:2,2.")
    ] = None,
    reference: Reference = None,
    method: Annotated[str, Option(help="nuts, or laplace for a quick look.")] = "nuts",
    sampler: Annotated[str, Option(help="nutpie or pymc.")] = "nutpie",
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model. Writes report.html, fit.nc, prior.pdf, prior.csv and trials.csv.

    Exits with 2 for bad input, and with 3 if the files are written but the fit has not converged.
    """
    names = ("report.html", "fit.nc", *_PRIOR_FILES, "trials.csv")
    chosen, files = model.chosen(prior), Outputs(out, names, [*trials, *model.files], overwrite)
    table = bp.read_trials(trials, sheet)
    target = reference and _checked(_reference(reference), chosen, table)

    from bayesprior.reporting import tables, words

    unchecked: dict[str, Any] = {"method": method, "sampler": sampler, **sampling.given()}
    result = chosen.fit(table, seed=seed, progress=True, **unchecked)
    is_saved = False
    try:
        with files.staged() as folder:
            result.save(folder / "fit.nc")
            is_saved = True
            tables.write_csv(tables.trials(result), folder / "trials.csv", False)
            if "prior" in result.posterior:
                _write_prior(result, tables.priors(result), target, folder)
            bp.report(result, folder / "report.html", reference=target)
    finally:
        if not is_saved:
            _rescue(result)
    findings, check = list(words.findings(result)), result.check()
    figures = {
        "ok": check.ok,
        **vars(check),
        "findings": findings,
        "seed": result.sampling.options.seed,
    }
    figures |= {"summary": result.summary(subjects=True)} if as_json else {}
    files.finish("\n".join([*findings, words.INTERVALS, "", str(check)]), figures, as_json)
    if not check.converged:
        raise typer.Exit(NOT_CONVERGED)


def compare(
    model: DataOptions,
    trials: Tables,
    work: WorkOptions,
    sampling: SamplerOptions,
    out: Folder = _RESULTS,
    sheet: Sheet = None,
    strategy: Annotated[list[str] | None, Option(help="Repeat to choose. By default, all.")] = None,
    true_prior: Annotated[str | None, Option(help="Adds the ideal observer: beta:2,2.")] = None,
    by: Annotated[str | None, Option(help="Leave out each trial, sequence or subject.")] = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fit rival strategies. Writes comparison.html and comparison.csv.

    Exits with 3 if the files are written, but a fit has failed or has not converged.
    """
    files = Outputs(out, ("comparison.html", "comparison.csv"), [*trials, *model.files], overwrite)
    result = model.chosen().compare(
        bp.read_trials(trials, sheet),
        strategy,
        true_prior=true_prior and parse_distribution(true_prior),
        by=cast("Any", by),
        executor=work.executor(),
        seed=seed,
        **sampling.given(),
    )

    from bayesprior.reporting.tables import write_csv

    with files.staged() as folder:
        write_csv(result.table.reset_index(names="strategy"), folder / "comparison.csv", False)
        bp.report(result, folder / "comparison.html")
    names = ("verdict", "best", "tied", "table", "failures")
    files.finish(result, {name: getattr(result, name) for name in names}, as_json)
    if result.failures or not result.table["converged"].all():
        raise typer.Exit(NOT_CONVERGED)


def convex(
    model: DataOptions,
    trials: Tables,
    out: Folder = _RESULTS,
    sheet: Sheet = None,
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
    files, chosen = Outputs(out, names, [*trials, *model.files], overwrite), model.chosen()
    table = bp.read_trials(trials, sheet)
    target = reference and _checked(parse_distribution(reference), chosen, table)

    from bayesprior.convex.by_name import solve
    from bayesprior.reporting import tables

    settings = {"smoothness": smoothness, "literal": literal or None}
    given = {name: value for name, value in settings.items() if value is not None}
    result = solve(program and program.value, chosen, table, **given)
    result = bp.convex.error_bars(result, cast("Any", error_bars)) if error_bars else result
    with files.staged() as folder:
        result.save(folder / "estimate.nc")
        tables.write_csv(tables.scored_trials(result), folder / "trials.csv", False)
        if (found_prior := tables.estimate(result)) is not None:
            _write_prior(result, found_prior, target, folder)
        bp.report(result, folder / "estimate.html", reference=target)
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
    bp.report(result, out, reference=_reference(reference), overwrite=overwrite)
    files.finish(None, {}, as_json)


def _write_prior(result: Any, table: Any, reference: Any, folder: Path) -> None:
    from bayesprior.reporting import page, tables

    tables.write_csv(table, folder / "prior.csv", False)
    figure = page.drawn(bp.plots.prior, result, reference=reference)
    page.write_pdf(figure, folder / "prior.pdf", False)


def _rescue(result: "bp.Fit") -> None:
    """The results' own disk has refused the fit, but another may not."""
    with suppress(OSError):
        path = Path(tempfile.mkdtemp(prefix="bayesprior-")) / "fit.nc"
        result.save(path)
        say(f"The fit could not be written with the results, and is in {path}.")


def _reference(text: str | None) -> Any:
    """A distribution, or else the name of a column."""
    return parse_distribution(text) if text and ":" in text else text


def _checked(reference: Any, model: "bp.Model", trials: Any) -> Any:
    """Now, so that a slip is not found only after the fit."""
    from bayesprior.analysis.distances import reference_mass
    from bayesprior.model.designing import design_of

    trials = model.select(trials)
    reference_mass(design_of(model, trials), trials, reference)
    return reference
