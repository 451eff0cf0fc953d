"""The commands. Each imports the heavy libraries only once it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

import bayesprior as bp
from bayesprior.cli.console import NOT_CONVERGED, say
from bayesprior.cli.settings import override, parse_assignments, parse_distribution
from bayesprior.errors import InputError, suggest
from bayesprior.files import check_writable
from bayesprior.model.files import read_settings, ready_made

app = typer.Typer(
    help="Read a subject's prior beliefs from their behaviour.",
    epilog="Example: bayesprior fit coin trials.csv --out results/",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ModelName = Annotated[str, Argument(help="A ready-made model (see 'models') or a TOML file.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that already exists.")]
Seed = Annotated[int | None, Option(min=0, help="Makes the result repeatable.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change any setting of the model: task.k=heads."),
]
Reference = Annotated[
    str | None, Option(help="Compare the prior with a column's values, or with uniform:0.1,0.8.")
]


def _column(role: str) -> Any:
    return Option(metavar="COLUMN", help=role)


@app.command(epilog="Example: bayesprior fit coin trials.csv --bounds 0.1 0.9 --out results/")
def fit(
    model: ModelName,
    trials: Annotated[Path, Argument(help="A table with a row for each trial.")],
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("results"),
    response: Annotated[str | None, _column("What the subject answered.")] = None,
    subject: Annotated[str | None, _column("Who answered. Subjects are partially pooled.")] = None,
    condition: Annotated[str | None, _column("One prior for each of its levels.")] = None,
    drift: Annotated[
        str | None, _column("A trial or block number for the prior to drift over.")
    ] = None,
    prior: Annotated[
        str | None, Option(help="gp, dirichlet, parametric, or fixed: beta:2,2.")
    ] = None,
    loss: Annotated[str | None, Option(help="squared, absolute or zero_one.")] = None,
    noise: Annotated[str | None, Option(help="gaussian, laplace or logistic.")] = None,
    bounds: Annotated[tuple[float, float] | None, Option(help="The response scale's ends.")] = None,
    resolution: Annotated[
        float | None, Option(help="The step that responses are rounded to.")
    ] = None,
    changes: Changes = None,
    reference: Reference = None,
    method: Annotated[str, Option(help="nuts, or laplace for a quick look.")] = "nuts",
    sampler: Annotated[str, Option(help="nutpie or pymc.")] = "nutpie",
    draws: Annotated[int, Option(help="Kept in each of four chains.")] = 1000,
    seed: Seed = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model, and write fit.nc, report.html, prior.csv and trials.csv.

    Exits with 2 for bad input, and with 3 if the files are written but NUTS has not converged.
    """
    files = _outputs(out, ("fit.nc", "report.html", "prior.csv", "trials.csv"), trials, overwrite)
    named = {
        "response": response,
        "subject": subject,
        "condition": condition,
        "drift": drift,
        "observer.prior": parse_distribution(prior) if prior and ":" in prior else prior,
        "observer.loss": loss,
        "noise.family": noise,
        "noise.bounds": bounds,
        "noise.resolution": resolution,
    }
    settings = override(read_settings(model), named | parse_assignments(changes))
    table, chosen = bp.read_trials(trials), bp.Model(**settings)
    target = _reference(reference, table)

    from bayesprior.reporting import tables, words

    result = chosen.fit(table, method=method, sampler=sampler, draws=draws, seed=seed)
    result.save(files["fit.nc"], overwrite)
    tables.write_csv(tables.trials(result), files["trials.csv"], overwrite)
    if "prior" in result.posterior:
        tables.write_csv(tables.priors(result), files["prior.csv"], overwrite)
    else:
        files.pop("prior.csv").unlink(missing_ok=True)  # an earlier fit's would pass for this one's
    bp.report(result, files["report.html"], reference=target, overwrite=overwrite)
    print(*words.findings(result), "", result.check(), sep="\n")
    say(f"Wrote {', '.join(files)} in {out}.")
    if method == "nuts" and not result.check().converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command(epilog="Example: bayesprior compare coin trials.csv --true-prior uniform:0.1,0.8")
def compare(
    model: ModelName,
    trials: Annotated[Path, Argument(help="A table with a row for each trial.")],
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("results"),
    response: Annotated[str | None, _column("What the subject answered.")] = None,
    subject: Annotated[str | None, _column("Who answered. Subjects are partially pooled.")] = None,
    sequence: Annotated[str | None, _column("Trials that share one hidden θ.")] = None,
    bounds: Annotated[tuple[float, float] | None, Option(help="The response scale's ends.")] = None,
    strategy: Annotated[list[str] | None, Option(help="Repeat to choose. By default, all.")] = None,
    true_prior: Annotated[str | None, Option(help="Adds the ideal observer: beta:2,2.")] = None,
    by: Annotated[str | None, Option(help="Leave out each trial, sequence or subject.")] = None,
    changes: Changes = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit rival strategies, and write comparison.csv and comparison.html."""
    files = _outputs(out, ("comparison.csv", "comparison.html"), trials, overwrite)
    named = {"response": response, "subject": subject, "sequence": sequence, "noise.bounds": bounds}
    chosen = bp.Model(**override(read_settings(model), named | parse_assignments(changes)))
    ideal, unit = true_prior and parse_distribution(true_prior), cast("Any", by)
    result = chosen.compare(bp.read_trials(trials), strategy, true_prior=ideal, by=unit, seed=seed)

    from bayesprior.reporting.tables import write_csv

    write_csv(result.table.reset_index(names="strategy"), files["comparison.csv"], overwrite)
    bp.report(result, files["comparison.html"], overwrite=overwrite)
    print(result)
    say(f"Wrote {', '.join(files)} in {out}.")


@app.command(
    epilog="Example: bayesprior simulate coin --prior beta:2,5 --sigma 0.02 --out trials.csv"
)
def simulate(
    model: ModelName,
    design: Annotated[
        Path | None, Argument(help="A table of stimuli. By default, typical ones.")
    ] = None,
    out: Annotated[Path, Option(help="The CSV file to write.")] = Path("trials.csv"),
    trials: Annotated[
        int, Option(min=1, max=100_000, help="For each subject, with no design.")
    ] = 150,
    subjects: Annotated[int, Option(min=1, max=10_000, help="How many, with no design.")] = 1,
    prior: Annotated[
        str | None, Option(help="The true prior: beta:2,5. By default, a random one.")
    ] = None,
    sigma: Annotated[float | None, Option(help="The SD of the response noise.")] = None,
    true: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Any other true value: lapse_rate=0.02."),
    ] = None,
    changes: Changes = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
) -> None:
    """Write simulated trials."""
    check_writable(out, overwrite)
    settings = read_settings(model)
    if subjects > 1:
        settings.setdefault("subject", "subject")
    chosen = bp.Model(**override(settings, parse_assignments(changes)))
    stimuli = bp.read_trials(design) if design else chosen.example_design(trials, subjects, seed)
    truth = override(
        parse_assignments(true), {"sigma": sigma, "prior": prior and parse_distribution(prior)}
    )

    from bayesprior.reporting.tables import write_csv

    write_csv(chosen.simulate(stimuli, seed=seed, **truth), out, overwrite)
    say(f"Wrote {len(stimuli):,} trials to {out}.")


@app.command(epilog="Example: bayesprior report results/fit.nc --out again.html")
def report(
    fit: Annotated[Path, Argument(help="A saved fit.")],
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    reference: Reference = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the report of a saved fit."""
    check_writable(out, overwrite)
    if out.exists() and fit.exists() and out.samefile(fit):
        raise InputError(f"{out} would replace the fit itself. Choose another --out.")
    result = bp.load(fit)
    bp.report(result, out, reference=_reference(reference, result.trials), overwrite=overwrite)
    say(f"Wrote {out}.")


@app.command(epilog="Example: bayesprior models coin > my_study.toml")
def models(name: Annotated[str | None, Argument(help="Print this one, to copy.")] = None) -> None:
    """List the ready-made models."""
    texts = {each: path.read_text(encoding="utf-8") for each, path in ready_made().items()}
    if name is None:
        print(
            *(f"{each:<12}{text.splitlines()[0].lstrip('# ')}" for each, text in texts.items()),
            sep="\n",
        )
    elif name in texts:
        print(texts[name], end="")
    else:
        raise InputError(f"There is no ready-made model {name!r}. {suggest(name, texts)}")


def _outputs(out: Path, names: tuple[str, ...], trials: Path, overwrite: bool) -> dict[str, Path]:
    """Checked now, so that no fit is lost for want of a place to write it."""
    for path in (out / name for name in names):
        if path.exists() and trials.exists() and path.samefile(trials):
            raise InputError(f"{path} would replace the trials themselves. Choose another --out.")
        check_writable(path, overwrite)
    return {name: out / name for name in names}


def _reference(text: str | None, trials: Any) -> Any:
    """Checked now, so that a slip is not found only after the fit."""
    from bayesprior.trials import as_trials, numbers

    if text is None or ":" in text:
        return text and parse_distribution(text)
    numbers(as_trials(trials), text, missing_ok=True)
    return text
