"""What to write in the paper: a fit's methods as prose, and the works that it cites."""

from bayesprior.analysis.nuisance import used_terms
from bayesprior.analysis.summary import LEVEL, listed
from bayesprior.core.design import SUBJECT
from bayesprior.core.questions import ABOVE, QUANTILE
from bayesprior.data.reading.paths import SOURCE
from bayesprior.fit.result import Result
from bayesprior.observers import Bayesian
from bayesprior.tasks.hidden import HiddenTask

# By the words that cite each.
REFERENCES = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., et al. (2023). PyMC: A modern, and comprehensive "
    "probabilistic programming framework in Python. PeerJ Computer Science, 9, e1516.",
    "Griffiths & Tenenbaum, 2006": "Griffiths, T. L., & Tenenbaum, J. B. (2006). Optimal "
    "predictions in everyday cognition. Psychological Science, 17, 767–773.",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn Sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593–1623.",
    "Lenk, 1988": "Lenk, P. J. (1988). The logistic normal distribution for Bayesian, "
    "nonparametric, predictive densities. Journal of the American Statistical Association, 83, "
    "509–516.",
    "Paninski, 2005": "Paninski, L. (2005). Nonparametric inference of prior probabilities from "
    "Bayes-optimal behavior. Advances in Neural Information Processing Systems, 18.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16, 667–718.",
    "Wei & Stocker, 2015": "Wei, X.-X., & Stocker, A. A. (2015). A Bayesian observer model "
    "constrained by efficient coding can explain 'anti-Bayesian' percepts. Nature Neuroscience, "
    "18, 1509–1517.",
}

_ASKED = {QUANTILE: "quantiles", ABOVE: "chances"}
_PRECISION = {
    "even": "",
    "free": "Precision was free to vary along the axis",
    "efficient": "Precision was tied to the prior by efficient coding (Wei & Stocker, 2015)",
}


def paragraph(fit: Result) -> str:
    sentences = [_data(fit), *_observer(fit), *_responses(fit), *_pooling(fit), *_sampling(fit)]
    return " ".join(f"{each}." for each in sentences if each)


def references(text: str) -> list[str]:
    return [work for citation, work in REFERENCES.items() if citation in text]


def settings(fit: Result) -> dict[str, str]:
    """What else is needed to repeat the fit."""
    sampling, options = fit.sampling, fit.sampling.options
    run = f"Seed {options.seed}"
    if options.method == "nuts" and sampling.backend:
        run += (
            f"; {options.sampler}, target acceptance {sampling.target_accept:.4g}, attempt "
            f"{sampling.attempts}"
        )
    versions = ", ".join(f"{name} {number}" for name, number in fit.versions.items())
    return {"Sampler": f"{run}.", "Software": f"{versions}."}


def _data(fit: Result) -> str:
    subject, source = fit.design.factor(SUBJECT), fit.trials.attrs.get(SOURCE)
    whose = f" from {len(subject.levels):,} subjects" if subject else ""
    missing = len(fit.trials) - len(fit.answered)
    left_out = f". Another {missing:,} of the trials had no response" * bool(missing)
    return (
        f"We analysed {len(fit.answered):,} responses{whose}{f' ({source})' * bool(source)} with "
        f"bayesprior {fit.versions['bayesprior']}, which infers a prior from behaviour (Paninski, "
        f"2005){left_out}"
    )


def _observer(fit: Result) -> list[str]:
    task, observer, axis = fit.model.task, fit.model.observer, fit.axis
    sentences = [f"The evidence in each trial was {task.in_prose()}"]
    if isinstance(task, HiddenTask):
        law = ", as a Weber fraction" * (getattr(task, "scaling", "") == "weber")
        levels = "".join(f" for each level of {name}" for name in task.noise_columns()[:1])
        added = ", and its variance added to that of the noise in the stimulus"
        added *= bool(task.added_sds(fit.trials).any())
        sentences += [f"Sensory noise was inferred{levels}{law}{added}", _PRECISION[task.precision]]
    if blanks := task.is_blank(fit.trials).sum():
        sentences.append(f"In {blanks:,} trials nothing was shown")
    if not (isinstance(observer, Bayesian) and observer.has_prose):
        return [*sentences, f"The observer {observer.in_prose()}"]
    if task.has_beliefs:
        answer = task.answer_prose.format(observer.loss.in_prose())
        sentences.append(f"The subject was taken to {observer.prose}, and to {answer}")
    return [
        *sentences,
        f"The prior was {observer.prior.in_prose()}, and is normalised and summarised on "
        f"{axis.size} cells from {axis.low:.4g} to {axis.high:.4g}",
    ]


def _responses(fit: Result) -> list[str]:
    noise, terms = fit.model.noise, [each.title for each in used_terms(fit)]
    rate = "an inferred rate" if noise.lapse == "infer" else f"a rate of {noise.lapse}"
    kinds = [f"{noise.family.describe()} noise"] * (not fit.model.task.choices())
    kinds += [f"lapses at {rate}"] * bool(noise.lapse)
    asked = [words for kind, words in _ASKED.items() if kind in fit.design.asks]
    return [
        f"Some responses were stated {listed(asked)}" * bool(asked),
        f"Responses were subject to {listed(kinds)}" * bool(kinds),
        f"The model {'also ' * bool(kinds)}allowed for {listed(terms)}" * bool(terms),
    ]


def _pooling(fit: Result) -> list[str]:
    model = fit.model
    subjects = {
        "partial": "Subjects' parameters varied about a population's, with inferred spreads",
        "none": "Each subject had parameters of their own",
        "complete": "All subjects were taken to have the same parameters",
    }
    effects = list(dict.fromkeys(filter(None, [model.condition, *model.covariates.columns])))
    return [
        subjects[model.pooling] * bool(model.subject),
        f"Effects of {listed(effects)} were estimated, each shrunk toward zero" * bool(effects),
        f"The prior could drift smoothly over {model.drift}" * bool(model.drift),
    ]


def _sampling(fit: Result) -> list[str]:
    sampling, options = fit.sampling, fit.sampling.options
    found, chains = sampling.convergence, f"{options.chains} chains of {options.draws:,} draws"
    if options.method == "laplace":
        how = f"{options.chains * options.draws:,} draws from a Laplace approximation"
        verdict = f"Its importance weights had a Pareto k of {found.pareto_k:.2f}"
    else:
        thinned = f", thinned from {sampling.thinning} times as many," * (sampling.thinning > 1)
        how = f"{chains}{thinned} with the No-U-Turn Sampler (Hoffman & Gelman, 2014)"
        how = how if sampling.backend else f"{chains} of a model extended by hand"
        verdict = (
            f"The chains {'converged' if found.ok else 'did not converge'}: {found.figures} "
            "(Vehtari et al., 2021)"
        )
    return [
        f"The model was built in PyMC (Abril-Pla et al., 2023), and we took {how}",
        verdict,
        f"We report posterior means with equal-tailed {LEVEL:.0%} credible intervals",
    ]
