"""From the table that the experiment's software wrote to the trials that a model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, StrictBool, StrictFloat, StrictInt, StrictStr

from bayesprior.data import trials as table
from bayesprior.data.reading.cells import as_text, typed_table
from bayesprior.errors import InputError, suggest
from bayesprior.graphs import Array
from bayesprior.parts import part

type Cell = StrictBool | StrictInt | StrictFloat | StrictStr
type Cells = dict[str, Cell | tuple[Cell, ...]]


@part
class Selection:
    """From the table that an experiment wrote to the trials that a model reads.

    Parameters
    ----------
    keep : dict
        By column, the value or values of the rows to use. A row must match in every column.
    drop : dict
        The same for rows to leave out. A match in any column is enough; "" is an empty cell. A
        match in the response column leaves the row in, as an unanswered trial.
    rescale : sequence of float, optional
        The two responses that stand for 0 and 1, or four numbers: (from, from, to, to).
    outcome : str, optional
        A column with each trial's outcome, from which n and k are counted within each subject's
        sequence, this trial included.
    success : label
        The outcome that k counts.
    missing : label or sequence of labels
        Values that mean "none" in any column, such as -999. In the response they leave the trial
        unanswered, and in another column that the model reads they leave the row out.
    """

    keep: Cells = field(default_factory=dict)
    drop: Cells = field(default_factory=dict)
    rescale: tuple[FiniteFloat, ...] | None = None
    outcome: str | None = None
    success: Cell = 1
    missing: Cell | tuple[Cell, ...] = ()

    def __post_init__(self) -> None:
        ends = self._ends
        if len(ends) != 4 or ends[0] == ends[1] or ends[2] == ends[3]:
            raise InputError(
                "rescale takes two different ends, such as [0, 100], and may take two "
                "more to map them to."
            )

    def __hash__(self) -> int:  # which its dicts would otherwise deny to a whole model
        return hash((frozenset(self.keep.items()), frozenset(self.drop.items()), self.rescale))

    @classmethod
    def parse(cls, value: Any) -> "Selection":
        if not isinstance(value, Selection | Mapping):
            raise InputError(f"data takes a Selection or its settings, not {value!r:.60}.")
        return value if isinstance(value, Selection) else cls(**value)

    def describe(self) -> str:
        def rows(cells: Cells, joint: str) -> str:
            return joint.join(
                f"{name!r} is {' or '.join(map(repr, _each(values)))}"
                for name, values in cells.items()
            )

        clauses = [
            self.keep and f"rows where {rows(self.keep, ' and ')}",
            self.drop and f"no row where {rows(self.drop, ', or ')}",
            self.missing != () and f"{' or '.join(map(repr, _each(self.missing)))} is missing",
            self.rescale
            and "responses rescaled from {:g} and {:g} to {:g} and {:g}".format(*self._ends),
            self.outcome and f"k counts {self.success!r} in {self.outcome!r}",
        ]
        return "; ".join(each for each in clauses if isinstance(each, str))

    def rows(
        self, trials: pd.DataFrame, response: str, runs: tuple[str, ...], read: Sequence[str]
    ) -> pd.DataFrame:
        """`read` are the names of any other columns that the model reads."""
        kept = np.ones(len(trials), dtype=bool)
        for name, values in self.keep.items():
            for value in _each(values):
                if not _matches(trials, name, value).any():
                    found = table.column(trials, name).dropna().unique()
                    raise InputError(
                        f"No row has {value!r} in column {name!r}. {suggest(value, found[:200])}"
                    )
            kept &= _matches(trials, name, *_each(values))
        dropped, missed = np.zeros((2, len(trials)), dtype=bool)
        coded = [name for name in (response, *read) if table.matching(trials, name)]
        codes = [(name, self.missing) for name in coded if self.missing != ()]
        for name, values in (*self.drop.items(), *codes):
            is_response = table.matching(trials, name) == table.matching(trials, response)
            (missed if is_response else dropped)[_matches(trials, name, *_each(values))] = True
        self._check_no_gap(trials[kept], dropped[kept], runs)
        kept &= ~dropped
        if not kept.any():
            raise InputError(f"No trial is left: the model uses {self.describe()}.")
        if missed.any():
            answers = table.column(trials, response)
            trials = trials.assign(**{str(answers.name): answers.mask(missed)})
        return trials if kept.all() and not missed.any() else _retyped(table.take(trials, kept))

    def _check_no_gap(self, trials: pd.DataFrame, dropped: Array, runs: tuple[str, ...]) -> None:
        """An outcome that was seen and not counted would make every later n and k wrong."""
        if not (self.outcome and dropped.any()):
            return
        keys = [table.column(trials, name).to_numpy() for name in runs] or np.zeros(len(trials))
        used = pd.Series(~dropped).groupby(keys, dropna=False)
        inside = (used.cumsum() > 0) & (used.cumsum() < used.transform("sum"))
        if (dropped & inside.to_numpy() & ~_matches(trials, self.outcome, "")).any():
            raise InputError(
                f"drop removes rows from the middle of a sequence, so their {self.outcome!r} would "
                "not be counted. If the subject saw those outcomes, empty the responses instead. "
                "If the rows are not trials, choose the trials with keep."
            )

    def counted(self, trials: pd.DataFrame, runs: tuple[str, ...], n: str, k: str) -> pd.DataFrame:
        assert self.outcome
        outcomes, success = (
            table.labels(trials, self.outcome).unique(),
            _matches(trials, self.outcome, self.success),
        )
        others = table.labels(trials, self.outcome)[~success].unique()
        if len(set(map(table.spelling, others))) > 1:
            raise InputError(
                f"Column {self.outcome!r} needs two outcomes, one of them the success "
                f"{self.success!r}. "
                f"It has {', '.join(map(repr, outcomes[:20].tolist()))}."
            )
        keys = [table.labels(trials, name).to_numpy() for name in runs] or np.zeros(len(trials))
        within = pd.Series(success.astype(int)).groupby(keys)
        counts = {n: within.cumcount().to_numpy() + 1, k: within.cumsum().to_numpy()}
        for name, values in counts.items():
            if table.matching(trials, name) and not np.array_equal(
                table.column(trials, name), values
            ):
                raise InputError(
                    f"Column {name!r} exists already, with other counts. Give the task "
                    "another name for it."
                )
        return trials.assign(
            **{name: v for name, v in counts.items() if not table.matching(trials, name)}
        )

    def example_columns(self, size: int, rng: np.random.Generator) -> dict[str, Any]:
        """With these, every row of a made-up design is used."""
        columns: dict[str, Any] = dict.fromkeys(self.drop, "kept") | {
            name: _each(v)[0] for name, v in self.keep.items()
        }
        if self.outcome:
            failure = "other" if isinstance(self.success, str) else int(not self.success)
            columns[self.outcome] = rng.choice(np.array([self.success, failure]), size)
        return columns

    def rescaled(self, responses: Array, back: bool = False) -> Array:
        low, high, new_low, new_high = np.roll(self._ends, 2 * back)
        return new_low + (responses - low) * (new_high - new_low) / (high - low)

    @property
    def _ends(self) -> tuple[float, ...]:
        ends = (0, 1) if self.rescale is None else self.rescale
        return (*ends, 0, 1) if len(ends) == 2 else ends


def _each(values: Any) -> tuple[Any, ...]:
    return values if isinstance(values, tuple) else (values,)


def _matches(trials: pd.DataFrame, name: str, *values: Any) -> Array:
    return table.places_among(table.column(trials, name), values) >= 0


def _retyped(trials: pd.DataFrame) -> pd.DataFrame:
    """A column may hold text on other rows, and nothing but numbers on these."""
    text = [name for name in trials if pd.api.types.infer_dtype(trials[name]) == "string"]
    typed = typed_table(as_text(trials[text]), "The table").set_axis(text, axis=1)
    return trials.assign(**typed.select_dtypes("number").set_axis(trials.index)) if text else trials
