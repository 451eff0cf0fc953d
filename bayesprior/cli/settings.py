"""From command-line text to the settings of a model."""

import tomllib
from collections.abc import Mapping
from typing import Any

from bayesprior.errors import InputError

_ADDED_TO = ("data.keep", "data.drop")  # so that one more filter does not undo the file's
_SHORTHAND = {"observer": "kind", "task": "kind", "noise": "family"}


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is TOML if it can be, and otherwise text."""
    parsed = {}
    for name, text in map(_split, assignments or ()):
        try:
            parsed[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[name] = text
    return parsed


def by_column(assignments: list[str] | None) -> dict[str, list[str]] | None:
    """COLUMN=VALUE pairs, with a list of values for each column."""
    values: dict[str, list[str]] = {}
    for name, text in map(_split, assignments or ()):
        values.setdefault(name, []).append(text)
    return values or None


def parse_covariates(texts: list[str]) -> dict[str, Any]:
    """Formulas, each for the parameter before its ~, or else for the prior and the noises."""
    formulas: dict[str, list[str]] = {}
    for name, _, text in (each.rpartition("~") for each in texts):
        formulas.setdefault(name.strip(), []).append(text.replace(",", " + "))
    joined = {name: " + ".join(each) for name, each in formulas.items()}
    return {"usual": joined.pop("", ""), "formulas": list(joined.items()), "optional": False}


def _split(assignment: str) -> tuple[str, str]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"{assignment!r} should have the form NAME=VALUE.")
    return name.strip(), text


def override(settings: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply changes named by dotted paths, such as noise.bounds. None leaves a setting alone."""
    for path, value in changes.items():
        if value is None:
            continue
        table, (*parents, name) = settings, path.split(".")
        for parent in parents:
            inner = table.get(parent, {})
            table[parent] = (
                inner if isinstance(inner, dict) else {_SHORTHAND.get(parent, "kind"): inner}
            )
            table = table[parent]
        merged = isinstance(value, dict) and path in _ADDED_TO and isinstance(table.get(name), dict)
        table[name] = table[name] | value if merged else value
    return settings


def parse_distribution(text: str) -> Any:
    """A SciPy distribution with its arguments, as in beta:2,5 or norm:0,1."""
    from scipy import stats

    name, _, arguments = text.partition(":")
    family = getattr(stats, name, None)
    try:
        if isinstance(family, stats.rv_continuous | stats.rv_discrete):
            return family(*(float(each) for each in arguments.split(",") if each))
    except (TypeError, ValueError):
        pass
    raise InputError(f"{text!r} is not a SciPy distribution with its arguments, such as beta:2,5.")
