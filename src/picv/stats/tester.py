"""The interaction test for many pairs of one cohort: sends each pair to the right fitter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from picv.stats import bits
from picv.stats.adjusted import Adjusted, Problem
from picv.stats.baseline import Baseline, build_baseline
from picv.stats.batch import cell_model, new_batch
from picv.stats.cell_sums import Variants, add_totals
from picv.stats.fast_pairs import screen_pairs
from picv.stats.jit import Array, aligned, scratch
from picv.stats.lrt import DF, FIELDS, SEPARATED, STAT
from picv.stats.pvalues import log_p

_FEW_PAIRS = 64  # for fewer, the screening kernel's tables cost more than they save
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Tester:
    """Everything about a screen that no pair changes. Threads share it, and it pickles."""

    adjusted: Adjusted
    model: str
    baseline: Baseline | None = None  # None if only the general fitter applies

    @classmethod
    def prepare(cls, adjusted: Adjusted, model: str) -> Tester:
        if adjusted.k and (adjusted.crossed or not adjusted.start.any()):
            return cls(adjusted, model)
        return cls(adjusted, model, build_baseline(adjusted.covariates, adjusted.outcome, adjusted.predictor, model))

    @property
    def samples(self) -> int:
        return len(self.adjusted.outcome)

    @cached_property
    def _autosomal(self) -> Problem:
        return self.adjusted.problem(self.model, False)

    @cached_property
    def _x_linked(self) -> Problem:
        return self.adjusted.problem(self.model, True)

    def realigned(self) -> Tester:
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
        return 16 * (bits.word_count(self.samples) + self._totals_width)

    def new_variants(self, capacity: int) -> Variants:
        return Variants(
            planes=scratch((capacity, 2, bits.word_count(self.samples)), np.uint64),
            commonest=np.zeros(capacity, np.int8),
            totals=scratch((capacity, 2, self._totals_width)),
        )

    def put(self, doses: Array, variants: Variants, first: int) -> Array:
        """Pack (variants, samples) `doses` from row `first`. Returns the tally of `bits.pack_minor`."""
        last = first + len(doses)
        tally = bits.pack_minor(doses, variants.planes[first:last])
        minor_first = np.where(tally[:, [2]] > tally[:, [0]], tally[:, 2::-1], tally[:, :3])
        variants.commonest[first:last] = minor_first.argmax(1)
        self._add_totals(variants, first, last)
        return tally

    def _add_totals(self, variants: Variants, first: int, last: int) -> None:
        if self.baseline and self._totals_width:
            add_totals(self.baseline, variants, first, last, *bits.new_lists(self.samples))

    def adopt(self, variants: Variants) -> Variants:
        """Variants that another tester packed, with this one's totals."""
        own = variants._replace(totals=scratch((len(variants.planes), 2, self._totals_width)))
        self._add_totals(own, 0, len(own.planes))
        return own

    def _problems(self, autosomal: Array, on_x: Array) -> Iterator[tuple[Problem, Array]]:
        if autosomal.any():
            yield self._autosomal, autosomal
        if on_x.any() and self._x_linked.usable.any():
            yield self._x_linked, on_x

    def test(self, variants: Variants, pairs: Array, on_x: Array, estimates: bool = True) -> Array:
        """(pairs, len(FIELDS)) results for `pairs` (pairs, 2) of rows of `variants`. All NaN on X if no sex is known."""
        out = np.full((len(pairs), len(FIELDS)), np.nan)
        if self.baseline:
            out[~on_x] = self._fast(self.baseline, variants, pairs[~on_x])
        undone = (out[:, DF] != 0) & np.isnan(out[:, STAT])
        for problem, chosen in self._problems(undone & ~on_x, on_x):
            out[chosen] = self.adjusted.fit(problem, variants.planes, pairs[chosen], estimates=estimates).values[0]
        return out

    def _fast(self, baseline: Baseline, variants: Variants, pairs: Array) -> Array:
        out, cells = np.empty((len(pairs), len(FIELDS))), cell_model(self.model)
        screen_pairs(baseline, cells, self._autosomal.terms.rays, variants, pairs, *new_batch(baseline, cells), out)
        if len(cells.codes) == cells.main + 1:
            out[:, SEPARATED] = 0  # it takes only pairs with a finite estimate
        return out

    def least_log_p(self, variants: Variants, pairs: Array, on_x: Array, outcomes: Array) -> Array:
        """For each of `outcomes` (draws, samples) in place of the real one, the log of the pairs' smallest p."""

        def least(values: Array) -> Array:
            return np.nan_to_num(log_p(values[..., STAT], values[..., DF])).reshape(values.shape[:-1]).min(-1)

        found = np.zeros(len(outcomes))
        if len(pairs) < _FEW_PAIRS:
            for problem, chosen in self._problems(~on_x, on_x):
                fits = self.adjusted.fit(problem, variants.planes, pairs[chosen], outcomes, estimates=False)
                found = np.minimum(found, least(fits.values))
            return found
        for draw, outcome in enumerate(outcomes):
            tester = Tester.prepare(self.adjusted.with_outcome(outcome), self.model)
            own = tester.adopt(variants)
            for start in range(0, len(pairs), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                found[draw] = min(found[draw], least(tester.test(own, pairs[chunk], on_x[chunk], estimates=False)))
        return found
