"""The true values that a user gives to a simulation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayesprior.core.design import Design, Factor
from bayesprior.core.scope import Slot
from bayesprior.data.trials import spelling
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.model.per_trial import Values
from bayesprior.nuisance.heaping import PREFIX
from bayesprior.nuisance.repeats import REPEAT_RATE
from bayesprior.priors.fixed import as_fixed


def given_values(whole: Slot, value: Any, design: Design) -> Callable[[Slot], Values]:
    """From one value for all, or a dict by the values of a column or by tuples of several.

    Such a dict may be the one entry of another, under its column's name. `whole` covers every
    trial, and the result serves a slot of any of them.
    """
    name, factors = whole.unknown.name, whole.factors
    for factor in whole.factors if isinstance(value, Mapping) and len(value) == 1 else ():
        if isinstance(value.get(factor.column), Mapping):
            value, factors = value[factor.column], (factor,)
            break
    converted = {
        tuple(map(spelling, key if isinstance(key, tuple) else (key,))): (
            as_fixed(each).mass(design.axis) if whole.unknown.on_grid else _checked(name, each)
        )
        for key, each in (value if isinstance(value, Mapping) else {(): value}).items()
    }
    keyed_by = _keyed_by(list(converted), factors, whole)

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


def _keyed_by(keys: list[tuple[str, ...]], factors: tuple[Factor, ...], slot: Slot) -> list[Factor]:
    """The factor for each place in the keys. Those with the same labels come in their own order."""
    chosen, fitting = list[Factor](), set[Factor]()
    for labels in zip(*keys, strict=False):
        own = [f for f in factors if set(_labels(f, slot)) == set(labels)]
        chosen, fitting = chosen + [f for f in own if f not in chosen][:1], fitting | set(own)
    if len(fitting) > len(chosen):
        columns = sorted(each.column for each in fitting)
        raise InputError(
            f"The keys of {slot.unknown.name} could be values of any of {columns}. Say which, as "
            f"in {{{columns[0]!r}: {{...}}}}, or key it by tuples of them all."
        )
    return chosen


def _labels(factor: Factor, slot: Slot) -> list[str]:
    codes = slot.levels[factor.dim].tolist()
    return [spelling(factor.levels[code] if factor.levels else code) for code in codes]


def _checked(name: str, value: Any) -> Array:
    is_chance = name in ("lapse_rate", REPEAT_RATE) or name.startswith(PREFIX)
    low = (
        0
        if is_chance or name.endswith(("sigma", "rate", "power", "cost", "confidence"))
        else -np.inf
    )
    low, high = (-1, 1) if name.endswith(("_pull", "_carry")) else (low, 1 if is_chance else np.inf)
    if not isinstance(value, int | float | np.number) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    return np.array(value, dtype=float)
