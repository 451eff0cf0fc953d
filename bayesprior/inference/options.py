"""What a user asks of the sampler, and the record of what it did."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from bayesprior.errors import InputError
from bayesprior.inference.backends.base import Backend
from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.parts import part

LEAST_DRAWS = 25  # ArviZ fits a Pareto tail to a fifth of them, and needs five

type Method = Literal["nuts", "laplace"]
type Sampler = Literal["nutpie", "pymc"]


@part
class Options:
    """The checked settings of `Model.fit`, which describes them."""

    method: Method = "nuts"
    sampler: Sampler = "nutpie"
    draws: Annotated[int, Field(ge=20)] = 1000
    tune: Annotated[int, Field(ge=20)] = 400
    chains: PositiveInt = 4
    target_accept: Annotated[float, Field(gt=0, lt=1)] | None = None
    retries: NonNegativeInt | None = None
    seed: Annotated[int, Field(ge=0, lt=2**62)] | None = None
    cores: PositiveInt | None = None
    progress: bool | None = None
    backend: Backend = "fast"
    compress: bool = True

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        """From the arguments of a function that takes every one of them."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    def __post_init__(self) -> None:
        if self.draws * self.chains < LEAST_DRAWS:
            raise InputError(f"Importance weights need {LEAST_DRAWS} or more draws in all chains.")


@dataclass(frozen=True)
class Sampling:
    """How the kept draws were made."""

    options: Options  # as asked for, with the seed that was used
    convergence: Convergence
    attempts: int
    target_accept: float | None
    thinning: int
    earlier_divergences: int = 0  # in attempts whose draws were given up
    backend: Backend | None = "fast"  # None if the user sampled a model of their own making
