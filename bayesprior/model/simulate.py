"""Making data from a model."""

from collections.abc import Mapping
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
from bayesprior.core.parameters import Unknown
from bayesprior.core.vectorised import TRIALS_AT_ONCE, blocks
from bayesprior.data.trials import matching
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import NUMPY_MODE, Array, Tensor, in_double_precision
from bayesprior.model.asking import in_order, previous_trials, with_example_questions
from bayesprior.model.build import Observations, build
from bayesprior.model.forward import responses_of
from bayesprior.model.given import given_values
from bayesprior.model.latents import PyMCLatents
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.pooling import Pooled
from bayesprior.model.record import history_given, to_simulate
from bayesprior.model.responses import as_written
from bayesprior.model.spec import ModelSpec, counted, terms_of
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
    for name in spec.covariates.columns:
        # A score for each subject or, with only one, a few values that trials take.
        score = rng.permutation(len(design)) % 3 - 1
        score = rng.normal(size=subject[-1] + 1).round(2)[subject] if subjects > 1 else score
        if name in spec.covariates.as_labels:
            place = sorted(spec.covariates.as_labels).index(name)  # so that they are crossed
            score = 1 + ((subject if subjects > 1 else trial) >> place) % 2
        columns.setdefault(name, score)
    design = design[[]] if of_outcomes else design
    added = {name: values for name, values in columns.items() if name and name not in design}
    design = counted(spec, design.assign(**added)[[*reversed(added), *design.columns]])
    return with_example_questions(spec, design)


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
    with pm.Model(coords=design.coords) as model:
        pooled = Pooled.random(unknown, design, PyMCLatents())
    factors = unknown.factors(design)[of_population:]
    mass = pooled.at({each.dim: np.array((each.standard or (0,))[:1]) for each in factors})
    drawn = draw_many(model, [mass], draws)[0].reshape(draws, -1)
    drawn = drawn[:, design.axis.window]
    return drawn / drawn.sum(axis=1, keepdims=True) / design.axis.inside.widths


def draw_many(model: pm.Model, graphs: list[Tensor], draws: int) -> list[Array]:
    """From the hyperprior. Its variables are independent, so each gives all its draws at once."""
    many = {each: change_dist_size(each, draws, expand=True) for each in model.free_RVs}
    with np.errstate(all="ignore"):
        drawn = pm.draw(vectorize_graph(graphs, many), random_seed=0, mode=NUMPY_MODE)
    return [
        np.broadcast_to(each, (draws, *each.shape[each.ndim - graph.ndim :]))
        for each, graph in zip(drawn, graphs, strict=True)
    ]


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
    draws = {str(name): each.expand_dims(["chain", "draw"]) for name, each in truth.items()}
    sources = {name: given_values(slots[name], value, design) for name, value in given.items()}
    parameters = ParameterDraws(draws, {}, given=sources)

    def values(name: str) -> Array:
        return parameters.of_slot(slots[name], design)(np.arange(1))

    if "sensory_sigma" in given:
        _check_resolved(spec, design, values("sensory_sigma"))
    forward = PerTrial(spec, design, trials, parameters, None)
    leaning = [x for t in terms_of(spec) if t.uses_history for x in t.parameters(spec.task, design)]
    leans = any(values(each.name).any() for each in leaning)
    drawn = _draw_in_turn(forward, rng) if leans or spec.questions else _draw(forward, rng)
    drawn = in_order(spec, trials, drawn)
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
    history_after = history_given(spec, axis, trials, previous_trials(spec, trials))
    drawn, before = spec.task.ml_estimate(trials, axis), np.full(len(trials), np.inf)
    while np.abs(drawn - before).max() > 1e-7 * axis.span:
        history, before = history_after(drawn), drawn
        drawn = _draw(replace(forward, history=history), same := deepcopy(rng))
    rng.bit_generator.state = same.bit_generator.state
    return drawn


def _own_stream(seed: Any, number: int) -> np.random.Generator:
    """If a user drew the stimuli from the same seed's plain stream, the noise would follow them."""
    is_number = isinstance(seed, int | np.integer)
    return np.random.default_rng([seed, number] if is_number else seed)


def _check_resolved(spec: ModelSpec, design: Design, sensory_sigma: Array) -> None:
    assert isinstance(spec.task, HiddenTask)
    floor = spec.task.sensory_floor(design.axis)
    if sensory_sigma.min() < floor:
        raise InputError(
            f"This grid resolves a sensory_sigma of {floor:.3g} or more. Give the task a finer "
            f"one, such as grid={4 * design.axis.size}."
        )
