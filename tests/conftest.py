import pickle

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings
from scipy import stats

import bayesprior as bp
from tests import reference

mpl.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in (each for each in items if each.get_closest_marker("long")):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def coin():
    return bp.Model(bp.tasks.Binomial())


@pytest.fixture(scope="session")
def trials():
    return reference.coin_trials(seed=1)


@pytest.fixture(scope="session")
def fit(coin, trials):
    return coin.fit(trials, seed=1)


@pytest.fixture(scope="session")
def study():
    """Eight people in two blocks, whose priors differ. The labels are as awkward as real ones."""
    rng = np.random.default_rng(3)
    people = ["007", "=1+1", "<b>x</b>", "$a_$", "é", "_u", "s 7", "8"]
    blocks = {"low": stats.beta(3, 6).pdf, "high": stats.beta(6, 3).pdf}
    parts = [
        reference.coin_group(dict.fromkeys(people, prior), 25, rng).assign(block=block)
        for block, prior in blocks.items()
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="session")
def study_fit(study, tmp_path_factory, worker_id):
    """It takes a minute or more, so the workers share it through a file."""
    own = tmp_path_factory.getbasetemp()
    path = (own if worker_id == "master" else own.parent) / "study.pickle"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            model = bp.Model(bp.tasks.Binomial(), subject="subject", condition="block")
            fit = model.fit(study, seed=1, chains=2, draws=500, tune=250, retries=0)
            path.write_bytes(pickle.dumps(fit))
    return pickle.loads(path.read_bytes())


@pytest.fixture(scope="session")
def real_data():
    def path(name):
        if not (reference.DATA / name).exists():
            pytest.skip(f"{name} is not in {reference.DATA}; set BAYESPRIOR_DATA to its folder")
        return reference.DATA / name

    return path


@pytest.fixture
def no_compiling(monkeypatch):
    def fail(*_):
        pytest.fail("bad input reached the compiler")

    monkeypatch.setattr("bayesprior.inference.coordinates.whitening.compile_density", fail)
