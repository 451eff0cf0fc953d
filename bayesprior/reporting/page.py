"""One HTML file that needs no network."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from bayesprior.data.files import PathLike, atomic_write
from bayesprior.plots.style import SIZE

type Picture = tuple[str, str, Figure]  # with its title and caption

_TEMPLATES = Environment(loader=PackageLoader("bayesprior.reporting"), autoescape=True)
# Text stays text, so that an editor can change it and a browser can draw any script.
_VECTOR: Any = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.family": ["DejaVu Sans", "sans-serif"],
}


@dataclass(frozen=True)
class Page:
    """Each of `alerts` and `diagnostics` has a standing: "ok", "problem" or "note"."""

    title: str = "What the responses say"
    alerts: Sequence[tuple[str, str]] = ()
    findings: Sequence[str] = ()
    aside: str = ""
    figures: Sequence[Picture] = ()
    diagnostics: Sequence[tuple[str, str]] = ()
    tables: Sequence[tuple[str, pd.DataFrame]] = ()
    model: Mapping[str, str] = field(default_factory=dict)
    methods: str = ""
    references: Sequence[str] = ()
    source: str = ""  # the name of the data's file

    def html(self, template: str) -> str:
        figures = [(title, caption, _data_url(figure)) for title, caption, figure in self.figures]
        tables = [(title, _html(table)) for title, table in self.tables if len(table)]
        return _TEMPLATES.get_template(template).render(
            vars(self) | {"figures": figures, "tables": tables}
        )

    def write(self, path: PathLike, overwrite: bool) -> Path:
        with atomic_write(path, overwrite) as scratch:
            scratch.write_text(self.html("report.html"), encoding="utf-8")
        return Path(path)


def drawn(plot: Callable[..., Any], *args: Any, **options: Any) -> Figure:
    figure = Figure(SIZE, layout="constrained")
    plot(*args, ax=figure.add_subplot(), **options)
    return figure


def write_pdf(figure: Figure, path: PathLike, overwrite: bool) -> None:
    with atomic_write(path, overwrite) as scratch, mpl.rc_context(_VECTOR):
        figure.savefig(scratch, format="pdf", metadata={"CreationDate": None})


def _html(table: pd.DataFrame) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")

    formats: Any = {"r_hat": "{:.3f}".format}
    return table.reset_index(
        names=None if any(table.index.names) else "", allow_duplicates=True
    ).to_html(float_format=number, formatters=formats, border=0, na_rep="", index=False)


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    with mpl.rc_context(_VECTOR):
        figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
