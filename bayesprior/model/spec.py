"""The description of a model: the one value behind a TOML file, the printout and a saved fit."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import field
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from bayesprior import trials as table
from bayesprior.design import CONDITION, SUBJECT, TIME, Design, Factor, Pooling
from bayesprior.errors import InputError
from bayesprior.graphs import Array, in_double_precision
from bayesprior.grid import Axis
from bayesprior.history import RUNNING_SHARE, History, previous_rows
from bayesprior.model.pooling import describe_pooling
from bayesprior.noise import Noise
from bayesprior.noise.answering import Answering
from bayesprior.noise.responses import Responses
from bayesprior.nuisance import EvidenceWeight, FrequentLapses, Term, choosing
from bayesprior.observers import Bayesian, Observer
from bayesprior.parts import Parsed, part
from bayesprior.scope import Scope
from bayesprior.selection import Selection
from bayesprior.tasks import Binomial, Task

# Names that a user's column cannot lend to a dimension, as ArviZ or a result already uses them.
_TAKEN = {SUBJECT, CONDITION, TIME, "chain", "draw", "sample", "trial", "theta", "response"}
_TAKEN |= {"mean", "sd", "lower", "upper", "quantile", "ess_bulk", "r_hat"}
_TAKEN |= {"prior", "amplitude", "lengthscale", "exponent", "precision", "sensory_sigma"}
_TAKEN |= {"sigma", "lapse_rate", "bias", "gain", "anchor", "pull", "slope", "intercept"}
_TAKEN |= {"trend_scale", "distortion", "likelihood_power", "noise_growth"}
_TAKEN |= {"response_pull", "stimulus_pull", "error_carry", "repeat_rate"}
_USUAL: Any = None  # stands for the task's usual noise
LEAST_CELLS = 8


@part
class ModelSpec:
    task: Annotated[Task, Parsed()]
    observer: Annotated[Observer, Parsed()] = Bayesian()
    noise: Annotated[Noise, Parsed()] = _USUAL
    response: str = "response"
    subject: str | None = None
    condition: str | None = None
    sequence: str | None = None
    drift: str | None = None
    pooling: Pooling = "partial"
    data: Annotated[Selection, Parsed()] = field(default_factory=Selection)
    nuisance: Annotated[choosing.Setting, PlainValidator(choosing.parse)] = "auto"

    def __post_init__(self) -> None:
        if self.noise is _USUAL:
            object.__setattr__(self, "noise", Noise.parse(self.task.usual_noise))
        roles = [name for name in (self.response, self.subject, self.condition, self.drift) if name]
        pair = self.task.noise_columns()
        if len(pair) == 2 and set(pair) & set(roles):
            raise InputError(f"The columns in noise_by, {pair}, cannot have another role too.")
        if reason := self.observer.unsuited(self.task):
            raise InputError(
                f"The observer {type(self.observer).__name__} has no meaning for the task "
                f"{type(self.task).__name__}: {reason}."
            )
        self.noise.check_suits(self.task)
        self.terms()
        if self.data.outcome and not (
            isinstance(self.task, Binomial) and isinstance(self.task.n, str)
        ):
            raise InputError("Outcomes are counted for a Binomial task whose n is a column's name.")
        if self.data.rescale and self.task.choices():
            raise InputError("A choice cannot be rescaled. Give the task its categories.")
        if len(set(roles)) < len(roles):
            raise InputError(
                f"response, subject, condition and drift must be different columns, not {roles}."
            )

    @property
    def runs(self) -> tuple[str, ...]:
        """The columns within whose values one trial follows another."""
        return tuple(name for name in (self.subject, self.sequence) if name)

    def terms(self, less: Collection[str] = ()) -> tuple[Term, ...]:
        """The nuisance terms. Unless they were asked for by name, none is of a kind in `less`."""
        less = {*less, *self.observer.stands_for}
        if self.subject and self.pooling == "partial":
            # A lower weight shrinks the differences between people's priors too, so it would be
            # found in a group of true Bayesians.
            less.add(EvidenceWeight.kind)
        return choosing.chosen(self.nuisance, self.task, self.noise, less)

    def in_words(self, used: Sequence[Term] | None = None) -> dict[str, str]:
        """`used` are the nuisance terms to which a fit's trials gave a meaning."""
        terms = self.terms() if used is None else used
        lines = {
            "Data": self.data.describe(),
            "Task": self.task.describe(),
            "Observer": self.observer.describe() if self.task.has_beliefs else self._encoded(),
            "Response": f"column {self.response!r}",
            "Noise": self.noise.describe(self.task, FrequentLapses() not in terms),
            "Nuisance": "; ".join(each.describe() for each in terms) or "none",
            "Pooling": describe_pooling(self.subject, self.condition, self.drift, self.pooling),
            "Sequence": self.sequence and f"trials share one θ within {self.sequence!r}",
        }
        return {name: f"{text}." for name, text in lines.items() if text}

    def __str__(self) -> str:
        return "\n".join(
            textwrap.fill(text, 100, initial_indent=f"{name:<10}", subsequent_indent=" " * 10)
            for name, text in self.in_words().items()
        )

    def select(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The rows that the model uses, with any counts that it derives. `fit` does this itself."""
        roles = filter(None, [*self.runs, self.condition, self.drift, self.noise.by])
        read = [*roles, *self.task.columns()]
        return self.counted(self.data.rows(table.as_trials(trials), self.response, self.runs, read))

    def counted(self, trials: pd.DataFrame) -> pd.DataFrame:
        if not (self.data.outcome and isinstance(self.task, Binomial)):
            return trials
        return self.data.counted(trials, self.runs, str(self.task.n), self.task.k)

    def rescaled(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The table with its responses in θ's units."""
        if not self.data.rescale:
            return trials
        values = self.data.rescaled(table.numbers(trials, self.response, missing_ok=True))
        return trials.assign(**{table.matching(trials, self.response)[0]: values.round(12)})

    def as_written(self, responses: Array, axis: Axis) -> Array:
        """The inverse of `read_responses`."""
        written = self.noise.scale(self.task, axis).as_written(responses)
        return self.data.rescaled(written, back=True).round(10) if self.data.rescale else written

    def design(self, trials: pd.DataFrame) -> Design:
        """Check the stimuli and labels, and fix the grid and the factors. Reads no response."""
        axis, factors = self.task.axis(trials), self._factors(trials)
        if axis.size < LEAST_CELLS:
            raise InputError(f"A fit needs a grid of {LEAST_CELLS} or more cells, not {axis.size}.")
        if self.sequence:
            table.labels(trials, self.sequence)
        codes = {f.dim: f.codes(trials) for f in factors if f.dim in (SUBJECT, CONDITION)}
        crossed = (
            len(codes) == 2 and pd.DataFrame(codes).drop_duplicates()[SUBJECT].duplicated().any()
        )
        previous = previous_rows(trials, self.runs)
        continuing = self.task.continues(trials, previous).sum()
        accumulates = continuing > RUNNING_SHARE * (previous >= 0).sum()
        design = Design(axis, tuple(factors), self.pooling, bool(crossed), bool(accumulates))
        design.check_size()
        return design

    def read_responses(self, trials: pd.DataFrame, design: Design) -> Array:
        response = self.noise.scale(self.task, design.axis).read(
            self.rescaled(trials), self.response
        )
        if np.isnan(response).all():
            raise InputError(
                f"Column {self.response!r} is empty, so there are no responses to fit."
            )
        return response

    def answering(
        self, design: Design, trials: pd.DataFrame, rows: Array, history: History | None
    ) -> tuple[Answering, Scope]:
        """The graph from the parameters, which the scope holds, through every nuisance term."""
        terms = [(each, each.parameters(self.task, design)) for each in self.terms()]
        on_offer: Any = {each.name: each for _, parameters in terms for each in parameters}
        scope = Scope(design, trials, rows, self.runs, history, on_offer)
        estimates = self.observer.estimates(self.task, scope)
        answering = self.noise.answering(estimates, self.task, design.axis)
        for term, parameters in (each for each in terms if each[0].stage):
            slots = [scope.nuisance(each.name) for each in parameters]
            if all(slots):
                values = [slot.column() for slot in slots if slot]
                answering = term.apply(answering, values, scope)
        return answering, scope

    @in_double_precision
    def forward(
        self,
        design: Design,
        trials: pd.DataFrame,
        rows: Array | None = None,
        history: History | None = None,
    ) -> tuple[Responses, Scope]:
        """The same, on to the responses in `rows`. With no history, no trial leans on another."""
        rows = covered = np.arange(len(trials)) if rows is None else rows
        if history and design.accumulates:  # where an error lingers from the row before
            covered = np.r_[rows, np.setdiff1d(history.previous[rows], np.r_[rows, -1])]
        answering, scope = self.answering(design, trials, covered, history)
        like = np.full(len(trials), -1)
        like[covered] = np.arange(len(covered))
        return answering.responses(scope, rows, like), scope

    def _encoded(self) -> str:
        assert isinstance(self.observer, Bayesian)
        return f"none. The encoded prior is {self.observer.prior.describe()}"

    def _factors(self, trials: pd.DataFrame) -> list[Factor]:
        factors = []
        if self.subject:
            factors.append(Factor.of_labels(SUBJECT, trials, self.subject))
        if self.pooling == "complete":
            factors.clear()
        if self.condition:
            factors.append(Factor.of_labels(CONDITION, trials, self.condition))
        if self.drift:
            factors.append(Factor.of_time(self.drift, trials))
        for factor in factors:
            if len(factor.levels) == 1:
                setting = "drift" if factor.dim == TIME else factor.dim
                raise InputError(
                    f"Column {factor.column!r} has the one value "
                    f"{factor.levels[0]!r}, so it cannot "
                    f"serve as {setting}. Leave {setting} out of the model, or name another column."
                )
        for columns in (self.task.noise_columns(), (self.noise.by,) if self.noise.by else ()):
            if columns and columns[0] not in [factor.column for factor in factors]:
                dim = re.sub(r"\W+", "_", columns[0]) if len(columns) == 1 else "noise_level"
                factors.append(Factor.of_labels(dim + "_level" * (dim in _TAKEN), trials, *columns))
        return factors
