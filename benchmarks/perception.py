"""Perceptual tasks on simulated and published data: python -m benchmarks.perception [part ...]"""

import time

import arviz as az
import numpy as np
import pandas as pd

import bayesprior as bp
from benchmarks.measure import peak_gb, run_parts, show, with_data
from tests import reference
from tests.reference import perceive, total_variation

# Moments and slopes need far fewer draws than the defaults, which are for whole densities.
QUICK = {"draws": 200, "tune": 150, "chains": 2, "retries": 0, "target_accept": 0.85}
LONGER = QUICK | {"draws": 400, "tune": 200}


def fitted(model, trials, **options):
    start = time.perf_counter()
    fit = model.fit(trials, seed=1, **options)
    seconds, steps = time.perf_counter() - start, float(fit.trace.sample_stats["n_steps"].mean())
    print(
        f"{seconds:.0f} s, {steps:.0f} steps a draw, attempt {fit.sampling.attempts}, "
        f"{peak_gb():.1f} GB:",
        fit.sampling.convergence.figures,
        flush=True,
    )
    return fit


def rows_of(fit, pattern):
    return (
        fit.summary()
        .filter(regex=pattern, axis=0)[["mean", "lower", "upper", "r_hat"]]
        .reset_index()
    )


def simulated():
    """The tasks and settings that the tests leave out, on subjects simulated by brute force."""
    rng, skewed = np.random.default_rng(1), reference.SKEWED_DURATIONS.pdf
    trials = pd.DataFrame(
        {
            "stimulus": rng.choice(np.linspace(500, 1200, 8), 3000),
            "w": rng.choice([0.06, 0.18], 3000),
        }
    )
    seen = perceive(
        trials.stimulus, trials.w, skewed, rng, theta=reference.DURATIONS, encode=np.log
    )
    task = bp.tasks.Classification(scaling="weber", noise_by="w", boundaries=(720, 850, 1000))
    fit = fitted(
        bp.Model(task), trials.assign(response=np.searchsorted(task.boundaries, seen)), **QUICK
    )
    show(
        "Classification: prior mean 835 and SD 127",
        rows_of(fit, "sensory_sigma.[0-9]|prior_(mean|sd)"),
    )

    trials["sd"] = rng.choice([40, 80, 140, 220], 3000)
    seen = perceive(trials.stimulus, trials.sd, skewed, rng, theta=reference.DURATIONS, exponent=1)
    model = bp.Model(bp.tasks.Magnitude(noise_by="sd"), bp.observers.Bayesian(loss="power"))
    fit = fitted(model, trials.assign(response=seen + 15 * rng.normal(size=3000)), **QUICK)
    show("Power loss with exponent 1", rows_of(fit, "exponent|sensory_sigma.[0-9]|prior_(mean|sd)"))
    print(fit.check())

    def cardinal(theta):
        return 1 + 0.6 * np.cos(np.deg2rad(4 * theta))

    def encode(theta):
        return theta + np.rad2deg(0.15 * np.sin(np.deg2rad(4 * theta)))

    trials = pd.DataFrame(
        {"stimulus": rng.integers(0, 18, 3000) * 10.0, "sd": rng.choice([6, 14], 3000)}
    )
    for precision, prior in (
        ("efficient", cardinal),
        ("free", np.ones_like),
        ("even", np.ones_like),
    ):
        seen = perceive(
            trials.stimulus,
            trials.sd,
            prior,
            rng,
            theta=np.arange(720) / 4,
            encode=encode,
            period=180,
        )
        model = bp.Model(bp.tasks.Circular(period=180, noise_by="sd", precision=precision))
        fit = fitted(model, trials.assign(response=seen + 2 * rng.normal(size=3000)), **QUICK)
        error = total_variation(fit.posterior["prior"], prior)
        show(
            f"Uneven precision fitted as {precision}: prior's error {error:.3f}",
            rows_of(fit, "sensory_sigma.[0-9]"),
        )


@with_data("laquitaine2018.csv")
def laquitaine(trials):
    task = bp.tasks.Circular("stimulus_deg", 360, noise_by="coherence")
    model = bp.Model(task, response="response_deg", condition="prior_sd_deg")
    for subject, own in trials.groupby("subject"):
        show(f"Subject {subject}", rows_of(fitted(model, own, **LONGER), "^prior_(mean|sd)\\["))


@with_data("stocker2006_speed.csv")
def stocker(trials):
    for subject, own in trials.query("test_speed > 0").groupby("subject"):
        posterior = fitted(bp.Model.read("speed"), own, **LONGER).posterior
        within = posterior.sel(theta=slice(own.ref_speed.min(), own.ref_speed.max()))
        rows = []
        for name in ("prior", "precision"):
            logs = np.log(within[name]).assign_coords(theta=np.log(within["theta"]))
            slope = logs.polyfit("theta", 1)["polyfit_coefficients"].sel(degree=1)
            lower, upper = np.quantile(slope, [0.05, 0.95])
            figures = {"slope": float(slope.mean()), "lower": lower, "upper": upper}
            rows.append({"of": name, **figures, "r_hat": float(az.rhat(slope))})
        show(f"Subject {subject}: log-log slopes over the reference speeds", rows)
        print(posterior["sensory_sigma"].mean(["chain", "draw"]).to_series().round(2).to_dict())


@with_data("xiang2021_numerosity.csv")
def xiang(trials):
    fit = fitted(bp.Model(bp.tasks.Magnitude(scaling="weber"), subject="subject"), trials)
    show("Xiang's population", rows_of(fit, "^population"))
    r_hat = fit.summary()["r_hat"].filter(like="prior_mean[")
    print(f"{(r_hat > 1.01).sum()} of {len(r_hat)} subjects' means have an R-hat above 1.01.")


if __name__ == "__main__":
    run_parts([simulated, laquitaine, stocker, xiang])
