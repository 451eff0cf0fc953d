"""What a sampler needs of a log density, and the choice between the two ways of providing it."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Protocol

import pytensor.tensor as pt
from pytensor.graph.rewriting.utils import rewrite_graph

from bayesprior.errors import FitWarning
from bayesprior.graphs import Array, Tensor
from bayesprior.inference.backends.cache import with_sound_cache

type Backend = Literal["fast", "portable"]
type Start = Callable[[int], Array]  # from a chain's seed to its first point


class Density(Protocol):
    """A compiled log density of a vector."""

    backend: ClassVar[Backend]

    def __call__(self, point: Array) -> tuple[float, Array]:
        """The value and gradient, or −∞ and zeros where either is not finite."""

    def given(self, inputs: Sequence[Any]) -> "Density":
        """The same density with other values for its first few inputs."""

    def for_nutpie(self, size: int, start: Start) -> Any:
        """A model for `nutpie.sample`, whose one variable is the `point`."""


def compile_density(
    point: Tensor, inputs: Sequence[Tensor], log_density: Tensor, backend: Backend = "fast"
) -> Density:
    """`inputs` get their values later, from `given`."""
    if backend == "fast":
        try:
            from bayesprior.inference.backends.fast.density import FastDensity

            return with_sound_cache(lambda: FastDensity.compile(point, inputs, log_density))
        except Exception as error:  # a library's private names may have changed in any way
            reason = f"{type(error).__name__}: {str(error).strip()[:200]}"
            warnings.warn(
                f"The fast backend is not available ({reason}). The portable one takes its place, "
                "and gives the same posterior more slowly.",
                FitWarning,
                stacklevel=2,
            )
    from bayesprior.inference.backends.portable import PortableDensity

    return with_sound_cache(lambda: PortableDensity.compile(point, inputs, log_density))


def value_and_gradient(point: Tensor, log_density: Tensor) -> list[Tensor]:
    """Stabilised first, so that the gradient is that of the stable form."""
    rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
    # Removing views this early would undo every `disconnected_grad`.
    value = rewrite_graph(log_density, include=rewrites, exclude=["local_view_op"])
    return [value, pt.grad(value, point)]
