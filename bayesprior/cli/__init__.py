"""The command line: a thin layer over the Python calls."""

from bayesprior.cli.commands import app
from bayesprior.cli.console import run


def main() -> None:
    run(app)
