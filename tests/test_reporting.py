import json
import os
import re
import shutil
import subprocess
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

import bayesprior as bp
from bayesprior.core.axis import LogAxis
from bayesprior.plots.style import theta_axis
from bayesprior.reporting import tables


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_plots_draw_the_fit_on_the_given_axes(fit, trials):
    _, (left, middle, right) = pyplot.subplots(1, 3)
    assert bp.plots.prior(fit, ax=left, reference=stats.beta(2, 2)) is left
    mean, dashed = (line.get_ydata() for line in left.lines)
    np.testing.assert_allclose(mean, fit.posterior["prior"].mean(["chain", "draw"]))
    np.testing.assert_allclose(dashed, stats.beta(2, 2).pdf(fit.posterior["theta"]), atol=1e-3)
    np.testing.assert_allclose(
        bp.plots.responses(fit, ax=middle).collections[0].get_offsets()[:, 1], trials.response
    )
    np.testing.assert_allclose(
        bp.plots.outliers(fit, ax=right).collections[1].get_offsets()[:, 1], fit.outliers().eta
    )


@pytest.mark.slow
def test_the_report_is_self_contained_and_keeps_labels_as_text(study_fit, tmp_path):
    page = bp.report(study_fit, tmp_path / "report.html", reference=stats.uniform()).read_text()
    assert len(re.findall('src="data:image/svg', page)) == page.count("src=") == 6
    assert "http" not in re.sub('src="[^"]*"', "", page)
    assert "<b>x</b>" not in page
    assert "differ at the 90% level" in page
    with pytest.raises(bp.InputError, match="already exists"):
        bp.report(study_fit, tmp_path / "report.html")


@pytest.mark.slow
def test_the_report_leads_with_a_failure_to_converge(coin, trials, tmp_path):
    with pytest.warns(bp.FitWarning):
        poor = coin.fit(trials, draws=20, retries=0, seed=1)
    page = bp.report(poor, tmp_path / "report.html").read_text()
    assert page.index("has not converged") < page.index("prior has a mean")


def test_cells_that_a_spreadsheet_would_run_stay_text(tmp_path):
    tables.write_csv(
        pd.DataFrame({"=head": ["=1+1", "@x", "-3", "+", "ok"]}), tmp_path / "t.csv", False
    )
    assert (tmp_path / "t.csv").read_text().split() == ["'=head", "'=1+1", "'@x", "-3", "+", "ok"]


@pytest.mark.slow
def test_scores_never_replace_a_column_of_the_user(coin, trials):
    table = tables.trials(coin.fit(trials.assign(eta="mine"), seed=1))
    assert (table["eta"] == "mine").all()
    assert table["fitted_eta"].std() == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_the_report_in_a_browser(study_fit, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    page = bp.report(study_fit, tmp_path / "report.html")
    probe = (
        "<script>onload = () => document.title = JSON.stringify({drawn: [...document.images].map("
        "i => i.naturalWidth), labels: [...document.querySelectorAll('td b')].length, spill: "
        "document.documentElement.scrollWidth - innerWidth})</script>"
    )
    page.write_text(page.read_text() + probe)
    flags = "headless dump-dom disable-gpu disable-quic no-first-run disable-sync"
    flags += " disable-background-networking disable-component-update"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/profile",
    ]
    shown = subprocess.run(
        [*line, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    found = json.loads(re.search("<title>(.*?)</title>", shown.stdout)[1])
    assert len(found["drawn"]) == 6 and min(found["drawn"]) > 300
    assert found["labels"] == 0 and found["spill"] <= 0


def test_models_and_fits_in_a_notebook(fit):
    assert "&lt;k&gt;" in bp.Model(bp.tasks.Binomial(k="<k>"))._repr_html_()
    assert "prior_mean" in fit._repr_html_() and "converged" in fit._repr_html_()


@pytest.mark.parametrize("window", [(0.7, 1.6), (0.5, 12), (1, 3000)])
def test_a_log_axis_has_several_labels_and_none_overlap(window):
    ax = Figure().add_subplot()
    theta_axis(ax, SimpleNamespace(axis=LogAxis(*window, 64), spec=None))
    ax.figure.draw_without_rendering()
    labels = ax.get_xticklabels(which="both")
    shown = [x for x in labels if x.get_text() and window[0] <= x.get_position()[0] <= window[1]]
    boxes = [each.get_window_extent() for each in shown]
    assert len(boxes) >= 3
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_no_file_gets_the_name_of_another_format(fit, tmp_path):
    with pytest.raises(bp.InputError, match=r"a \.html file"):
        bp.report(fit, tmp_path / "report.pdf")
    with pytest.raises(bp.InputError, match=r"a \.csv file"):
        tables.write_csv(fit.trials, tmp_path / "trials.xlsx", False)
    assert not list(tmp_path.iterdir())
