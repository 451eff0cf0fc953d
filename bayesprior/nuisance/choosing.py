"""From a model's `nuisance` setting to its terms."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from bayesprior.errors import InputError, suggest
from bayesprior.noise import Noise
from bayesprior.nuisance.base import Term
from bayesprior.nuisance.distortion import Bias, Gain
from bayesprior.tasks import Task

type Setting = Literal["auto", "none"] | tuple[Literal["auto"] | Term, ...]


def parse(value: Any) -> Any:
    """From "auto", "none", or a list of terms, their names and "auto"."""
    if isinstance(value, str) and value in ("auto", "none"):
        return value
    listed = [value] if isinstance(value, str | Term | Mapping) else value
    if not isinstance(listed, Collection):
        raise InputError(f'nuisance is "auto", "none" or a list of terms, not {value!r:.60}.')
    names = ["auto", *Term.kinds()]
    for each in listed:
        if isinstance(each, str) and each not in names:
            raise InputError(f"There is no nuisance term {each!r}. {suggest(each, names)}")
    return tuple(each if each == "auto" else Term.parse(each) for each in listed) or "none"


def chosen(setting: Setting, task: Task, noise: Noise, less: Collection[str]) -> tuple[Term, ...]:
    """The terms, in the order in which they act. "auto" adds none of the kinds in `less`."""
    listed = (setting,) if isinstance(setting, str) else setting
    named = [each for each in listed if isinstance(each, Term)]
    for term in named:
        if reason := term.objection(task, noise):
            raise InputError(
                f"The nuisance term {term.kind!r} has no meaning for the task "
                f"{type(task).__name__}: {reason}."
            )
    usual = [each() for kind, each in Term.kinds().items() if "auto" in listed and kind not in less]
    expected = [Bias(expected=True)] * noise.bias + [Gain(expected=True)] * noise.gain
    terms = [*(each for each in usual if not each.objection(task, noise)), *named, *expected]
    last_of_kind = {each.kind or type(each): each for each in terms}
    return tuple(sorted(last_of_kind.values(), key=lambda each: each.stage))
