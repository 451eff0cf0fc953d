"""Linear programs over the priors that a set of regrets allows, by HiGHS."""

from dataclasses import dataclass

import highspy
import numpy as np

from bayesprior.convex.regrets import Regrets, most_violated
from bayesprior.graphs import Array

TOLERANCE = 1e-7
MOST_RESCALINGS = 30
_NO_PAIRS = np.zeros(0, dtype=int)


class LinearProgram:
    """Over mass ≥ 0 and a bound t: (c + margin · evidence) / scale ≤ t, and total · mass = 1."""

    def __init__(self, regrets: Regrets, total: Array, scale: Array, margin: float = 0.0) -> None:
        self.regrets, self.scale, self.margin, self.pairs = regrets, scale, margin, _NO_PAIRS
        # Each cell's mass is counted in units that give its column entries of order 1.
        self.units = 1 / np.maximum(
            (regrets.likelihood / scale[:, None]).max(axis=0), total + 1e-100
        )
        self.highs, self.cells = highspy.Highs(), len(total)
        self.highs.silent()
        self.highs.setOptionValue("presolve", "off")  # dense rows leave it nothing to remove
        deepest = np.ptp(regrets.other) + np.ptp(regrets.own) + abs(margin) + 1  # that t can go
        self.highs.setOptionValue("simplex_iteration_limit", 20_000)  # rather than cycle for ever
        self.highs.setOptionValue("ipm_iteration_limit", 300)
        self.highs.addVars(
            self.cells + 1, np.r_[np.zeros(self.cells), -deepest], np.full(self.cells + 1, np.inf)
        )
        self._add_rows(np.r_[total * self.units, 0][None], 1, 1)

    def add(self, pairs: Array) -> None:
        rows = self.regrets.matrix(pairs, self.margin, self.scale) * self.units
        self._add_rows(np.column_stack([rows, -np.ones(len(rows))]), -np.inf, 0)
        self.pairs = np.r_[self.pairs, pairs]

    def fix_bound(self) -> None:
        self.highs.changeColBounds(self.cells, 0, 0)

    def minimise(self, of_mass: Array, of_bound: float = 0.0) -> tuple[Array, float] | None:
        """The mass and t at the optimum, or None if HiGHS finds none."""
        costs = np.r_[of_mass * self.units, of_bound]
        self.highs.changeColsCost(len(costs), np.arange(len(costs)), costs)
        while True:
            if not (self._solve("simplex") or self._solve("ipm")):
                return None
            *solution, bound = self.highs.getSolution().col_value
            mass = np.maximum(solution, 0) * self.units
            excess = self.regrets.at(mass) + self.margin * self.regrets.evidence(mass)[:, None]
            broken = most_violated(excess / self.scale[:, None] - bound, self.pairs, TOLERANCE)
            if not broken.size:
                return mass, bound
            self.add(broken)

    def binding(self) -> Array:
        """The pairs whose constraints hold the last optimum where it is."""
        return self.pairs[np.abs(self.highs.getSolution().row_dual[1:]) > 1e-9]

    def _solve(self, method: str) -> bool:
        self.highs.setOptionValue("solver", method)
        self.highs.run()
        return bool(self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal)

    def _add_rows(self, rows: Array, lower: float, upper: float) -> None:
        count, width = rows.shape
        bounds = np.full(count, lower, dtype=float), np.full(count, upper, dtype=float)
        starts, columns = width * np.arange(count), np.tile(np.arange(width), count)
        self.highs.addRows(count, *bounds, rows.size, starts, columns, rows.ravel())


@dataclass(frozen=True)
class Slack:
    value: float  # in the regrets' unit
    mass: Array
    binding: Array  # pairs
    settled: bool


def literal_slack(regrets: Regrets) -> Slack:
    """The largest ε with every c ≤ −ε, over masses that sum to 1."""
    cells, peak = len(regrets.other), regrets.likelihood.max() + 1e-300
    program = LinearProgram(regrets, np.ones(cells), np.full(len(regrets.own), peak))
    solved = program.minimise(np.zeros(cells), 1.0)
    mass, bound = solved or (np.full(cells, 1 / cells), np.nan)
    return Slack(-bound * peak, mass, program.binding() if solved else _NO_PAIRS, bool(solved))


def largest_slack(regrets: Regrets, start: Array, enough: float = np.inf) -> Slack:
    """The same with each c divided by its trial's evidence, which makes it an expected loss.

    A ratio of linear functions has no false optimum, and Dinkelbach's method finds it with a few
    linear programs, each scaled by the evidence under the last one's answer.
    """

    def slack_of(mass: Array) -> float:
        return float(-(regrets.at(mass).max(axis=1) / regrets.evidence(mass)).max())

    mass, slack, binding = start, slack_of(start), _NO_PAIRS
    for _ in range(MOST_RESCALINGS):
        if slack >= enough:
            break
        evidence = regrets.evidence(mass)
        total = (regrets.likelihood / evidence[:, None]).mean(axis=0)
        program = LinearProgram(regrets, total, evidence, slack)
        program.add(binding)
        solved = program.minimise(np.zeros(len(mass)), 1.0)
        if solved is None:
            return Slack(slack, mass, binding, False)
        # A trace of the last answer keeps every trial's evidence above zero.
        better, binding = solved[0] + 1e-6 * mass, program.binding()
        gain = slack_of(better) - slack
        if gain > 0:
            mass, slack = better / better.sum(), slack + gain
        if gain < 1e-3 * abs(slack) + TOLERANCE:
            break
    else:
        return Slack(slack, mass, binding, False)
    return Slack(slack, mass, binding, True)


def mass_ranges(regrets: Regrets, counted: Array, inside: Array) -> tuple[Array, Array]:
    """The least and the most share of each counted cell. `inside` is a prior that is allowed."""
    program = LinearProgram(regrets, counted, regrets.evidence(inside))
    program.fix_bound()
    lowest, highest, seen = np.zeros(len(counted)), counted.copy(), inside
    for sign, ends in ((-1, highest), (1, lowest)):
        for cell in np.flatnonzero(counted):
            unit = np.arange(len(counted)) == cell
            if (sign < 0 or seen[cell] > 0) and (
                solved := program.minimise(sign * unit / program.units)
            ):
                ends[cell], seen = solved[0][cell], np.minimum(seen, solved[0])
    return lowest, highest
