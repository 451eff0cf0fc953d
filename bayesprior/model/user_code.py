"""Saved models that held their user's own code, which no file stores."""

import warnings
from collections.abc import Mapping
from typing import Any

from bayesprior.data.files import PathLike
from bayesprior.errors import FitWarning, InputError, suggest
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import user_code_in, with_user_code


def restore(
    record: dict[str, Any], code: Mapping[str, Any], path: PathLike
) -> dict[str, Any] | None:
    """The settings of a record's model, or None and a warning if some of its code is not given."""
    needed = user_code_in(record)
    for setting in code.keys() - needed.keys():
        remedy = suggest(setting, needed) if needed else "It needs none of your code."
        raise InputError(f"The model in {path} has no {setting!r} of your own. {remedy}")
    if needed.keys() <= code.keys():
        return with_user_code(record, code)
    warnings.warn(_ask_for(record), FitWarning, stacklevel=3)
    return None


def required(spec: ModelSpec | None, record: dict[str, Any]) -> ModelSpec:
    if spec is None:
        raise InputError(_ask_for(record))
    return spec


def _ask_for(record: dict[str, Any]) -> str:
    needed = user_code_in(record)
    names = " and ".join(f"{name} (its {setting})" for setting, name in needed.items())
    arguments = ", ".join(f"{setting}={name}" for setting, name in needed.items())
    return (
        f"This fit's model holds your own code, which no file stores: {names}. The draws are open, "
        f"but anything that runs the model needs bayesprior.load(path, {arguments})."
    )
