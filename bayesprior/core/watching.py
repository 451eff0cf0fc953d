"""Telling a person what is going on, if one is there."""

import sys


def is_watched(asked: bool | None) -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules if asked is None else asked


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
