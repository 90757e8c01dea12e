"""The interaction test for many pairs of one cohort: sends each pair to the right fitter."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from picv.stats import bits, firth, fitter
from picv.stats.baseline import Baseline, build_baseline, covariate_coefficients
from picv.stats.batch import CellModel, cell_model, new_batch
from picv.stats.cell_sums import Variants, add_totals
from picv.stats.codings import CELLS, Terms, build_terms
from picv.stats.fast_pairs import screen_pairs
from picv.stats.general_pairs import fit_pairs
from picv.stats.jit import Array, aligned, scratch
from picv.stats.lrt import DF, FIELDS, SEPARATED, STAT


@dataclass(frozen=True)
class Problem:
    """Two nested models for the general fitter, with the samples that they can use."""

    design: Array  # see `fitter.padded_design`
    terms: Terms
    usable: Array  # (samples,) bool


@dataclass(frozen=True)
class Tester:
    """Everything about a screen that no pair changes. Threads share it, and it pickles."""

    outcome: Array  # (samples,) int8
    autosomal: Problem
    x_linked: Problem | None  # None if nobody's sex is known
    start: Array  # the covariate-only fit's coefficients
    cells: CellModel
    baseline: Baseline | None  # None if only the general fitter applies
    separating: bool  # whether the covariates alone make some outcome certain
    explained: bool  # whether the covariates alone predict every outcome

    @classmethod
    def prepare(cls, outcome: Array, covariates: Array, male: Array, model: str, covar_interactions: bool) -> "Tester":
        """`covariates` (samples, k) must be centred and orthogonal, with unit variance. `male` is 1, 0 or NaN."""
        outcome, k = outcome.astype(np.int8), covariates.shape[1]
        columns = list(range(1, k + 1))
        modifiers = columns if covar_interactions else []
        design = fitter.padded_design(covariates)
        start = covariate_coefficients(design, outcome, k)
        predictor = design[:, : k + 1] @ start
        x_linked = None
        if (known := ~np.isnan(male)).any():
            terms = build_terms(model, [*columns, k + 1], [*modifiers, k + 1])
            spare = k + 1 < design.shape[1]  # a column of padding is free, and no autosomal term reads it
            design_x = design if spare else fitter.padded_design(np.column_stack([covariates, male]))
            design_x[:, k + 1] = np.where(known, male, 0)
            x_linked = Problem(design_x, terms, known)
        fast = not modifiers and (start.any() or not k)
        return cls(
            outcome=outcome,
            autosomal=Problem(design, build_terms(model, columns, modifiers), np.ones(len(outcome), bool)),
            x_linked=x_linked,
            start=start,
            cells=cell_model(model),
            baseline=build_baseline(covariates, outcome, predictor, model) if fast else None,
            separating=bool((np.abs(predictor) > 10).any()),
            explained=bool((np.where(outcome, predictor, -predictor) > 10).all()),
        )

    def problem(self, on_x: bool) -> Problem:
        return self.x_linked if on_x and self.x_linked else self.autosomal

    def realigned(self) -> "Tester":
        """This tester, fit for use after unpickling."""
        if self.baseline is None:
            return self
        fields: list[Any] = [aligned(value) if isinstance(value, np.ndarray) else value for value in self.baseline]
        return replace(self, baseline=Baseline(*fields))

    @property
    def _totals_width(self) -> int:
        return self.baseline.rows.shape[1] if self.baseline and self.baseline.exact.shape[1] > 2 else 0

    @property
    def bytes_per_variant(self) -> int:
        return 16 * (bits.word_count(len(self.outcome)) + self._totals_width)

    def new_variants(self, capacity: int) -> Variants:
        return Variants(
            planes=scratch((capacity, 2, bits.word_count(len(self.outcome))), np.uint64),
            commonest=np.zeros(capacity, np.int8),
            totals=scratch((capacity, 2, self._totals_width)),
        )

    def put(self, doses: Array, variants: Variants, first: int) -> Array:
        """Pack (variants, samples) `doses` from row `first`. Returns the tally of `bits.pack`."""
        last = first + len(doses)
        tally = bits.pack(doses, variants.planes[first:last])
        minor_first = np.where(tally[:, [2]] > tally[:, [0]], tally[:, 2::-1], tally[:, :3])
        variants.commonest[first:last] = minor_first.argmax(1)
        if self.baseline and self._totals_width:
            add_totals(self.baseline, variants, first, last, *self._lists())
        return tally

    def _lists(self) -> tuple[Array, Array]:
        words = bits.word_count(len(self.outcome))
        return scratch(words, np.uint64), np.zeros(64 * words + bits.LIST_SLACK, np.int32)

    def test(self, variants: Variants, pairs: Array, on_x: Array) -> Array:
        """(pairs, len(FIELDS)) results for `pairs` (pairs, 2) of rows of `variants`."""
        out = np.full((len(pairs), len(FIELDS)), np.nan)
        if self.baseline:
            out[~on_x] = self._fast(self.baseline, variants, pairs[~on_x])
        undone = (out[:, DF] != 0) & np.isnan(out[:, STAT])
        for problem, chosen in ((self.autosomal, undone & ~on_x), (self.x_linked, on_x)):
            if problem and chosen.any():
                out[chosen] = self._general(problem, variants, pairs[chosen])
        return out

    def _fast(self, baseline: Baseline, variants: Variants, pairs: Array) -> Array:
        out = np.empty((len(pairs), len(FIELDS)))
        space = new_batch(baseline, self.cells)
        screen_pairs(baseline, self.cells, self.autosomal.terms.rays, variants, pairs, *space, out)
        if len(self.cells.codes) == self.cells.main + 1:
            out[:, SEPARATED] = 0  # it takes only pairs with a finite estimate
        return out

    def _general(self, problem: Problem, variants: Variants, pairs: Array) -> Array:
        out = np.empty((len(pairs), len(FIELDS)))
        size = len(problem.terms.columns)
        rows, fit = fitter.new_workspace(problem.design, size)
        lists = *self._lists(), np.zeros(CELLS + 1, np.int64), np.zeros((2, size))
        sample = problem.design, self.outcome, bits.to_mask(problem.usable)
        # Firth's likelihood can have two modes. Start far from a separated covariate's runaway estimate, as R does.
        starts = self.start, self.start * (not self.separating)
        fit_pairs(
            sample,
            problem.terms,
            starts,
            variants.planes,
            pairs,
            rows,
            fit,
            lists,
            firth.new_scratch(rows, fit),
            out,
        )
        return out
