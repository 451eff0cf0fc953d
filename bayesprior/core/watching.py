"""Telling a person what is going on, if one is there."""

import logging
import sys


def is_watched(asked: bool | None) -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules if asked is None else asked


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def tell(text: str, is_wanted: bool) -> None:
    """Say it, or else leave it in the log."""
    (say if is_wanted else logging.getLogger("bayesprior").info)(text)
