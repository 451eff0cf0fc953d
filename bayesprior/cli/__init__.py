"""The command line: a thin layer over the Python calls."""

from collections.abc import Callable
from typing import Annotated

import typer

import bayesprior as bp
from bayesprior.cli import fitting, planning
from bayesprior.cli.console import run
from bayesprior.cli.options import with_groups

_EXAMPLES: dict[Callable[..., None], str] = {
    fitting.fit: "coin data/ --subject file --keep event=trial --rescale 0 100 --out results/",
    fitting.compare: "coin trials.csv --true-prior uniform:0.1,0.8",
    fitting.convex: "coin trials.csv --program max_slack",
    fitting.report: "results/fit.nc --out again.html",
    planning.simulate: "coin --prior beta:2,5 --sigma 0.02 --out trials.csv",
    planning.recover: "coin --prior beta:2,5 --sigma 0.03 --trials 50 --trials 200",
    planning.models: "coin > my_study.toml",
}

app = typer.Typer(
    help="Read a subject's prior beliefs from their behaviour.",
    epilog="Example: bayesprior fit coin trials.csv --out results/",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command, _example in _EXAMPLES.items():
    app.command(epilog=f"\b\nExample: bayesprior {_command.__name__} {_example}")(
        with_groups(_command)
    )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bayesprior {bp.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    run(app)
