"""Immutable, validated values, and the plain records that stand for them in files."""

import dataclasses
import functools
import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, ClassVar, Self, dataclass_transform

import pydantic
from pydantic_core import core_schema

from bayesprior.errors import InputError, suggest

USER_CODE = "user_code"


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def part[T](cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass, whose fields are validated when it is made.

    Parameters
    ----------
    cls : type
        A task, observer, prior, loss or nuisance term, with its settings as annotated fields.

    Returns
    -------
    type
        The same class.
    """
    config = pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    made: Any = pydantic.dataclasses.dataclass(cls, frozen=True, config=config)
    validate = made.__init__

    @functools.wraps(validate)
    def initialise(self: T, *args: Any, **kwargs: Any) -> None:
        try:
            validate(self, *args, **kwargs)
        except pydantic.ValidationError as error:
            raise InputError(_explain(error, made)) from None

    made.__init__ = initialise
    return made


def _explain(error: pydantic.ValidationError, cls: Any) -> str:
    names = [
        field.name for field in sorted(dataclasses.fields(cls), key=lambda f: f.kw_only is True)
    ]
    problems = error.errors()
    # A misspelt setting also shows up as a missing one, and the spelling is the cause.
    first = min(problems, key=lambda problem: problem["type"] != "unexpected_keyword_argument")
    where = first["loc"][0] if first["loc"] else ""
    name = names[where] if isinstance(where, int) and where < len(names) else where
    if first["type"] == "unexpected_keyword_argument":
        return f"{cls.__name__} has no setting {name!r}. {suggest(name, names)}"
    if first["type"] == "missing":
        return f"{cls.__name__} needs the setting {name!r}."
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    reasons = dict.fromkeys(each["msg"] for each in problems if each["loc"][:1] == (where,))
    return f"{cls.__name__} cannot take {name}={first['input']!r}. {', or '.join(reasons)}."


class Registry:
    """A kind of part, such as a task or a loss. Built-in ones can be named by their `kind`."""

    kind: ClassVar[str] = ""
    prose: ClassVar[str] = ""  # for a paper's methods, with no formula

    @classmethod
    def parse(cls, value: Any) -> Self:
        """The part that an object, a name or a table with a `kind` stands for."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, str | Mapping):
            return cls.wrap(value)
        settings = {"kind": value} if isinstance(value, str) else dict(value)
        kind = settings.pop("kind", None)
        kinds = cls.kinds()
        if kind not in kinds:
            raise InputError(
                f"There is no {cls.__name__.lower()} of kind {kind!r}. {suggest(kind, kinds)}"
            )
        return kinds[kind](**settings)

    @classmethod
    def kinds(cls) -> dict[str, Any]:
        """The built-in ones by name. A new file beside this class's is found with no listing."""
        package = cls.__module__.rpartition(".")[0]
        if "." in package:
            for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
                import_module(module.name)
        return {each.kind: each for each in _descendants(cls) if each.kind and _built_in(each)}

    @classmethod
    def wrap(cls, value: Any) -> Any:
        """Make a part of something that is not one, such as a function."""
        raise InputError(f"{value!r:.60} is not a {cls.__name__.lower()}, nor the name of one.")

    def describe(self) -> str:
        """The part in words, hyperpriors included."""
        return repr(self)

    @property
    def has_prose(self) -> bool:
        """Of its own. A subclass does something else than its parent's words say."""
        return "prose" in vars(type(self))

    def in_prose(self) -> str:
        """That or its description, but for a user's part that has only inherited them."""
        cls = type(self)
        if self.has_prose:
            return self.prose
        has_words = _built_in(cls) or "describe" in vars(cls)
        return self.describe() if has_words else f"[describe {cls.__name__} here]"


class Settings:
    """A part that has no kinds."""

    @classmethod
    def parse(cls: Any, value: Any) -> Any:
        """From itself, a table of its settings or the first of them. None stays None."""
        if value is None or isinstance(value, cls):
            return value
        return cls(**value) if isinstance(value, Mapping) else cls(value)


class Parsed:
    """Field annotation: `Annotated[Loss, Parsed()]` takes whatever `Loss.parse` does.

    Name the class whose `parse` is meant, if the field may also be None.
    """

    def __init__(self, by: Any = None) -> None:
        self.by = by

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function((self.by or source).parse)


def _descendants(cls: Any) -> Iterator[Any]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)


def _built_in(cls: type) -> bool:
    return cls.__module__.startswith("bayesprior.")


def to_record(value: Any) -> Any:
    """Plain JSON data for a part. Of a user's code it keeps the name alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        items = [to_record(item) for item in value]
        own = [item[USER_CODE] for item in items if _is_user_code(item)]
        return {USER_CODE: f"[{', '.join(own)}, ...]"} if own else items
    if isinstance(value, dict):
        return {name: to_record(item) for name, item in value.items()}
    if dataclasses.is_dataclass(value) and _built_in(type(value)):
        kind: dict[str, Any] = {"kind": value.kind} if isinstance(value, Registry) else {}
        return kind | {f.name: to_record(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return {USER_CODE: getattr(value, "__name__", type(value).__name__)}


def user_code_in(record: Any) -> dict[str, str]:
    """The settings of a record that hold a user's code, each with that code's name."""
    found: dict[str, str] = {}
    for setting, value in record.items() if isinstance(record, dict) else ():
        found |= {setting: value[USER_CODE]} if _is_user_code(value) else user_code_in(value)
    return found


def with_user_code(record: Any, code: Mapping[str, Any]) -> Any:
    """The record with a user's code back in the settings that held it."""
    if not isinstance(record, dict):
        return record
    return {
        setting: code[setting] if _is_user_code(value) else with_user_code(value, code)
        for setting, value in record.items()
    }


def _is_user_code(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {USER_CODE}
