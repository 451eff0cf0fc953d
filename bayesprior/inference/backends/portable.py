"""A log density as an ordinary PyTensor function. It uses only documented names."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pytensor
from pytensor.graph.replace import clone_replace

from bayesprior.graphs import Array, Tensor
from bayesprior.inference.backends.base import Backend, Start, value_and_gradient


@dataclass(frozen=True)
class PortableDensity:
    function: Callable[..., Any]
    inputs: tuple[Array, ...] = ()
    # Chains run in threads, and a PyTensor function keeps its work in one place.
    lock: Any = field(default_factory=threading.Lock)

    backend: ClassVar[Backend] = "portable"

    @classmethod
    def compile(
        cls, point: Tensor, inputs: Sequence[Tensor], log_density: Tensor
    ) -> "PortableDensity":
        outputs = value_and_gradient(point, clone_replace(log_density))
        return cls(pytensor.function([point, *inputs], outputs, on_unused_input="ignore"))

    def __call__(self, point: Array) -> tuple[float, Array]:
        with self.lock, np.errstate(all="ignore"):
            value, gradient = self.function(point, *self.inputs)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return float(value), gradient
        return -np.inf, np.zeros_like(point)

    def given(self, inputs: Sequence[Any]) -> "PortableDensity":
        first = tuple(np.array(each, dtype=float, order="C") for each in inputs)
        return replace(self, inputs=first + self.inputs[len(first) :])

    def for_nutpie(self, size: int, start: Start) -> Any:
        from nutpie.compiled_pyfunc import from_pyfunc

        return from_pyfunc(
            size,
            make_logp_fn=lambda: self,
            make_expand_fn=lambda *_: lambda point: {"point": point},
            expanded_dtypes=[np.dtype(float)],
            expanded_shapes=[(size,)],
            expanded_names=["point"],
            make_initial_point_fn=start,
        )
