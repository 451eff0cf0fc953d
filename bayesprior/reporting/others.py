"""The pages of a convex estimate and of a recovery study."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from bayesprior import plots
from bayesprior.convex import Estimate
from bayesprior.data.trials import row_numbers
from bayesprior.model.spec import in_words
from bayesprior.planning.recovery import Recovery
from bayesprior.reporting.fits import MOST_ROWS
from bayesprior.reporting.page import Page, drawn

_MEASURES = {
    "error": "Total variation between the estimated prior and the true one: 0 is exact, "
    "and 1 is no overlap.",
    "coverage": "The share of the true prior's mass over which the 90% band holds it.",
    "power": "How often the true strategy was clearly ahead of every rival.",
}


def estimate_page(found: Estimate, reference: Any) -> Page:
    rows, tables = pd.Index(row_numbers(found.trials), name="row"), []
    if "binding" in found.arrays:
        tables.append(
            (
                "Trials that set the slack",
                found.trials.set_axis(rows)[found.arrays["binding"] > 0].iloc[:, :12],
            )
        )
    if found.eta is not None:
        eta = found.eta.set_axis(rows)
        tables.append(
            ("The largest outlier scores", eta[eta.abs().nlargest(MOST_ROWS // 2).index].to_frame())
        )
    caption = "Without error bars, this is one of many priors that fit about as well." * (
        found.se is None
    )
    described = in_words(found.model)
    form = "as the paper prints it" if found.literal else "with each trial scaled by its evidence"
    return Page(
        alerts=[("problem" if found.optimal is False else "note", found.verdict)],
        figures=[]
        if found.prior is None
        else [("The prior", caption, drawn(plots.prior, found, reference=reference))],
        tables=tables,
        model={name: described[name] for name in ("Task", "Response")},
        methods=(
            f"The program {found.program} of Paninski (2005), {form}, on {found.axis.size} cells "
            f"between {found.axis.low:.4g} and {found.axis.high:.4g}. Software: "
            f"bayesprior {version('bayesprior')}."
        ),
    )


def recovery_page(found: Recovery) -> Page:
    failed = f"{len(found.failures):,} simulated experiments failed."
    return Page(
        title="What the experiment would recover",
        alerts=[
            ("problem", f"{failed} The first: {why}") for why in list(found.failures.values())[:1]
        ],
        findings=[
            f"{len(found.runs):,} simulated experiments were fitted, and "
            f"{found.runs['converged'].sum():,} of the fits converged."
        ],
        aside="Bars are standard errors over the runs.",
        figures=[
            (name.capitalize(), caption, drawn(plots.recovery, found, name))
            for name, caption in _MEASURES.items()
            if name in found.runs
        ],
        tables=[("Means over the runs", found.table)],
        model=in_words(found.model),
        methods=f"Seed {found.seed}. Software: bayesprior {version('bayesprior')}.",
    )
