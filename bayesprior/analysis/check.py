"""Convergence and fit, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.residuals import residual_problems
from bayesprior.fit.result import Result

MOST_LAPSES = 0.15


@dataclass(frozen=True, repr=False)
class Check:
    """`problems` are reasons to doubt the model; `notes` are limits and counts to be aware of."""

    converged: bool
    convergence: str
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return self.converged and not self.problems

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Every statement with its standing: "ok", "problem" or "note"."""
        fit = [("problem", text) for text in self.problems]
        return [
            ("ok" if self.converged else "problem", self.convergence),
            *(fit or [("ok", "The residuals show no pattern that these checks can find.")]),
            *(("note", text) for text in self.notes),
        ]

    def __repr__(self) -> str:
        return "\n".join(f"{standing + ':':<9}{text}" for standing, text in self.findings)


def check(fit: Result) -> Check:
    if "check" not in fit.cache:
        convergence = fit.sampling.convergence
        problems = (*_misfit(fit), *residual_problems(fit))
        fit.cache["check"] = Check(convergence.ok, str(convergence), problems, tuple(_notes(fit)))
    return fit.cache["check"]


def _misfit(fit: Result) -> Iterator[str]:
    scored = outliers(fit).iloc[fit.answered]
    lapses = scored["lapse_probability"].mean()
    if lapses > MOST_LAPSES:
        yield (
            f"The model puts {lapses:.0%} of the responses down to lapses, so it describes this "
            "behaviour poorly. Look at the responses against the estimates."
        )
    kept = scored["lapse_probability"].to_numpy() < 0.5
    response, estimate = fit.responses[kept], scored["estimate"].to_numpy()[kept]
    if len(response) > 1 and np.ptp(response) == 0:
        yield f"The responses are all {response[0]:g}. They show no use of the evidence."
    elif len(response) >= 20 and np.var(response - estimate) > 0.95 * np.var(response):
        yield (
            "The model predicts the responses no better than their average does. The subject may "
            "be ignoring the evidence, or the response column may be the wrong one or reversed."
        )


def _notes(fit: Result) -> Iterator[str]:
    unanswered, flagged = len(fit.trials) - len(fit.answered), outliers(fit)["flagged"].sum()
    if unanswered:
        yield f"{unanswered:,} of {len(fit.trials):,} trials have no response and were left out."
    if flagged:
        yield f"{flagged:,} of {len(fit.answered):,} responses are flagged as outliers."
    if len(fit.answered) < 20:
        yield "With so few responses, the prior shown is mostly the hyperprior."
    yield from fit.model.task.caveats(fit.trials)
