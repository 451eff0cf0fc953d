"""The user's formulas: which columns each parameter depends on."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

from bayesprior.errors import InputError
from bayesprior.parts import part

USUAL = ("prior", "sigma", "sensory_sigma")  # what a list of columns applies to
MOST_COLUMNS, MOST_CHARACTERS, MOST_CROSSED = 12, 500, 3
_AS_LABELS = re.compile(r"\bC\(`?([^`()]+)`?\)")
_OPERATORS = set("+-*:/()")

type Term = tuple[str, ...]  # the columns that it crosses


@part
class Covariates:
    """A formula for the `USUAL` parameters, and others by parameter.

    With `optional`, as for a rival strategy, the model need not have every one that is named.
    """

    usual: str = ""
    formulas: tuple[tuple[str, str], ...] = ()
    optional: bool = False

    def __post_init__(self) -> None:
        if len(self.columns) > MOST_COLUMNS:
            raise InputError(
                f"There are {len(self.columns)} covariates, and the limit is {MOST_COLUMNS}."
            )

    def __bool__(self) -> bool:
        return bool(self.usual or self.formulas)

    @classmethod
    def parse(cls, value: Any) -> "Covariates":
        if isinstance(value, Covariates):
            return value
        if not isinstance(value, Mapping):
            return cls(_as_formula(value))
        if value.keys() == {"usual", "formulas", "optional"}:  # as a saved file has it
            return cls(**value)
        return cls(formulas=tuple((name, _as_formula(each)) for name, each in value.items()))

    @property
    def terms(self) -> dict[str, tuple[Term, ...]]:
        """By parameter."""
        texts = dict.fromkeys(USUAL, self.usual) | dict(self.formulas)
        return {name: _parsed(text)[0] for name, text in texts.items() if text}

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(x for each in self.terms.values() for t in each for x in t))

    @property
    def as_labels(self) -> set[str]:
        """The columns that a formula marks with C(), whose numbers stand for categories."""
        texts = filter(None, [self.usual, *dict(self.formulas).values()])
        return {column for text in texts for column in _parsed(text)[1]}

    def describe(self) -> str:
        named = [("the prior and the noises", self.usual), *self.formulas]
        return "; ".join(f"{name} ~ {text}" for name, text in named if text)


def _as_formula(value: Any) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    if not (isinstance(value, Sequence) and all(isinstance(each, str) for each in value)):
        raise InputError(
            "covariates takes a list of columns, a formula, or a dict of them by parameter, not "
            f"{value!r:.60}."
        )
    return " + ".join(each if each.isidentifier() else f"`{each}`" for each in value)


@cache
def _parsed(text: str) -> tuple[tuple[Term, ...], frozenset[str]]:
    """Its terms, each after all that it implies, and the columns in C(). Nothing is evaluated."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula may have {MOST_CHARACTERS} characters, not {len(text):,}.")
    parser = DefaultFormulaParser(include_intercept=False)
    plain = _AS_LABELS.sub(r"`\1`", text).removeprefix("~")
    try:
        tokens = list(parser.get_tokens(plain))
        names = {each.token for each in tokens if each.kind and each.kind.value == "name"}
        for each in tokens:
            if each.token not in names | _OPERATORS:
                raise InputError(
                    f"The formula {text!r} has {each.token!r}. It may hold columns, C(column), "
                    "brackets and + - * : /. Put a name with spaces in backticks, and make a "
                    "column of any transformation."
                    + " For one parameter, give {'sigma': 'age'}."
                    * (each.token == "~")
                )
        if len(names) > MOST_COLUMNS:
            raise InputError(f"There are {len(names)} covariates, and the limit is {MOST_COLUMNS}.")
        parsed: Any = parser.get_terms(plain)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"The formula {text!r} cannot be read. {reason}") from None
    written = [tuple(factor.expr for factor in term.factors) for term in parsed.root]
    if not written or max(map(len, written)) > MOST_CROSSED:
        raise InputError(f"Each term of {text!r} must have from 1 to {MOST_CROSSED} columns.")
    implied = (
        x for size in range(MOST_CROSSED) for t in written for x in combinations(t, size + 1)
    )
    terms = {frozenset(each): each for each in implied}
    return tuple(terms.values()), frozenset(_AS_LABELS.findall(text))
