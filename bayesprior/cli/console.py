"""How errors, warnings and progress reach a terminal."""

import gc
import io
import json
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Any, cast

import typer

from bayesprior.core.watching import say
from bayesprior.errors import FitWarning, InputError

BAD_INPUT, NOT_CONVERGED = 2, 3
# At Python's own thresholds, searching the libraries' objects takes a sixth of a short run.
RARE_COLLECTIONS = (100_000, 20, 20)


def run(command: Callable[..., Any]) -> None:
    gc.set_threshold(*RARE_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has σ
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("bayesprior")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    warnings.simplefilter("always", FitWarning)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    try:
        sys.exit(command(standalone_mode=False))
    except (InputError, OSError) as error:
        _fail(" ".join([str(error), *getattr(error, "__notes__", [])]))
    except typer.TyperException as error:
        cast("Any", error).show()
        _fail(cast("Any", error).format_message(), is_shown=True)
    except typer.Abort as error:  # which is what Typer makes of any EOFError
        raise error.__cause__ or error from None


def _fail(message: str, is_shown: bool = False) -> None:
    if not is_shown:
        say(f"error: {message}")
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    sys.exit(BAD_INPUT)
