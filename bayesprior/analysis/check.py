"""Convergence and fit, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesprior.analysis.hyperprior import SENSITIVE, conflicts, sensitivity
from bayesprior.analysis.nuisance import confounds
from bayesprior.analysis.outliers import outliers
from bayesprior.analysis.periods import period_problems
from bayesprior.analysis.residuals import residual_problems
from bayesprior.analysis.summary import SAMPLE_DIMS
from bayesprior.core.design import MOST_LEVELS
from bayesprior.data.trials import matching
from bayesprior.fit.result import Result
from bayesprior.graphs import Array
from bayesprior.losses.base import EXPONENT
from bayesprior.model.record import in_sorted_order, leans
from bayesprior.model.resolution import coarseness
from bayesprior.model.spec import terms_of
from bayesprior.noise.settings import MOST_LAPSES
from bayesprior.nuisance import FrequentLapses, lapses
from bayesprior.tasks import Everyday
from bayesprior.tasks.hidden import HiddenTask

MOST_PAST_THE_WINDOW = 0.05
PEOPLE = ("subject", "subject_id", "subj", "participant", "participant_id", "observer")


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
        problems = (
            *_taken_as_one(fit, PEOPLE),
            *_misfit(fit),
            *_unsuited_grid(fit),
            *_confounded_loss(fit),
            *residual_problems(fit),
            *period_problems(fit),
            *conflicts(fit),
        )
        fit.cache["check"] = Check(convergence.ok, str(convergence), problems, tuple(_notes(fit)))
    return fit.cache["check"]


def _misfit(fit: Result) -> Iterator[str]:
    scored, axis = outliers(fit).iloc[fit.answered], fit.model.task.response_axis(fit.axis)
    most = lapses.MOST_LAPSES if FrequentLapses() in terms_of(fit.model) else MOST_LAPSES
    if (share := scored["lapse_probability"].mean()) > most and fit.model.noise.lapse == "infer":
        yield (
            f"The model puts {share:.0%} of the responses down to lapses, more than the "
            f"{most:.0%} that it allows. Look at the responses against the estimates."
        )
    kept = (scored["lapse_probability"].to_numpy() < 0.5) & ~fit.is_chance
    response, estimate = fit.responses[kept], scored["estimate"].to_numpy()[kept]
    values = fit.responses[~fit.is_chance]
    if len(response) > 1 and np.ptp(response) == 0:
        yield f"The responses are all {response[0]:g}. They show no use of the evidence."
    # Responses in the wrong units may nearly all pass for lapses, so look at the whole too.
    elif any(len(each) >= 20 and _are_cramped(fit, each) for each in (response, values)):
        yield (
            f"The responses cover a small part of the window, {axis.low:.4g} to {axis.high:.4g}. "
            "Check their units and any rescaling. If the stimuli are as close together, narrow it: "
            "grid=(low, high)."
        )
    elif len(response) >= 20 and np.var(axis.wrap(response - estimate)) > 0.95 * np.var(
        axis.gathered(response)
    ):
        yield (
            "The model predicts the responses no better than their average does. The subject may "
            "be ignoring the evidence, or the response column may be the wrong one or reversed."
        )


def _are_cramped(fit: Result, response: Array) -> bool:
    task, axis = fit.model.task, fit.axis
    if not fit.model.noise.scale(task, axis).has_units:
        return False
    return bool(
        np.ptp(response) < max(axis.span / 30, np.ptp(task.ml_estimate(fit.trials, axis)) / 8)
    )


def _taken_as_one(fit: Result, names: tuple[str, ...]) -> Iterator[str]:
    columns = [each for name in names for each in matching(fit.trials, name)]
    for name in columns if not fit.model.subject else ():
        if name != fit.model.condition and (count := fit.trials[name].nunique()) > 1:
            yield (
                f"Column {name!r} has {count:,} values, and all were fitted as one person. If "
                f"they are several, fit with subject={name!r} (--subject)."
            )


def _unsuited_grid(fit: Result) -> Iterator[str]:
    task, axis = fit.model.task, fit.design.axis
    if reason := coarseness(fit.per_trial(), fit.answered, fit.responses):
        yield (
            f"The grid of {axis.size} cells is too coarse: {reason}. Give the task a finer one: "
            f"grid={2 * axis.size}."
        )
    is_past = outliers(fit)["estimate"].to_numpy()[fit.answered] > axis.high
    if isinstance(task, Everyday) and is_past.mean() > MOST_PAST_THE_WINDOW:
        yield (
            f"{is_past.mean():.0%} of the predictions lie above the window, which ends at "
            f"{axis.high:.4g}. Give the task a wider one: grid=({axis.low:g}, {4 * axis.high:.4g})."
        )
    if not isinstance(task, HiddenTask):
        return
    sigma = fit.posterior["sensory_sigma"].mean(SAMPLE_DIMS)
    padding = max(axis.below, axis.above) / axis.size * task.sensory_sigma(axis)[1]
    if axis.has_ends and float(sigma.max()) > padding:
        yield (
            "Sensory noise is so large that beliefs reach the end of the grid, which then acts "
            f"as a prior. Give the task grid=Grid(padding={2 * task.grid.padding + 2:g})."
        )


def _confounded_loss(fit: Result) -> Iterator[str]:
    if "exponent" not in fit.posterior:
        return
    _, log_sd, floor = EXPONENT
    learned = float(np.log(fit.posterior["exponent"] - floor).std()) < 0.7 * log_sd
    if fit.model.task.noise_levels(fit.trials) < 2:
        yield (
            "With one level of noise in the evidence, another prior can mimic another loss, so "
            "this design cannot separate the two. It needs at least two levels; four are better."
        )
    elif not learned:
        yield (
            "These responses cannot separate the loss from the prior: the exponent is still much "
            "as its hyperprior had it. All exponents agree on a symmetric belief, so teach a "
            "skewed or bimodal prior, and use about four widely spaced levels of noise."
        )


def _notes(fit: Result) -> Iterator[str]:
    unanswered, flagged = len(fit.trials) - len(fit.answered), outliers(fit)["flagged"].sum()
    if count := fit.sampling.earlier_divergences:
        yield (
            f"Earlier attempts had {count:,} divergence{'s' * (count > 1)}, and their draws were "
            "given up. The posterior may have a narrow part that the kept draws visit too seldom."
        )
    if fit.sampling.backend is None:
        yield "These draws are of a model that was extended by hand, in ways not described here."
    elif fit.sampling.backend != fit.sampling.options.backend:
        yield "The fast backend was not available, so the portable one made these draws."
    if unanswered:
        yield f"{unanswered:,} of {len(fit.trials):,} trials have no response and were left out."
    if flagged:
        yield f"{flagged:,} of {len(fit.answered):,} responses are flagged as outliers."
    if len(fit.answered) < 20:
        yield "With so few responses, the prior shown is mostly the hyperprior."
    floor = fit.model.noise.sigma_floor(fit.model.task.response_axis(fit.axis))
    if "sigma" in fit.posterior and fit.posterior["sigma"].mean(SAMPLE_DIMS).min() < 1.3 * floor:
        yield f"σ is at its floor of {floor:.2g}, so the true response noise may be smaller."
    yield from _taken_as_one(fit, ("file",))
    yield from _out_of_order(fit)
    yield from _left_off_the_prior(fit)
    yield from confounds(fit)
    yield from _resting_on_the_noise(fit)
    yield from _leaning_on_the_hyperprior(fit)
    yield from fit.model.task.caveats(fit.trials)


def _out_of_order(fit: Result) -> Iterator[str]:
    if leans(fit.model):
        response = fit.response_column
        if count := in_sorted_order(fit.model, fit.design, fit.trials, response).sum():
            yield (
                f"{count:,} of {len(fit.trials):,} rows are sorted or blocked by stimulus or "
                "response, so no pull toward the trial before is fitted to them."
            )


def _left_off_the_prior(fit: Result) -> Iterator[str]:
    asked = {x for term in fit.model.covariates.terms.get("prior", ()) for x in term}
    left_off = asked - set(map(fit.design.column, fit.design.covariates("prior")))
    if left_off and "prior" in fit.posterior:
        yield (
            f"The prior was not fitted as depending on {', '.join(map(repr, sorted(left_off)))}. "
            f"That needs an inferred prior, and at most {MOST_LEVELS} values within a subject."
        )


def _resting_on_the_noise(fit: Result) -> Iterator[str]:
    if not (fit.model.task.has_mirror_image and "prior" in fit.posterior):
        return
    sigma = fit.posterior["sensory_sigma"]
    if "noise_level" in sigma.dims:
        sigma = sigma.median([dim for dim in sigma.dims if dim != "noise_level"]).to_series()
        yield (
            "Which way the prior slopes rests on which stimuli are the noisier. The fit finds most "
            f"noise at {sigma.idxmax()} and least at {sigma.idxmin()}. If you know better, the "
            "prior is reversed too: give the task the true order, as noise_order."
        )


def _leaning_on_the_hyperprior(fit: Result) -> Iterator[str]:
    found = sensitivity(fit)
    if len(sensitive := found[found > SENSITIVE]):
        names = ", ".join(f"{name} ({value:.2f})" for name, value in sensitive.items())
        yield (
            f"Power scaling the hyperprior moves {names} by more than {SENSITIVE}. Say which "
            "hyperprior you used, and see whether your conclusion holds under another."
        )
    elif len(found):
        yield (
            "No main result is sensitive to power scaling the hyperprior (at most "
            f"{found.max():.3f})."
        )
