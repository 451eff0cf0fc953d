"""The true values that a user gives to a simulation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayesprior.core.design import Design, Factor
from bayesprior.core.scope import Slot
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.model.per_trial import Values
from bayesprior.nuisance.heaping import PREFIX
from bayesprior.nuisance.repeats import REPEAT_RATE
from bayesprior.priors.fixed import as_fixed


def given_values(whole: Slot, value: Any, design: Design) -> Callable[[Slot], Values]:
    """From one value for all, or a dict by the values of a column or by tuples of several.

    `whole` covers every trial, and the result serves a slot of any of them.
    """
    name, by_key = whole.unknown.name, value if isinstance(value, Mapping) else {(): value}
    converted = {
        key if isinstance(key, tuple) else (key,): (
            as_fixed(each).mass(design.axis) if whole.unknown.on_grid else _checked(name, each)
        )
        for key, each in by_key.items()
    }
    keyed_by: list[Factor] = []
    for labels in zip(*converted, strict=False):
        fitting = (f for f in whole.factors if set(f.levels or _labels(f, whole)) == set(labels))
        keyed_by += [factor for factor in fitting if factor not in keyed_by][:1]

    def of_slot(slot: Slot) -> Values:
        keys = list(zip(*(_labels(factor, slot) for factor in keyed_by), strict=True))
        keys = keys or [()] * (slot.index.max() + 1)
        for key in (each for each in keys if each not in converted):
            raise InputError(
                f"{name} has no value for {key or 'some trials'}. Give one value, or a dict keyed "
                f"by all the values of one of {[factor.column for factor in slot.factors]}, or by "
                "tuples of several."
            )
        values = np.array([converted[key] for key in keys])
        return lambda draws: values[None] if slot.factors else values

    return of_slot


def _labels(factor: Factor, slot: Slot) -> list[Any]:
    codes = slot.levels[factor.dim].tolist()
    return [factor.levels[code] for code in codes] if factor.levels else codes


def _checked(name: str, value: Any) -> Array:
    is_chance = name in ("lapse_rate", REPEAT_RATE) or name.startswith(PREFIX)
    low = 0 if is_chance or name.endswith(("sigma", "rate", "power")) else -np.inf
    low, high = (-1, 1) if name.endswith(("_pull", "_carry")) else (low, 1 if is_chance else np.inf)
    if not isinstance(value, int | float | np.number) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    return np.array(value, dtype=float)
