"""The description of a model: the one value behind a TOML file, the printout and a saved fit."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import field
from typing import Annotated, Any

import pandas as pd
from pydantic import PlainValidator

from bayesprior.core.design import Pooling
from bayesprior.core.questions import Questions
from bayesprior.data import trials as table
from bayesprior.data.selection import Selection
from bayesprior.errors import InputError
from bayesprior.model.covariates import Covariates
from bayesprior.model.pooling import describe_pooling
from bayesprior.noise import Noise
from bayesprior.nuisance import Confidence, EvidenceWeight, FrequentLapses, Term, choosing
from bayesprior.observers import Bayesian, Observer
from bayesprior.parts import Parsed, part
from bayesprior.tasks import Binomial, Circular, Task

_USUAL: Any = None  # stands for the task's usual noise


@part
class ModelSpec:
    """The checked settings of a `Model`, which describes them."""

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
    covariates: Annotated[Covariates, Parsed()] = field(default_factory=Covariates)
    questions: Annotated[Questions | None, Parsed(Questions)] = None

    def __post_init__(self) -> None:
        if self.noise is _USUAL:
            object.__setattr__(self, "noise", Noise.parse(self.task.usual_noise))
        object.__setattr__(self, "observer", self.observer.suited_to(self.task))
        is_on_a_line = self.task.has_beliefs and not isinstance(self.task, Circular)
        if self.questions and (self.task.choices() or not is_on_a_line):
            raise InputError(
                "Quantiles and chances need a task whose responses are values on a line, and "
                f"{type(self.task).__name__} is not one."
            )
        roles = [name for name in (self.response, self.subject, self.condition, self.drift) if name]
        pair = self.task.noise_columns()
        if len(pair) == 2 and set(pair) & set(roles):
            raise InputError(f"The columns in noise_by, {pair}, cannot have another role too.")
        for column in {self.response, self.subject, self.drift} & set(self.covariates.columns):
            raise InputError(f"Column {column!r} has another role, and cannot be a covariate.")
        if reason := self.observer.unsuited(self.task):
            raise InputError(
                f"The observer {type(self.observer).__name__} has no meaning for the task "
                f"{type(self.task).__name__}: {reason}."
            )
        self.noise.check_suits(self.task)
        terms_of(self)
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

    def __str__(self) -> str:
        return "\n".join(
            textwrap.fill(text, 100, initial_indent=f"{name:<10}", subsequent_indent=" " * 10)
            for name, text in in_words(self).items()
        )

    def select(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Show what a fit would use. `fit` does this itself.

        Parameters
        ----------
        trials : DataFrame
            The table as it was saved.

        Returns
        -------
        pandas.DataFrame
            The rows that the model uses, with any counts that it derives.
        """
        roles = filter(None, [*run_columns(self), self.condition, self.drift])
        read = [*roles, *self.task.columns(), *self.noise.columns(), *self.covariates.columns]
        read += self.questions.columns() if self.questions else []
        return counted(
            self, self.data.rows(table.as_trials(trials), self.response, run_columns(self), read)
        )


def run_columns(spec: ModelSpec) -> tuple[str, ...]:
    """The columns within whose values one trial follows another."""
    return tuple(name for name in (spec.subject, spec.sequence) if name)


def has_many_priors(spec: ModelSpec) -> bool:
    return bool(spec.subject or spec.condition or spec.drift or spec.covariates)


def terms_of(spec: ModelSpec, less: Collection[str] = ()) -> tuple[Term, ...]:
    """The nuisance terms. Unless they were asked for by name, none is of a kind in `less`."""
    less = {*less, *spec.observer.stands_for, *spec.task.absorbs}
    if not spec.questions:
        less.add(Confidence.kind)
    if spec.subject and spec.pooling == "partial":
        # A lower weight shrinks the differences between people's priors too, so it would be
        # found in a group of true Bayesians.
        less.add(EvidenceWeight.kind)
    return choosing.chosen(spec.nuisance, spec.task, spec.noise, less)


def in_words(spec: ModelSpec, used: Sequence[Term] | None = None) -> dict[str, str]:
    """`used` are the nuisance terms to which a fit's trials gave a meaning."""
    terms = terms_of(spec) if used is None else used
    lines = {
        "Data": spec.data.describe(),
        "Task": spec.task.describe(),
        "Observer": spec.observer.describe() if spec.task.has_beliefs else _encoded(spec),
        "Response": f"column {spec.response!r}",
        "Asked": spec.questions and spec.questions.describe(),
        "Noise": spec.noise.describe(spec.task, FrequentLapses() not in terms),
        "Nuisance": "; ".join(each.describe() for each in terms) or "none",
        "Pooling": describe_pooling(
            spec.subject, spec.condition, spec.drift, spec.pooling, spec.covariates.describe()
        ),
        "Sequence": spec.sequence and f"trials share one θ within {spec.sequence!r}",
    }
    return {name: f"{text}." for name, text in lines.items() if text}


def counted(spec: ModelSpec, trials: pd.DataFrame) -> pd.DataFrame:
    """The table with n and k, if the model counts them from outcomes."""
    if not (spec.data.outcome and isinstance(spec.task, Binomial)):
        return trials
    return spec.data.counted(trials, run_columns(spec), str(spec.task.n), spec.task.k)


def _encoded(spec: ModelSpec) -> str:
    assert isinstance(spec.observer, Bayesian)
    return f"none. The encoded prior is {spec.observer.prior.describe()}"
