"""The commands that need no responses."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bayesprior as bp
from bayesprior.cli.options import (
    AsJson,
    Folder,
    ModelOptions,
    Overwrite,
    Seed,
    Sigma,
    Truths,
    WorkOptions,
)
from bayesprior.cli.outputs import Outputs, print_json
from bayesprior.cli.settings import override, parse_assignments, parse_distribution
from bayesprior.errors import InputError, suggest
from bayesprior.model.files import ready_made


def simulate(
    model: ModelOptions,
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
    sigma: Sigma = None,
    true: Truths = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write simulated trials."""
    files = Outputs(out.parent, [out.name], [*filter(None, [design]), *model.files], overwrite)
    chosen = model.chosen(None, subject="subject" if subjects > 1 else None)
    stimuli = bp.read_trials(design) if design else chosen.example_design(trials, subjects, seed)
    truth = override(
        parse_assignments(true), {"sigma": sigma, "prior": prior and parse_distribution(prior)}
    )

    from bayesprior.reporting.tables import write_csv

    table = chosen.simulate(stimuli, seed=seed, **truth)
    write_csv(table, out, overwrite)
    files.finish(None, {"trials": len(table)}, as_json)


def recover(
    model: ModelOptions,
    work: WorkOptions,
    out: Folder = Path("results"),
    design: Annotated[
        list[Path] | None, Option(help="One subject's stimuli. Repeat to compare.")
    ] = None,
    prior: Annotated[
        list[str] | None, Option(help="A true prior: beta:2,5. By default, random ones.")
    ] = None,
    trials: Annotated[
        list[int] | None, Option(help="For each subject. By default 50, 150 and 500.")
    ] = None,
    subjects: Annotated[list[int] | None, Option(help="By default, 1.")] = None,
    runs: Annotated[int, Option(help="Simulated experiments of each kind.")] = 10,
    rival: Annotated[list[str] | None, Option(help="A strategy to tell the model from.")] = None,
    sigma: Sigma = None,
    true: Truths = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Simulate and refit, to plan an experiment. Writes recovery.html and recovery.csv.

    --design, --prior, --trials, --subjects and --rival may be repeated. Run an interrupted command
    again, and it resumes.
    """
    files = Outputs(
        out, ("recovery.html", "recovery.csv"), [*(design or []), *model.files], overwrite
    )
    result = bp.recover(
        model.chosen(),
        {text: parse_distribution(text) for text in prior} if prior else None,
        trials or (50, 150, 500),
        subjects or 1,
        {str(path): bp.read_trials(path) for path in design} if design else None,
        runs=runs,
        rivals=rival or (),
        executor=work.executor(),
        seed=seed or 0,
        **override(parse_assignments(true), {"sigma": sigma}),
    )

    from bayesprior.reporting.tables import write_csv

    with files.staged() as folder:
        write_csv(result.table.reset_index(), folder / "recovery.csv", False)
        bp.report(result, folder / "recovery.html")
    files.finish(
        result, {"table": result.table, "failures": list(result.failures.values())}, as_json
    )


def models(
    name: Annotated[str | None, Argument(help="Print this one, to copy.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the ready-made models."""
    texts = {each: path.read_text(encoding="utf-8") for each, path in ready_made().items()}
    if name is not None and name not in texts:
        raise InputError(f"There is no ready-made model {name!r}. {suggest(name, texts)}")
    titles = {each: text.splitlines()[0].lstrip("# ") for each, text in texts.items()}
    if as_json:
        print_json({name: texts[name]} if name else titles)
    elif name:
        print(texts[name], end="")
    else:
        print(*(f"{each:<12}{title}" for each, title in titles.items()), sep="\n")
