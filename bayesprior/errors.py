"""What the package raises and warns with."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """The trials, the model or a file cannot be used. The message names the cause and a remedy."""


class FitWarning(UserWarning):
    """A fit ran, but its user should know something before relying on it."""


def suggest(name: object, choices: Iterable[object], most: int = 20) -> str:
    """The end of an error message about a wrong name."""
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(name), names, n=1)
    listed = ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
    return (f"Did you mean {close[0]!r}? " if close else "") + f"The choices are {listed}."


def extra(library: str, name: str, job: str) -> Any:
    """Import a library that only one of the package's extras brings."""
    try:
        return import_module(library)
    except ImportError as error:
        raise InputError(
            f'{job} needs {library}. Install this package with its extra "{name}".'
        ) from error
