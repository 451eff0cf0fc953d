"""Redraw every picture and rerun every notebook: python docs/pictures.py [page or notebook ...]

A page's Python examples run in order, and a picture is of the example just above it.
"""

import contextlib
import re
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib as mpl
import nbformat
from matplotlib import pyplot
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"```python\n(.*?)```\s*(?:-->\s*)?(?:!\[[^\]]*\]\(([^)]+)\))?", re.DOTALL)
PAGES = ("tutorial", "ideas", "gallery")


def draw(page):
    names = {}
    for code, picture in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        exec(code, names)
        if picture:
            pyplot.savefig(page.parent / picture, dpi=100, bbox_inches="tight")
        pyplot.close("all")


def rerun(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=1800, record_timing=False).execute()
    for cell in (each for each in notebook.cells if each.cell_type == "code"):
        # Progress bars and warnings would carry the paths of whoever ran it.
        cell.outputs = [
            each
            for each in cell.outputs
            if each.get("name") != "stderr"
            and "nutpie" not in each.get("data", {}).get("text/html", "")
        ]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    mpl.use("Agg")
    every = [*(ROOT / "docs" / f"{name}.md" for name in PAGES), *ROOT.glob("notebooks/*.ipynb")]
    for each in [Path(name).resolve() for name in sys.argv[1:]] or every:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            shutil.copytree(ROOT / "examples", "examples")
            (draw if each.suffix == ".md" else rerun)(each)
