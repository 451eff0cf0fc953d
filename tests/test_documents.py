"""The notebooks and the docs' examples run, from top to bottom."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PROMISES = {
    "README.md": "fit.check().ok",
    "docs/guide.md": "fit.check().ok and len(fits) == 2",
    "docs/extending.md": "fit.check().ok and all("
    "np.allclose(x.summary()['mean'][['trust[dry]', 'trust[wet]', 'creep']], "
    "[0.9, 0.5, 0.4], atol=0.05)"
    " for x in (fit, joint))",
    "docs/tutorial.md": "fit.check().ok and 'shifted' in str(fit.findings())",
    "docs/asking.md": "ranges.questions.trial == 'trial'",
    "docs/gallery.md": "result.best == 'bayesian'",
    "docs/convex.md": "verdict.optimal and abs(estimate.sigma - 0.02) < 0.005",
    "docs/planning.md": "len(design.trials) == 10 and study.table['error'].max() < 0.3",
}
IN_CI = (
    "README.md",
    "docs/asking.md",
    "docs/convex.md",
)  # the other pages compile several models each


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.long
def test_notebook(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize(
    "page", [pytest.param(x, marks=[pytest.mark.long] * (x not in IN_CI)) for x in PROMISES]
)
@pytest.mark.slow
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), names)
    assert eval(PROMISES[page], names)
