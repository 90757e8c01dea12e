"""An outcome with its covariates: the models that can be built on them, and their fits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from picv.stats import bits, firth, fitter
from picv.stats.baseline import covariate_coefficients
from picv.stats.codings import Terms, build_terms
from picv.stats.general_pairs import fit_pairs
from picv.stats.jit import Array
from picv.stats.lrt import FIELDS

_MILD = 7  # log odds
_CERTAIN = 10  # log odds beyond which the covariates have decided a sample's outcome


@dataclass(frozen=True)
class Problem:
    """Two nested models for the general fitter, with the samples that they can use."""

    design: Array  # see `fitter.padded_design`
    terms: Terms
    usable: Array  # (samples,) bool
    # The covariate-only coefficients, or none if they run away. Ranks are found there, and Firth's fit starts
    # there: its likelihood can have a second mode near a runaway estimate, which R avoids too.
    mild: Array


class Fits(NamedTuple):
    values: Array  # (outcomes, pairs, len(FIELDS))
    theta: Array  # (2, terms): both models' coefficients in the last test
    fitted: Array  # (1,) the cells that its main-effects model does not separate


@dataclass(frozen=True)
class Adjusted:
    outcome: Array  # (samples,) int8
    design: Array  # the intercept, `k` covariates and padding
    k: int
    male: Array  # 1, 0 or NaN
    crossed: bool  # whether the models have covariate x SNP terms
    start: Array  # the covariate-only fit's coefficients

    @classmethod
    def of(cls, outcome: Array, covariates: Array, male: Array, crossed: bool) -> Adjusted:
        """`covariates` (samples, k) must be centred and orthogonal, with unit variance."""
        unfitted = cls(outcome, fitter.padded_design(covariates), covariates.shape[1], male, crossed, np.zeros(0))
        return unfitted.with_outcome(outcome)

    def with_outcome(self, outcome: Array) -> Adjusted:
        outcome = outcome.astype(np.int8)
        return replace(self, outcome=outcome, start=covariate_coefficients(self.design, outcome, self.k))

    @property
    def covariates(self) -> Array:
        return self.design[:, 1 : self.k + 1]

    @cached_property
    def predictor(self) -> Array:
        """The covariate-only log odds."""
        return self.design[:, : self.k + 1] @ self.start

    @cached_property
    def _mild(self) -> bool:
        return bool(np.abs(self.predictor).max() <= _MILD)

    @property
    def explained(self) -> bool:
        """Whether the covariates alone predict every outcome."""
        return bool((np.where(self.outcome, self.predictor, -self.predictor) > _CERTAIN).all())

    def problem(
        self, model: str, on_x: bool, *, crossed: bool = False, main: str | None = None, extra: Array | None = None
    ) -> Problem:
        """`main` codes the main effects otherwise than the product. `extra` is a further covariate, NaN if missing."""
        added = [self.male] * on_x + ([] if extra is None else [extra])
        own = list(range(1, self.k + 1))
        modifiers = own * (self.crossed or crossed) + [self.k + 1] * on_x
        terms = build_terms(model, range(1, self.k + len(added) + 1), modifiers, main)
        mild = self.start[: len(self.start) * self._mild]
        if not added:
            return Problem(self.design, terms, np.ones(len(self.outcome), bool), mild)
        design = fitter.padded_design(np.column_stack([self.covariates, *np.nan_to_num(added)]))
        return Problem(design, terms, ~np.isnan(np.sum(added, axis=0)), mild)

    def fit(
        self,
        problem: Problem,
        planes: Array,
        pairs: Array,
        outcomes: Array | None = None,
        start: Array | None = None,
        estimates: bool = True,
    ) -> Fits:
        """Test `pairs` (pairs, 2) of `planes` on the outcome, or on each of `outcomes` (draws, samples).

        The main-effects model holds the products' coefficients at their values in `start`, if it has any.
        """
        outcomes = self.outcome[None] if outcomes is None else outcomes
        size = len(problem.terms.columns)
        found = Fits(np.empty((len(outcomes), len(pairs), len(FIELDS))), np.zeros((2, size)), np.zeros(1, np.int64))
        rows, fit = fitter.new_workspace(problem.design, size)
        lists = bits.new_cell_lists(len(self.outcome))
        fit_pairs(
            (problem.design, outcomes, bits.to_mask(problem.usable)),
            problem.terms,
            (problem.mild, self.start if start is None else start),
            estimates,
            planes,
            np.ascontiguousarray(pairs, np.int64),
            (rows, fit, lists, firth.new_scratch(rows, fit)),
            tuple(found),  # type: ignore[arg-type]
        )
        return found
