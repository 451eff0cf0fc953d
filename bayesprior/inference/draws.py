"""From whitened points to named draws."""

from itertools import permutations, product

import numpy as np
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.replace import graph_replace

from bayesprior.core.design import SUBJECT
from bayesprior.core.vectorised import BLOCK_VALUES, blocks, over_draws
from bayesprior.graphs import Array, Tensor
from bayesprior.inference.coordinates.mode import Mode
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.model.build import Built
from bayesprior.model.reported import PADDING, WEIGHTS, Reported

SINGLE_PRECISION_FROM = 20_000_000  # values in one variable


def name_draws(
    built: Built, whitening: Whitening, mode: Mode, points: Array
) -> dict[str, xr.Dataset]:
    """The groups `posterior`, `log_prior`, `standardised`, and any `padding` and `effects`."""
    return as_groups(built, _evaluate(built, whitening, mode, named_graphs(built), points))


def named_graphs(built: Built) -> Reported:
    """All that those groups hold, as graphs of the model's random variables."""
    hyperprior: Reported = {"hyperprior": ((), sum(built.latents.top_level, pt.zeros(())))}
    return built.reported | hyperprior | _top_level(built)


def as_groups(built: Built, drawn: xr.Dataset) -> dict[str, xr.Dataset]:
    posterior, top = drawn[list(built.reported)], list(_top_level(built))
    groups = {"log_prior": drawn[["hyperprior"]]}
    groups["standardised"] = drawn[top].rename({name: name[:-2] for name in top})
    names = list(map(str, posterior.data_vars))
    for group, suffix in (("padding", PADDING), ("effects", WEIGHTS)):
        if apart := [name for name in names if name.endswith(suffix)]:
            groups[group], names = posterior[apart], [x for x in names if x not in apart]
    groups["posterior"] = posterior[names]
    return groups


def _top_level(built: Built) -> Reported:
    """The standard normal variable behind each hyperparameter, and each population's number."""
    numbers = (f"{name}_z" for name, slot in built.scope.slots.items() if not slot.unknown.on_grid)
    names = [*(each.variable.name for each in built.latents.hyperparameters), *numbers]
    dims = built.model.named_vars_to_dims
    return {x: (tuple(dims.get(x, ())), built.model[x]) for x in names if x in built.model}


def subject_draws(
    built: Built, whitening: Whitening, mode: Mode, points: Array, seed: int
) -> dict[str, xr.Dataset]:
    """The groups `subject_terms` and `new_subject`, of a pooled fit."""
    layout, fresh = whitening.layout, points.copy()
    subjects = fresh[..., layout.hyper + layout.population :]
    ratio: Reported = {"log_ratio": ((SUBJECT,), whitening.subject_log_density)}
    terms = _evaluate(built, whitening, mode, ratio, points)
    terms -= _normal_fit(subjects.reshape(*points.shape[:2], layout.subjects, layout.per_subject))
    # A subject's own variables are standard normal, so fresh ones make a new subject.
    first = subjects[..., : layout.per_subject]
    first[:] = np.random.default_rng([seed, 1]).normal(size=first.shape)
    new = _evaluate(
        built, whitening, mode, built.first_subject, fresh, whitening.unwhitened_subjects
    )
    return {"subject_terms": terms, "new_subject": new}


def _evaluate(
    built: Built,
    whitening: Whitening,
    mode: Mode,
    reported: Reported,
    points: Array,
    instead: dict[Tensor, Tensor] | None = None,
) -> xr.Dataset:
    values = whitening.constrained() | (instead or {})
    graphs = graph_replace([graph for _, graph in reported.values()], values, strict=False)
    graphs = whitening.at(whitening.point, mode.curvature, graphs)
    arrays = _in_blocks(whitening, dict(zip(reported, graphs, strict=True)), points)
    return built.labelled(reported, arrays)


def _normal_fit(subjects: Array) -> Array:
    """The log density of each subject's draws under a normal that is fitted to the other half.

    With a subject's likelihood and density under the population, it gives importance weights that
    leave out the subject with their own parameters integrated over.
    """
    log_density, halves = (
        np.zeros(subjects.shape[:3]),
        np.array_split(np.arange(subjects.shape[1]), 2),
    )
    for subject, (half, other) in product(range(subjects.shape[2]), permutations(halves)):
        fitted = subjects[:, other, subject].reshape(-1, subjects.shape[3])
        # Drawn toward the identity, which whitening aims at, by as many draws as dimensions.
        covariance = len(fitted) * np.cov(fitted.T) + subjects.shape[3] * np.eye(subjects.shape[3])
        root = np.linalg.cholesky(covariance / (len(fitted) + subjects.shape[3]))
        z = (subjects[:, half, subject] - fitted.mean(axis=0)) @ np.linalg.inv(root).T
        log_density[:, half, subject] = -(z**2).sum(axis=-1) / 2 - np.log(np.diag(root)).sum()
    return log_density


def _in_blocks(whitening: Whitening, graphs: dict[str, Tensor], points: Array) -> dict[str, Array]:
    function, flat = over_draws([whitening.point], graphs), points.reshape(-1, points.shape[-1])
    first = function(flat[:1])
    arrays: dict[str, Array] = {
        name: np.empty((len(flat), *one.shape[1:]), _precision(len(flat) * one.size))
        for name, one in first.items()
    }
    work = max(
        flat.shape[1] * (1 + whitening.layout.per_subject), *(one.size for one in first.values())
    )
    for block in blocks(len(flat), BLOCK_VALUES // work):
        for name, values in function(flat[block]).items():
            arrays[name][block] = values
    return {name: each.reshape(*points.shape[:2], *each.shape[1:]) for name, each in arrays.items()}


def _precision(values: int) -> type:
    return np.float32 if values >= SINGLE_PRECISION_FROM else np.float64
