"""Reading a large table, beside pandas: python -m benchmarks.reading"""

import tempfile
import timeit
from functools import partial

import numpy as np
import pandas as pd

import bayesprior as bp
from benchmarks.measure import show

ROWS = 1_000_000


def main():
    rng, rows = np.random.default_rng(1), []
    n = rng.integers(1, 41, ROWS)
    table = pd.DataFrame(
        {"subject": np.char.add("s", (np.arange(ROWS) // 500).astype(str)), "n": n}
    )
    table = table.assign(k=rng.integers(0, n + 1), response=rng.random(ROWS).round(4))
    with tempfile.TemporaryDirectory() as folder:
        for name, dialect in {"commas": {}, "semicolons": {"sep": ";", "decimal": ","}}.items():
            table.to_csv(path := f"{folder}/{name}.csv", index=False, **dialect)
            pd.testing.assert_frame_equal(bp.read_trials(path), pd.read_csv(path, **dialect))
            ours, plain = (
                min(timeit.repeat(partial(read, path), number=1, repeat=3))
                for read in (bp.read_trials, partial(pd.read_csv, **dialect))
            )
            rows.append({"dialect": name, "seconds": ours, "pandas": plain, "ratio": ours / plain})
    show("1,000,000 rows", rows)


if __name__ == "__main__":
    main()
