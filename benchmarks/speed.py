"""Effective samples a second, beside the yardstick: python -m benchmarks.speed [part ...]"""

import os
import tempfile
from importlib.util import find_spec

import numpy as np

import bayesprior as bp
from benchmarks.measure import (
    in_new_process,
    run_parts,
    show,
    tuned_stan,
    yardstick,
)
from tests import reference
from tests.reference import coin_trials

COIN = bp.Model("binomial")
SEED = 101


def beside(case, target, ours, plain):
    ratio = ours["ess_per_second"] / plain["ess_per_second"]
    theirs = {f"plain_{name}": plain[name] for name in ("seconds", "ess", "divergences")}
    return {"case": case, "target": target, "ratio": round(ratio, 1), **ours, **theirs}


def coin():
    """Each program runs once beforehand, to warm its disk cache."""
    rng = np.random.default_rng(SEED)
    small, large = coin_trials(150, SEED), coin_trials(1500, SEED)
    running = reference.coin_subject(reference.one_coin(150, rng), reference.bimodal, 0.005, rng)
    _, later, later_large = in_new_process(
        COIN, coin_trials(90, SEED + 10), small, large, seed=SEED
    )
    plain = []
    for trials in (small, running, large):
        yardstick("coin", trials, "--draws", 10)
        plain.append(yardstick("coin", trials, "--seed", SEED))
    rows = [
        beside("150 trials, first fit", 2, in_new_process(COIN, small, seed=SEED)[0], plain[0]),
        beside("150 flips, first fit", 15, in_new_process(COIN, running, seed=SEED)[0], plain[1]),
        beside("150 trials, later fit", 10, later, plain[0]),
        beside("1,500 trials, later fit", 50, later_large, plain[2]),
    ]
    show("One subject", rows)


def stan():
    """On three subjects of each size. Neither side's compiling or starting up is counted."""
    if not find_spec("cmdstanpy"):
        return print("Skipped: this needs cmdstanpy, and CmdStan in $CMDSTAN.")
    rows = []
    for size, targets in ((150, (10, 4)), (1500, (40, 15))):
        tables = [coin_trials(size, SEED + i) for i in range(3)]
        theirs = list(map(tuned_stan, tables))
        for terms, target in zip(("none", "auto"), targets, strict=True):
            model = bp.Model("binomial", nuisance=terms)
            _, *ours = in_new_process(model, coin_trials(90, SEED + 10), *tables, seed=SEED)
            rows += [beside(f"{size}, {terms}", target, *x) for x in zip(ours, theirs, strict=True)]
    return show("Beside Stan", rows)


def cold():
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={empty}", "NUMBA_CACHE_DIR": empty}
        show("The very first fit, with empty caches", in_new_process(COIN, coin_trials(), env=env))


def group():
    rng = np.random.default_rng(SEED)
    trials = reference.coin_group({s: reference.varied_prior(rng) for s in range(20)}, 150, rng)
    model = bp.Model("binomial", subject="subject")
    in_new_process(model, trials.groupby("subject").head(10))
    yardstick("group", trials, "--draws", 10)
    plain = yardstick("group", trials)
    show(
        "Groups", [beside("20 subjects of 150 trials", 50, in_new_process(model, trials)[0], plain)]
    )


def hidden():
    model, stimuli = bp.Model("magnitude"), np.linspace(500, 1200, 8)
    small, large, continuous = (
        reference.magnitude_trials(size, SEED, shown, sensory=(90,), motor=40)
        for size, shown in ((1000, stimuli), (10_000, stimuli), (1000, None))
    )
    in_new_process(model, small.head(40))
    yardstick("noisy", small, "--draws", 10)
    plain = yardstick("noisy", small, "--draws", 400)
    first, *later = in_new_process(model, small, large, continuous)
    show("Hidden measurements", [beside("1,000 trials, first fit", 50, first, plain)])
    show(
        "Later fits",
        [
            {"case": case, **row}
            for case, row in zip(("10,000 trials", "1,000 continuous stimuli"), later, strict=True)
        ],
    )


if __name__ == "__main__":
    run_parts([coin, stan, cold, group, hidden])
