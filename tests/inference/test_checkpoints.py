"""An interrupted run carries on from its draws, and only that very run does."""

import os
from dataclasses import replace

import numpy as np
import pytensor.tensor as pt
import pytest

from bayesprior.inference.backends.base import compile_density
from bayesprior.inference.sampling import checkpoints
from bayesprior.inference.sampling.checkpoints import Checkpoints
from bayesprior.inference.sampling.nuts import Run, sample_nutpie

pytestmark = pytest.mark.slow
SIZE = 300
RUN = Run(600, 100, 3, 0.8, 1, 1, False, np.ones((3, SIZE)), 8, 6)


@pytest.fixture(scope="module")
def normal():
    point, mean = pt.vector(), pt.scalar()
    return compile_density(point, [mean], -((point - mean) ** 2).sum() / 2).given([3.0])


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "folder", lambda: tmp_path / "kept")
    monkeypatch.setattr(checkpoints, "INTERVAL", 0.005)
    return tmp_path / "kept"


class Interrupted(Checkpoints):
    """Once the second chain has some draws."""

    def _write(self, path, chains, run):
        super()._write(path, chains, run)
        if 1 in chains and chains[1].sizes["draw"]:
            self.kept = chains
            raise KeyboardInterrupt


@pytest.fixture
def kept(normal):
    with pytest.raises(KeyboardInterrupt), Interrupted(1) as first:
        first.sample(normal, RUN)
    return first.kept


def test_keeping_draws_changes_none(normal, folder):
    with Checkpoints(1) as each:
        points, stats = each.sample(normal, RUN)
        assert len(list(folder.iterdir())) == 1
    plain, plain_stats = sample_nutpie(normal, RUN)
    np.testing.assert_array_equal(points, plain)
    np.testing.assert_array_equal(stats["energy"], plain_stats["energy"])
    assert not list(folder.iterdir())


def test_only_those_long_abandoned_are_deleted(normal, folder):
    folder.mkdir()
    for name in ("old", "recent"):
        (folder / name).touch()
    os.utime(folder / "old", (0, 0))
    with Checkpoints(1) as each:
        each.sample(normal, RUN)
    assert [each.name for each in folder.iterdir()] == ["recent"]


def test_it_carries_on_with_the_right_distribution(normal, kept, folder, capsys):
    with Checkpoints(1) as second:
        points, stats = second.sample(normal, replace(RUN, progress=True, cores=2))
    assert "Carrying on from" in capsys.readouterr().err
    for place, chain in kept.items():
        np.testing.assert_array_equal(points[place, : chain.sizes["draw"]], chain["point"])
    assert points.shape == (3, 600, SIZE) and (stats["n_steps"] > 0).all()
    np.testing.assert_allclose(points.mean(axis=(1, 2)), 3, atol=0.02)
    np.testing.assert_allclose(points.std(axis=(1, 2)), 1, atol=0.03)
    assert abs(np.corrcoef(points.reshape(3, -1))[np.triu_indices(3, 1)]).max() < 0.05
    assert not list(folder.iterdir())


@pytest.mark.usefixtures("kept")
def test_other_data_do_not_get_those_draws(normal):
    points, _ = Checkpoints(1).sample(normal.given([-3.0]), RUN)
    np.testing.assert_allclose(points.mean(axis=(1, 2)), -3, atol=0.02)


@pytest.mark.usefixtures("kept")
def test_a_damaged_file_is_drawn_again(normal, folder):
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:1000])
    points, _ = Checkpoints(1).sample(normal, RUN)
    np.testing.assert_array_equal(points, sample_nutpie(normal, RUN)[0])


def test_a_folder_that_cannot_be_made_does_not_end_the_fit(normal, folder):
    folder.write_text("in the way")
    assert np.isfinite(Checkpoints(1).sample(normal, RUN)[0]).all()
