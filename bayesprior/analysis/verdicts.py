"""What a contrast shows, in words."""

import numpy as np
import pandas as pd

from bayesprior.analysis.levels import Step, select
from bayesprior.analysis.shape import moments_suit
from bayesprior.analysis.summary import MEANINGS, listed
from bayesprior.fit.result import Result

_JOINT = "{mean:+.3g} ({joint_lower:.3g} to {joint_upper:.3g})"


def label_of(steps: list[Step]) -> str:
    return " × ".join(f"({each.label})" for each in steps) if steps[1:] else steps[0].label


def verdict(
    fit: Result,
    steps: list[Step],
    table: pd.DataFrame,
    others: list[str],
    differs: bool,
    level: float,
) -> str:
    """What differs comes first. `others` are the table's rows that are not the prior's."""
    has_prior, rest = len(others) < len(table), table.loc[others]
    sentences = [_of_prior(fit, steps, table, differs, level)] if has_prior else []
    if others:
        is_first = not has_prior or (rest["differs"].any() and not differs)
        sentences.insert(0 if is_first else 1, _of_others(rest, label_of(steps), is_first))
    return " ".join(sentences)


def _of_prior(
    fit: Result, steps: list[Step], table: pd.DataFrame, differs: bool, level: float
) -> str:
    columns = [each.factor.column for each in steps]
    if steps[1:]:
        claim = (
            f"The prior shows {'an' if differs else 'no clear'} interaction of {listed(columns)}"
        )
    elif steps[0].factor.standard:
        claim = f"The prior {'depends' if differs else 'does not clearly depend'} on {columns[0]}"
    else:
        outcome = "differ" if differs else "cannot be told apart"
        claim = "The priors at {} and {} {}".format(*steps[0].names, outcome)
    claim, prior = f"{claim} at the {level:.0%} level.", select(fit, {})
    curves = prior.to_numpy().reshape(np.prod(prior.shape[:2]), -1, fit.axis.size)
    if not all(moments_suit(each, fit.axis) for each in curves.swapaxes(0, 1)):
        return claim
    mean, sd = (_JOINT.format(**table.loc[name]) for name in ("prior_mean", "prior_sd"))
    return (
        f"{claim} The change, {label_of(steps)}, is {mean} in the mean and {sd} in the SD, by "
        "intervals that hold together."
    )


def _of_others(table: pd.DataFrame, label: str, is_first: bool) -> str:
    titles = {name: f"the {MEANINGS.get(name, name.replace('_', ' '))}" for name in table.index}
    changes = [
        f"{_JOINT.format(**row)} in {titles[name]}"
        for name, row in table[table["differs"]].iterrows()
    ]
    if changes:
        return f"There is {'also ' * (not is_first)}a change, {label}, of {listed(changes)}."
    if is_first:
        return f"There is no clear change, {label}, in {listed(list(titles.values()), 'or')}."
    return "No other parameter clearly changes."
