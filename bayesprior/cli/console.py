"""How errors, warnings and progress reach a terminal."""

import gc
import io
import json
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Any

from bayesprior.errors import FitWarning, InputError

BAD_INPUT, NOT_CONVERGED = 2, 3
# At Python's own thresholds, searching the libraries' objects takes a sixth of a short run.
RARE_COLLECTIONS = (100_000, 20, 20)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(command: Callable[[], Any]) -> None:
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
        command()
    except (InputError, OSError) as error:
        say(f"error: {error}")
        if "--json" in sys.argv:
            print(json.dumps({"error": str(error)}))
        sys.exit(BAD_INPUT)
