"""An independent second version of the maths, in plain NumPy, for tests and benchmarks."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, stats

DATA = Path(os.environ.get("BAYESPRIOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
FINE = (np.arange(2000) + 0.5) / 2000


def bimodal(theta):
    return (stats.beta.pdf(theta, 6, 14) + stats.beta.pdf(theta, 14, 6)) / 2


PRIORS = {"skewed": stats.beta(2, 6).pdf, "U-shaped": stats.beta(0.6, 0.6).pdf, "bimodal": bimodal}


def independent_flips(size, rng, prior=np.ones_like):
    mass = prior(FINE)
    n = rng.integers(1, 41, size)
    return pd.DataFrame({"n": n, "k": rng.binomial(n, rng.choice(FINE, size, p=mass / mass.sum()))})


def one_coin(size, rng, chance=0.5):
    return pd.DataFrame({"n": np.arange(1, size + 1), "k": np.cumsum(rng.random(size) < chance)})


def coin_estimates(design, prior, loss="squared"):
    """By brute force on a fine grid."""
    pairs, which = np.unique(design[["n", "k"]].to_numpy(), axis=0, return_inverse=True)
    belief = stats.binom.pmf(pairs[:, 1:], pairs[:, :1], FINE) * prior(FINE)
    belief /= belief.sum(axis=1, keepdims=True)
    if loss == "squared":
        return (belief @ FINE)[which]
    if loss == "zero_one":
        return FINE[belief.argmax(axis=1)][which]
    cost = np.abs(FINE - FINE[:, None]) if loss == "absolute" else loss(FINE, FINE[:, None])
    return FINE[(belief @ cost).argmin(axis=1)][which]


def coin_subject(design, prior, sigma, rng, loss="squared", noise="gaussian"):
    shape = {"gaussian": stats.norm, "laplace": stats.laplace, "logistic": stats.logistic}[noise]
    error = shape.rvs(size=len(design), random_state=rng) / shape.std()
    response = coin_estimates(design, prior, loss) + sigma * error
    return design.assign(response=response.clip(0, 1))


def coin_trials(size=150, seed=0, prior=bimodal, sigma=0.02, **how):
    rng = np.random.default_rng(seed)
    return coin_subject(independent_flips(size, rng, prior), prior, sigma, rng, **how)


def varied_prior(rng):
    """A bimodal prior whose modes' places and weights differ from one subject to the next."""
    weight, (low, high) = rng.beta(12, 12), rng.lognormal(0, 0.1, 2)
    modes = stats.beta(6 * low, 14), stats.beta(14, 6 * high)
    return lambda theta: weight * modes[0].pdf(theta) + (1 - weight) * modes[1].pdf(theta)


def coin_group(priors, size, rng, sigma=0.03):
    """`priors` is a dict by subject."""
    return pd.concat(
        [
            coin_subject(
                independent_flips(size, rng), prior, sigma * rng.lognormal(0, 0.2), rng
            ).assign(subject=label)
            for label, prior in priors.items()
        ],
        ignore_index=True,
    )


def total_variation(density, truth):
    """Between a DataArray of densities on an even grid (averaged over any draws) and a function."""
    mean = density.mean([dim for dim in density.dims if dim != "theta"]).to_numpy()
    theta = density["theta"].to_numpy()
    within = theta[:, None] + (theta[1] - theta[0]) * (np.arange(20) - 9.5) / 20
    mass = truth(within).mean(axis=1)
    return float(np.abs(mean / mean.sum() - mass / mass.sum()).sum() / 2)


def power_loss(estimate, theta):
    return np.abs(estimate - theta) ** 1.5


def perceive(
    stimulus, sensory, prior, rng, *, theta, encode=lambda theta: theta, period=None, exponent=2
):
    """Brute-force estimates, on the even grid `theta`, from one measurement of each stimulus."""
    stimulus, sensory = np.broadcast_arrays(np.asarray(stimulus, dtype=float), sensory)
    estimates = np.empty(len(stimulus))
    for sd in np.unique(sensory):
        rows = sensory == sd
        if period:
            turn, kappa = 2 * np.pi / period, (period / (2 * np.pi * sd)) ** 2
            seen = (encode(stimulus[rows]) + rng.vonmises(0, kappa, rows.sum()) / turn) % period
            x = np.linspace(0, period, 721)
            belief = np.exp(kappa * (np.cos(turn * (x[:, None] - encode(theta))) - 1)) * prior(
                theta
            )
            table = np.unwrap(np.angle(belief @ np.exp(1j * turn * theta))) / turn
        else:
            seen = encode(stimulus[rows]) + sd * rng.normal(size=rows.sum())
            x = np.linspace(seen.min(), seen.max(), 600)
            belief = stats.norm.pdf(x[:, None], encode(theta), sd) * prior(theta)
            table = belief @ theta / belief.sum(axis=1)
            if exponent != 2:
                table = theta[(belief @ np.abs(theta - theta[:, None]) ** exponent).argmin(axis=1)]
        estimates[rows] = np.interp(seen, x, table)
    return estimates


DURATIONS = np.linspace(20, 2500, 1241)
SKEWED_DURATIONS = stats.skewnorm(4, 680, 200)


def magnitude_trials(size, seed, stimuli=None, sensory=(50, 110), motor=25):
    """Constant noise at each level, and a prior unlike the even spread of the stimuli."""
    rng = np.random.default_rng(seed)
    stimulus = rng.uniform(500, 1200, size) if stimuli is None else rng.choice(stimuli, size)
    level = rng.integers(len(sensory), size=size)
    estimate = perceive(
        stimulus, np.array(sensory)[level], SKEWED_DURATIONS.pdf, rng, theta=DURATIONS
    )
    return pd.DataFrame(
        {"stimulus": stimulus, "level": level, "response": estimate + motor * rng.normal(size=size)}
    )


CELLS = (np.arange(100) + 0.5) / 100


def paper_least_squares(trials, smoothness=1e-7):
    """Paninski's estimator on unscaled rows, as a density, with a heavy last row for Σ p = 1."""
    n, k, response = (trials[name].to_numpy()[:, None] for name in ("n", "k", "response"))
    slope = np.diff(np.eye(100), axis=0) * 100**1.5  # ∫ (dp/dθ)² dθ of the density
    rows = stats.binom.pmf(k, n, CELLS) * (CELLS - response)
    matrix = np.vstack([rows, smoothness**0.5 * slope, np.full(100, 100)])
    return 100 * optimize.nnls(matrix, np.r_[np.zeros(len(matrix) - 1), 100], maxiter=10_000)[0]


def every_constraint(trials, loss):
    """The rows c_i(z) of the paper, for every z outside the response's own cell."""
    n, k, response = (trials[name].to_numpy()[:, None] for name in ("n", "k", "response"))
    lost = loss(response, CELLS)[:, None, :] - loss(CELLS[:, None], CELLS)
    own_cell = np.searchsorted(np.arange(1, 100) / 100, response, side="right")
    return (stats.binom.pmf(k, n, CELLS)[:, None, :] * lost)[np.arange(100) != own_cell]


def slack_with_every_constraint(trials, loss):
    rows = 1000 * every_constraint(trials, loss)  # or the solver's tolerance would exceed the slack
    limits = np.column_stack([rows, np.ones(len(rows))]), np.zeros(len(rows))
    total, bounds = ([np.r_[np.ones(100), 0]], [1]), [(0, None)] * 100 + [(None, None)]
    costs, options = np.r_[np.zeros(100), -1], {"time_limit": 100}
    solved = optimize.linprog(costs, *limits, *total, bounds, options=options)
    return -solved.fun / 1000 if solved.success else np.nan


def two_speeds(speed):
    return stats.lognorm.pdf(speed, 0.4, scale=1.5) + stats.lognorm.pdf(speed, 0.4, scale=12)


def log_axis_error(density, truth):
    """Total variation, on a grid that is even in log θ."""
    theta = density["theta"].to_numpy()
    ours = density.mean([dim for dim in density.dims if dim != "theta"]).to_numpy() * theta
    true = truth(theta) * theta
    return float(np.abs(ours / ours.sum() - true / true.sum()).sum() / 2)


def scored_study(rng, subjects=16, size=30, slope=0.0, interaction=0.0, sigma_slope=0.0):
    """Two groups in two blocks, with Beta priors. Each subject has a score, a prior, a σ and a
    change between blocks of their own. The slopes are per unit of score, and σ's is of its log."""
    parts = []
    for subject in range(subjects):
        group, score = subject % 2, round(rng.normal(20, 5), 1)
        own, change, sigma = rng.normal(0, 0.03), rng.normal(0, 0.02), rng.lognormal(-3.7, 0.15)
        for block in (0, 1):
            mean = 0.45 + own + slope * (score - 20) + block * (change + group * interaction)
            flips = independent_flips(size, rng)
            noise = sigma * np.exp(sigma_slope * (score - 20)) * rng.normal(size=size)
            labels = {"group": ["control", "patient"][group], "block": ["early", "late"][block]}
            response = ((10 * mean + flips.k) / (10 + flips.n) + noise).clip(0, 1)
            parts.append(flips.assign(subject=subject, score=score, **labels, response=response))
    return pd.concat(parts, ignore_index=True)
