"""Making data from a model."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph.replace import vectorize_graph

from bayesprior.core.design import Design
from bayesprior.core.history import History, previous_rows
from bayesprior.core.parameters import Unknown
from bayesprior.core.scope import Slot
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data.trials import matching
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import NUMPY_MODE, Array, in_double_precision
from bayesprior.model.build import PADDING, Observations, build
from bayesprior.model.forward import responses_of
from bayesprior.model.latents import PyMCLatents
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.pooling import Pooled
from bayesprior.model.record import to_simulate
from bayesprior.model.responses import as_written
from bayesprior.model.spec import ModelSpec, counted, run_columns, terms_of
from bayesprior.nuisance.heaping import PREFIX
from bayesprior.nuisance.repeats import REPEAT_RATE
from bayesprior.priors.fixed import as_fixed
from bayesprior.tasks.hidden import HiddenTask

SEQUENCE_LENGTH = 15


def example_design(
    spec: ModelSpec,
    trials: int,
    subjects: int,
    seed: int | None,
    stimuli: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Typical stimuli, or the given ones, with every other column that the model names."""
    rng = _own_stream(seed, 1)
    design = spec.task.example_design(trials * subjects, rng) if stimuli is None else stimuli
    subject, trial = np.divmod(np.arange(len(design)), trials)
    of_outcomes = bool(spec.data.outcome) and stimuli is None
    columns: dict[Any, Any] = spec.data.example_columns(len(design), rng)
    columns |= {
        spec.noise.by: np.where(trial // 2 % 2, "high", "low"),
        spec.sequence: subject * trials + trial // (SEQUENCE_LENGTH if of_outcomes else 1) + 1,
        spec.drift: trial + 1,
        spec.condition: np.where(trial % 2, "b", "a"),
        spec.subject or ("subject" if subjects > 1 else None): subject + 1,
    }
    design = design[[]] if of_outcomes else design
    added = {name: values for name, values in columns.items() if name and name not in design}
    return counted(spec, design.assign(**added)[[*reversed(added), *design.columns]])


@in_double_precision
def draw_parameters(spec: ModelSpec, design: Design, trials: pd.DataFrame, seed: Any) -> xr.Dataset:
    """One draw of every parameter from its hyperprior."""
    built = build(spec, design, trials, Observations.of(np.zeros(len(trials))))
    graphs = [graph for _, graph in built.reported.values()]
    values = pm.draw(graphs, random_seed=np.random.default_rng(seed), mode=NUMPY_MODE)
    named = zip(built.reported.items(), values, strict=True)
    drawn = xr.Dataset({name: (dims, value) for (name, (dims, _)), value in named})
    return drawn.assign_coords({dim: list(built.model.coords[dim]) for dim in drawn.dims})


@in_double_precision
def draw_prior(unknown: Unknown, design: Design, of_population: bool, draws: int) -> Array:
    """Densities from the hyperprior, at the first level of each factor: draws × θ."""
    factors = design.varying(unknown.varies_over)
    with pm.Model(coords=design.coords) as model:
        pooled = Pooled(unknown, factors, design, PyMCLatents())
    mass = pooled.at({factor.dim: np.zeros(1, dtype=int) for factor in factors[of_population:]})
    # The variables are independent, so each can give all its draws at once.
    many = {each: change_dist_size(each, draws, expand=True) for each in model.free_RVs}
    drawn = pm.draw(vectorize_graph(mass, many), random_seed=0, mode=NUMPY_MODE)
    drawn = np.broadcast_to(drawn.reshape(-1, design.axis.cells), (draws, design.axis.cells))
    drawn = drawn[:, design.axis.window]
    return drawn / drawn.sum(axis=1, keepdims=True) / design.axis.inside.widths


def with_responses(
    spec: ModelSpec,
    trials: pd.DataFrame,
    given: Mapping[str, Any],
    truth: xr.Dataset | None,
    seed: Any,
) -> pd.DataFrame:
    """Responses under the `given` parameters. The rest come from `truth`, or the hyperprior."""
    trials = spec.select(trials)
    trials = trials.drop(columns=matching(trials, spec.response))
    design, rng = to_simulate(spec, trials, given), _own_stream(seed, 2)
    slots = responses_of(spec, design, trials)[1].slots
    for name in given.keys() - slots.keys():
        raise InputError(f"This model has no parameter {name!r}. {suggest(name, slots)}")
    if truth is None:
        neutral = {name: slot.unknown.neutral for name, slot in slots.items()}
        given = {name: each for name, each in neutral.items() if each is not None} | dict(given)
        missing = slots.keys() - given.keys()
        truth = draw_parameters(spec, design, trials, rng) if missing else xr.Dataset()
    if "sensory_sigma" in given:
        _check_resolved(
            spec, design, _as_arrays(slots["sensory_sigma"], given["sensory_sigma"], design)
        )
    arrays = {str(name): each.to_numpy() for name, each in truth.items()}
    for name, value in given.items():
        arrays |= _as_arrays(slots[name], value, design)
    draws = {name: xr.DataArray(array[None, None]) for name, array in arrays.items()}
    forward = PerTrial(spec, design, trials, ParameterDraws(draws, {}), None)
    leaning = [x for t in terms_of(spec) if t.uses_history for x in t.parameters(spec.task, design)]
    leans = any(arrays[each.name].any() for each in leaning)
    drawn = _draw_in_turn(forward, rng) if leans else _draw(forward, rng)
    return trials.assign(**{spec.response: as_written(spec, drawn, design.axis)})


def _draw(forward: PerTrial, rng: np.random.Generator) -> Array:
    rows = np.arange(len(forward.trials))
    chunks = blocks(len(rows), 20 * TRIALS_AT_ONCE)
    return np.concatenate([forward.draw_responses(rows[chunk], rng)[0] for chunk in chunks])


def _draw_in_turn(forward: PerTrial, rng: np.random.Generator) -> Array:
    """Each response leans on the last, so all are redrawn with the same noise until none moves.

    Every round settles at least one more trial, and the rest close in as the pull to a power.
    """
    spec, trials, axis = forward.spec, forward.trials, forward.design.axis
    stimulus, previous = (
        spec.task.ml_estimate(trials, axis),
        previous_rows(trials, run_columns(spec)),
    )
    drawn, before = stimulus, np.full(len(trials), np.inf)
    while np.abs(drawn - before).max() > 1e-7 * axis.span:
        history, before = History.of(axis, stimulus, drawn, previous), drawn
        drawn = _draw(replace(forward, history=history), same := deepcopy(rng))
    rng.bit_generator.state = same.bit_generator.state
    return drawn


def _own_stream(seed: Any, number: int) -> np.random.Generator:
    """If a user drew the stimuli from the same seed's plain stream, the noise would follow them."""
    is_number = isinstance(seed, int | np.integer)
    return np.random.default_rng([seed, number] if is_number else seed)


def _check_resolved(spec: ModelSpec, design: Design, given: Mapping[str, Array]) -> None:
    assert isinstance(spec.task, HiddenTask)
    floor = spec.task.sensory_floor(design.axis)
    if given["sensory_sigma"].min() < floor:
        raise InputError(
            f"This grid resolves a sensory_sigma of {floor:.3g} or more. Give the task a finer "
            f"one, such as grid={4 * design.axis.size}."
        )


def _as_arrays(slot: Slot, value: Any, design: Design) -> dict[str, Array]:
    name, axis = slot.unknown.name, design.axis
    if not slot.unknown.on_grid:
        values = _over_levels(slot, value, lambda each: _checked(name, each))
        return {name: values}
    density = _over_levels(slot, value, lambda each: as_fixed(each).mass(axis) / axis.widths)
    return {name: density[..., axis.window], name + PADDING: np.delete(density, axis.window, -1)}


def _checked(name: str, value: Any) -> Array:
    is_chance = name in ("lapse_rate", REPEAT_RATE) or name.startswith(PREFIX)
    low = 0 if is_chance or name.endswith(("sigma", "rate", "power")) else -np.inf
    low, high = (-1, 1) if name.endswith(("_pull", "_carry")) else (low, 1 if is_chance else np.inf)
    if not isinstance(value, int | float | np.number) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    return np.array(value, dtype=float)


def _over_levels(slot: Slot, value: Any, convert: Callable[[Any], Array]) -> Array:
    """One value for all, or a mapping keyed by one factor's levels, or by tuples of all of them."""
    shape = tuple(len(factor.levels) for factor in slot.factors)
    if not isinstance(value, Mapping):
        one = convert(value)
        return np.broadcast_to(one, shape + one.shape)
    converted = {key: convert(each) for key, each in value.items()}
    keyed_by = [i for i, factor in enumerate(slot.factors) if set(factor.levels) == set(value)]
    values = []
    for index in np.ndindex(shape):
        levels = tuple(factor.levels[i] for factor, i in zip(slot.factors, index, strict=True))
        key = levels[keyed_by[0]] if keyed_by else levels
        if key not in converted:
            columns = [factor.column for factor in slot.factors]
            raise InputError(
                f"{slot.unknown.name} has no value for {levels}. Give one value, or a dict "
                f"keyed by the levels of one of {columns}, or by tuples of all of them."
            )
        values.append(converted[key])
    return np.reshape(values, shape + values[0].shape)
