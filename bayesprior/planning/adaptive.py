"""Choosing each stimulus for what it would tell."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.data.files import PathLike
from bayesprior.data.trials import as_trials, matching
from bayesprior.errors import InputError
from bayesprior.fit.archive import Archive, reading
from bayesprior.graphs import one_thread
from bayesprior.model.responses import as_written, by_scale
from bayesprior.model.spec import ModelSpec, has_many_priors
from bayesprior.model.user_code import required
from bayesprior.parts import to_record
from bayesprior.planning.information import Linearised, greedy
from bayesprior.planning.online import Online
from bayesprior.planning.simulated import check_count

TARGETS = {"prior": "prior", "loss": "exponent"}
WORLDS = 24  # subjects that a fixed design is averaged over
STRAY = 4  # SDs of the noise
MAX_CANDIDATES = 20_000


class AdaptiveDesign:
    """Picks each of one subject's stimuli for what it is expected to tell.

    Parameters
    ----------
    model : Model
        Of one subject.
    candidates : DataFrame
        A row for each stimulus that could be shown.
    target : {"prior", "loss"}
        What to learn about.

    Attributes
    ----------
    trials : DataFrame
        What has been shown and answered, for `Model.fit`.
    estimate : xarray.DataArray
        The target's most probable value so far.

    Examples
    --------
    >>> design = bp.AdaptiveDesign(model, candidates)  # doctest: +SKIP
    >>> for _ in range(100):  # doctest: +SKIP
    ...     design.update(run_trial(**design.next()))
    """

    def __init__(
        self, model: ModelSpec, candidates: pd.DataFrame, target: Literal["prior", "loss"] = "prior"
    ) -> None:
        if target not in TARGETS:
            raise InputError(f'The target is "prior" or "loss", not {target!r}.')
        if has_many_priors(model):
            raise InputError(
                "Design for one subject at a time, with no subject, condition, drift or covariate."
            )
        if model.questions and model.questions.trial:
            raise InputError("Each candidate is a trial of its own: set Questions(trial=None).")
        candidates = as_trials(candidates)
        if len(candidates) > MAX_CANDIDATES:
            raise InputError(
                f"There are {len(candidates):,} candidates; the limit is {MAX_CANDIDATES:,}."
            )
        self.model, self.target = model, target
        self.candidates = candidates.drop(columns=matching(candidates, model.response)).reset_index(
            drop=True
        )
        model.task.check_informative(self.candidates)
        self._online = Online(model, self.candidates, TARGETS[target])
        self._scale = model.noise.scale(model.task, self._online.design.axis)
        self._shown, self._responses = np.zeros(0, dtype=int), np.zeros(0)
        self._offered = -1
        self._refit()

    def next(self) -> dict[str, Any]:
        """Choose the stimulus that is expected to tell most.

        Returns
        -------
        dict
            Its values by column. It stays the same until an `update`.
        """
        if self._offered < 0:
            self._offered = greedy(self._linearised(), 1)[0]
        return self.candidates.iloc[[self._offered]].to_dict("records")[0]

    def update(self, response: Any, stimulus: Mapping[str, Any] | None = None) -> None:
        """Record a response.

        Parameters
        ----------
        response : float, label or None
            None is a miss.
        stimulus : dict, optional
            The candidate that was shown, if it was not the last `next()`.
        """
        shown = self._offered if stimulus is None else self._find(stimulus)
        if shown < 0:
            raise InputError("No stimulus is waiting for a response. Call next(), or name one.")
        row = self.candidates.iloc[[shown]].assign(**{self.model.response: [response]})
        value = by_scale(self.model, row, self._scale.read_cells)
        self._shown, self._responses = np.r_[self._shown, shown], np.r_[self._responses, value]
        self._offered = -1
        self._refit()

    def plan(self, trials: int, seed: int = 0) -> pd.DataFrame:
        """Choose the best fixed design for the rest of the experiment.

        Parameters
        ----------
        trials : int
            How many more.
        seed : int
            Of the subjects that it is averaged over, and of the order.

        Returns
        -------
        pandas.DataFrame
            The stimuli, in random order.
        """
        check_count("trials", trials)
        chosen = greedy(self._linearised(WORLDS, seed), trials)
        return self.candidates.iloc[np.random.default_rng(seed).permutation(chosen)].reset_index(
            drop=True
        )

    @property
    def trials(self) -> pd.DataFrame:
        """What has been shown and answered, for `Model.fit`."""
        answered = ~np.isnan(self._responses)
        written = pd.Series(
            as_written(self.model, self._responses[answered], self._online.design.axis),
            np.flatnonzero(answered),
        )
        return (
            self.candidates.iloc[self._shown]
            .reset_index(drop=True)
            .assign(**{self.model.response: written})
        )

    @property
    def estimate(self) -> xr.DataArray:
        """The target's most probable value so far."""
        value = self._online.target_at(self._mode)
        coords = {"theta": self._online.design.axis.inside.theta} if value.ndim else None
        return xr.DataArray(value, coords, name=TARGETS[self.target])

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one file, from which `load` carries on exactly as this would.

        Parameters
        ----------
        path : str or Path
            Usually ending in .nc.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        header = {"model": to_record(self.model), "target": self.target, "offered": self._offered}
        state = {"shown": ("trial", self._shown), "response": ("trial", self._responses)}
        Archive("adaptive design", header, self.candidates, {"state": xr.Dataset(state)}).write(
            path, overwrite
        )

    def __repr__(self) -> str:
        return (
            f"Adaptive design over {len(self.candidates):,} candidates, after "
            f"{len(self._shown):,} trials."
        )

    def _refit(self) -> None:
        answered = ~np.isnan(self._responses)
        with one_thread():
            self._mode = self._online.fit(self._shown[answered], self._responses[answered])

    def _linearised(self, worlds: int = 0, seed: int = 0) -> list[Linearised]:
        with one_thread():
            found = self._online.linearised(self._mode, worlds, seed)
        if worlds:
            return found
        # A response that is put down to a lapse teaches nothing, so it would be asked for again.
        error = self._scale.axis.wrap(self._responses - found[0].mean[self._shown])
        stray = self._shown[error**2 > STRAY**2 * found[0].noise[self._shown]]
        return [reduce(Linearised.after, stray, found[0])]

    def _find(self, stimulus: Mapping[str, Any]) -> int:
        given = pd.Series(dict(stimulus), dtype=object).reindex(self.candidates.columns)
        found = np.flatnonzero(self.candidates.eq(given).all(axis=1))
        if not found.size:
            raise InputError(f"{dict(stimulus)} is not one of the candidates.")
        return int(found[0])


def design_from_archive(spec: ModelSpec | None, saved: Archive, path: PathLike) -> AdaptiveDesign:
    with reading(path):
        header, state = saved.header, saved.groups["state"]
        design = AdaptiveDesign(required(spec, header["model"]), saved.trials, header["target"])
        design._shown, design._responses = (state[x].to_numpy() for x in ("shown", "response"))
        design._offered = header["offered"]
    design._refit()
    return design


def best_design(
    model: ModelSpec,
    candidates: pd.DataFrame,
    trials: int,
    target: Literal["prior", "loss"] = "prior",
    seed: int = 0,
) -> pd.DataFrame:
    """Choose the stimuli that would tell most on average, where none can adapt.

    Parameters
    ----------
    model : Model
        Of one subject.
    candidates : DataFrame
        A row for each stimulus that could be shown.
    trials : int
        How many to choose.
    target : {"prior", "loss"}
        What to learn about.
    seed : int
        Of the subjects that it is averaged over, and of the order.

    Returns
    -------
    pandas.DataFrame
        The stimuli, in random order.
    """
    return AdaptiveDesign(model, candidates, target).plan(trials, seed)
