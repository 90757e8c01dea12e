"""A closer look at one pair: its fits, bootstrap, refits and odds by cell."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from picv.stats import bits
from picv.stats.adjusted import Adjusted, Fits, Problem
from picv.stats.codings import CELLS, joint_cells
from picv.stats.jit import Array
from picv.stats.lrt import STAT
from picv.stats.resampling import TIE, expit, sequential_p

_THE_PAIR = np.array([[0, 1]])


@dataclass(frozen=True)
class OnePair:
    adjusted: Adjusted
    doses: Array  # (2, samples) int8 copies of the effect alleles; negative if missing
    model: str
    on_x: bool

    @cached_property
    def problem(self) -> Problem:
        return self.adjusted.problem(self.model, self.on_x)

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """The samples that the test uses, and the cell of each."""
        return joint_cells(self.doses, self.problem.usable)

    @cached_property
    def _planes(self) -> Array:
        return bits.pack(self.doses)

    def _fit(self, problem: Problem, **settings: Any) -> Fits:
        return self.adjusted.fit(problem, self._planes, _THE_PAIR, **settings)

    def test(self) -> Array:
        """`lrt.FIELDS`."""
        return self._fit(self.problem).values[0, 0]

    def refit(self, **changes: Any) -> Array:
        """The same for a changed `Adjusted.problem`; only `STAT` and `DF` are to be used."""
        return self._fit(self.adjusted.problem(self.model, self.on_x, **changes), estimates=False).values[0, 0]

    @cached_property
    def _fits(self) -> Fits:
        return self._fit(self.problem, estimates=False)

    @cached_property
    def _rows(self) -> Array:
        return self.problem.design[self.cells[0]]

    def _predictor(self, theta: Array) -> Array:
        terms = self.problem.terms
        by_cell = np.zeros((self._rows.shape[1], CELLS))
        np.add.at(by_cell, terms.columns, terms.codes * theta[:, None])
        return np.einsum("ij,ij->i", self._rows, by_cell.T[self.cells[1]])

    @cached_property
    def _open(self) -> Array:
        """Which samples lie in cells that the main-effects model does not separate."""
        return (self._fits.fitted[0] >> self.cells[1] & 1).astype(bool)

    @cached_property
    def _null_predictor(self) -> Array:
        return self._predictor(self._fits.theta[0])

    @cached_property
    def null_risk(self) -> Array:
        """The main-effects model's risk for each of the test's samples."""
        return np.where(self._open, expit(self._null_predictor), self.adjusted.outcome[self.cells[0]])

    def main_design(self) -> Array:
        """(samples, terms) of the main-effects model."""
        terms = self.problem.terms
        return self._rows[:, terms.columns[: terms.main]] * terms.codes[: terms.main].T[self.cells[1]]

    def bootstrap(self, rng: np.random.Generator, most: int) -> float:
        """The p of the statistic among outcomes drawn from the main-effects model."""
        risk, bar = np.zeros(len(self.adjusted.outcome)), self._fits.values[0, 0, STAT] - TIE
        risk[self.cells[0]] = self.null_risk

        def reaches(outcomes: Array) -> Array:
            return ~(self._fit(self.problem, outcomes=outcomes, estimates=False).values[:, 0, STAT] < bar)

        return sequential_p(risk, reaches, rng, most)

    def noncentrality(self, beta: float) -> float:
        """The statistic of the data to be expected if a 1-df interaction were `beta`.

        The other terms are refitted around it. Those expected data then have the same main-effects
        fit as the real ones, so the statistic is twice the divergence between the two sets of risks.
        """
        start = np.zeros(len(self.problem.terms.columns))
        start[: len(self.adjusted.start)], start[-1] = self.adjusted.start, beta
        fits = self._fit(self.problem, start=start, estimates=False)
        fits.theta[0, -1] = beta
        true, null = self._predictor(fits.theta[0])[self._open], self._null_predictor[self._open]
        risk, own = expit(true), np.logaddexp(0, true)
        return max(0.0, 2 * float((risk * (true - null) - own + np.logaddexp(0, null)).sum()))

    def counts(self) -> Array:
        """(3, 3, 2) controls and cases."""
        samples, cell = self.cells
        return np.bincount(2 * cell + self.adjusted.outcome[samples], minlength=2 * CELLS).reshape(3, 3, 2)

    def cell_odds(self) -> tuple[Array, Array]:
        """(3, 3) adjusted log odds relative to the largest cell, and each cell's own standard error.

        Both are NaN in a cell that lacks cases or controls.
        """
        free = OnePair(replace(self.adjusted, crossed=False), self.doses, "genotypic", self.on_x)
        theta, counts = free._fits.theta[1], self.counts().reshape(CELLS, 2)
        predictor, cell = free._predictor(theta), self.cells[1]
        shared = free._predictor(theta * (free.problem.terms.codes == 1).all(1))
        risk, mixed = expit(predictor), np.where(counts.all(1), 1, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            offsets = mixed * np.bincount(cell, predictor - shared, CELLS) / counts.sum(1)
            errors = mixed / np.sqrt(np.bincount(cell, risk * (1 - risk), CELLS))
        return (offsets - offsets[(counts.sum(1) * counts.all(1)).argmax()]).reshape(3, 3), errors.reshape(3, 3)
