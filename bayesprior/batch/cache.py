"""Finished jobs on disk, under names that change whenever their results could."""

import hashlib
import inspect
import io
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import pytensor

from bayesprior.batch.workers import Job, Product
from bayesprior.data.files import PathLike, check_writable
from bayesprior.errors import InputError
from bayesprior.fit import storage
from bayesprior.fit.archive import Archive
from bayesprior.fit.result import Result

_LIBRARIES = ("pymc", "pytensor", "nutpie", "numba", "arviz-stats", "numpy", "scipy", "pandas")


@cache
def _software() -> bytes:
    """A job names few of the modules that it runs, so every one of the package's counts."""
    digest = hashlib.sha256(repr(list(map(version, _LIBRARIES))).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


class _Describer(cloudpickle.Pickler):
    """A pickle names imported code and does not hold it, so this notes the files that do."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: set[Path] = set()

    def reducer_override(self, value: Any) -> Any:
        if inspect.isfunction(value) or inspect.isclass(value):
            source = getattr(sys.modules.get(value.__module__), "__file__", None)
            if source and value.__module__ != "__main__" and Path(source).is_file():
                self.sources.add(Path(source))
        return super().reducer_override(value)


@dataclass(frozen=True)
class ResultCache:
    folder: Path
    is_temporary: bool

    @classmethod
    def at(cls, folder: PathLike | None) -> "ResultCache":
        """With no folder, one that only this user can read, and is cleared of finished batches."""
        if folder is None:
            unfinished = Path(pytensor.config.base_compiledir) / "bayesprior_unfinished"
            unfinished.mkdir(mode=0o700, parents=True, exist_ok=True)
            return cls(unfinished, True)
        check_writable(Path(folder) / "job.nc", overwrite=True)
        return cls(Path(folder), False)

    def place(self, job: Job) -> Path:
        described = io.BytesIO()
        describer = _Describer(described)
        describer.dump(job)
        digest = hashlib.sha256(described.getvalue() + _software())
        for path in sorted(describer.sources):
            digest.update(path.read_bytes())
        return self.folder / f"{digest.hexdigest()[:32]}.nc"

    @staticmethod
    def keep(product: Product, place: Path) -> None:
        """A fit is kept as a file that `bayesprior.load` opens."""
        if isinstance(product, Result):
            storage.pack(product).write(place, overwrite=True)
        else:
            Archive("table", {}, product, {}).write(place, overwrite=True)

    @staticmethod
    def fetch(place: Path) -> Product | None:
        """A fit comes back without its model, which the job's owner has."""
        try:
            saved = Archive.read(place)
        except InputError:  # missing or damaged, and either way the job is simply run
            return None
        return storage.unpack(None, saved) if saved.kind == "fit" else saved.trials
