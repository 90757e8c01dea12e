"""Fit both models on each part of many splits of one pair, and score the training fit on both parts."""

import numpy as np

from picv.stats import fitter, simd
from picv.stats.adjusted import Problem
from picv.stats.codings import CELLS, Terms
from picv.stats.fitter import Fit, Rows, gather, predictor, spread_theta
from picv.stats.jit import Array, kernel, scratch
from picv.stats.lrt import DF, FIELDS, STAT, STEERING, likelihood_ratio, outcome_masks, separated_cells
from picv.stats.pvalues import log_p
from picv.stats.routines import inlined
from picv.stats.simd import LANES, scalars, vectors

_MEASURES = 5  # sensitivity, specificity, PPV, NPV and AUC
_CERTAIN = 40.0  # added to the log odds of a separated cell
# A prediction is one sortable word: its part, its log odds in fixed point, and the true outcome.
_RANGE, _SCALE, _TEST_PART = 63.0, 2.0**23, 1 << 31


@inlined
def _predict(
    rows: Rows, terms: Terms, fit: Fit, theta: Array, training: Array, part: int, keys: Array, first: int
) -> None:
    """Write both models' keys for the samples of `rows`, given the training part's counts."""
    columns = rows.x.shape[1]
    controls, cases = outcome_masks(training)
    eta, outcome = vectors(fit.sample, 0), scalars(rows.cases, 0)
    for full in range(2):
        for model in range(full + 1):  # a cell unseen in training keeps the main-effects prediction
            cells = controls | cases if model else ~(controls | cases) if full else -1
            up, down = separated_cells(terms.rays, model, controls, cases)
            for term in range(len(fit.theta)):
                fit.theta[term] = theta[model, term]
            spread_theta(terms, fit)
            position = first
            for cell in range(CELLS):
                start, count = rows.starts[cell], rows.counts[cell, 0] + rows.counts[cell, 1]
                if cells >> cell & 1:
                    push = _CERTAIN * ((up >> cell & 1) - (down >> cell & 1))
                    for block in range(start, rows.starts[cell + 1]):
                        value = predictor(
                            vectors(rows.x, block * columns * LANES), scalars(fit.cell_theta, cell * columns), columns
                        )
                        value = simd.larger(value + push, -_RANGE)
                        eta[block] = simd.fma(
                            simd.if_above(value, _RANGE, _RANGE, value), _SCALE, _RANGE * _SCALE + 0.5
                        )
                    key, level = scalars(keys[full], position), scalars(fit.sample, start * LANES)
                    for index in range(count):
                        key[index] = (
                            part * _TEST_PART + 2 * np.int32(level[index]) + np.int32(outcome[start * LANES + index])
                        )
                position += count


@kernel
def _fit_splits(
    sample: tuple[Array, Array],
    terms: Terms,
    by_cell: tuple[Array, Array, Array],
    splits: Array,
    parts: tuple[Rows, Rows],
    fit: Fit,
    lists: tuple[Array, Array, Array, Array],
    tests: Array,
    keys: Array,
) -> None:
    design, outcome = sample
    order, ids, cell_bounds = scalars(by_cell[0], 0), scalars(by_cell[1], 0), by_cell[2]
    members, bounds, theta, start = lists
    for repeat in range(len(splits)):
        trains, to_train, to_test = scalars(splits[repeat], 0), scalars(members[0], 0), scalars(members[1], 0)
        trained = 0
        for cell in range(CELLS):
            for position in range(cell_bounds[cell], cell_bounds[cell + 1]):
                to_train[trained] = to_test[position - trained] = ids[position]
                trained += trains[order[position]]
            bounds[0, cell + 1], bounds[1, cell + 1] = trained, cell_bounds[cell + 1] - trained
        for part in range(2):
            # The start saw everyone, but only a runaway estimate could remember it, and it has none.
            gather(parts[part], design, outcome, members[part], bounds[part])
            likelihood_ratio(parts[part], terms, fit, (start, start), STEERING, tests[repeat, part], theta[part])
            _predict(parts[part], terms, fit, theta[0], parts[0].counts, part, keys[repeat], part * trained)


@kernel
def _measure(keys: Array, trained: Array, cutoff: float, out: Array) -> None:
    """`out` (repeats, 2 models, 2 parts, measures) from sorted keys. A NaN `cutoff` is the training share."""
    for repeat in range(len(keys)):
        for full in range(2):
            key, threshold = scalars(keys[repeat, full], 0), 0.0
            for part in range(2):
                first, last = (trained[repeat], keys.shape[2]) if part else (0, trained[repeat])
                cases = wins = tied = tied_controls = 0
                level = -1
                for index in range(first, last):  # within a level, controls sort first
                    case, here = key[index] & 1, key[index] >> 1
                    tied_controls = tied_controls * (here == level) + 1 - case
                    wins, tied = wins + case * (index - first - cases), tied + case * tied_controls
                    cases, level = cases + case, here
                controls = last - first - cases
                if not part:
                    share = cases / (cases + controls) if np.isnan(cutoff) else cutoff
                    threshold = (np.log(share / (1 - share)) + 1e-6 + _RANGE) * _SCALE  # a tie is not above
                above = found = 0
                for index in range(first, last):
                    predicted = (key[index] & (_TEST_PART - 1)) >> 1 > threshold
                    above, found = above + predicted, found + predicted * (key[index] & 1)
                cleared, row = controls - (above - found), out[repeat, full, part]
                row[0], row[1], row[2] = found / cases, cleared / controls, found / above
                row[3], row[4] = cleared / (last - first - above), (wins - tied / 2) / (cases * controls)


class CrossValidator:
    """Scratch space and data for one pair. `cell` gives the cell of each of the design's rows `samples`."""

    def __init__(self, problem: Problem, outcome: Array, samples: Array, cell: Array) -> None:
        design, terms = problem.design, problem.terms
        self.sample, self.terms, self.is_case = (design, outcome), terms, outcome[samples] > 0
        order = np.argsort(cell.astype(np.int8), kind="stable").astype(np.int32)
        bounds = np.concatenate([[0], np.cumsum(np.bincount(cell, minlength=CELLS))])
        self.by_cell = order, samples[order].astype(np.int32), bounds
        size = len(terms.columns)
        (train, self.fit), (test, _) = (fitter.new_workspace(design, size) for _ in range(2))
        self.parts = train, test
        members = scratch((2, len(samples) + 1), np.int32)
        self.lists = members, np.zeros((2, CELLS + 1), np.int64), np.zeros((2, 2, size)), problem.mild

    def run(self, splits: Array, cutoff: float | None) -> Array:
        """Results for `splits` (repeats, samples), which are True for training.

        They are (repeats, 2 models, 14): both parts' sizes, both parts' p, then each part's measures.
        """
        repeats, samples = splits.shape
        tests, keys = np.zeros((repeats, 2, len(FIELDS))), np.empty((repeats, 2, samples), np.uint32)
        _fit_splits(self.sample, self.terms, self.by_cell, splits, self.parts, self.fit, self.lists, tests, keys)
        keys.sort()
        trained, measures = np.count_nonzero(splits, axis=1), np.empty((repeats, 2, 2, _MEASURES))
        _measure(keys, trained, np.nan if cutoff is None else float(cutoff), measures)
        affected = np.count_nonzero(splits & self.is_case, axis=1)
        affected = np.column_stack([affected, np.count_nonzero(self.is_case) - affected])
        sizes = np.column_stack([trained, samples - trained])
        failed = np.isnan(tests[:, :, STAT]) | (affected == 0) | (affected == sizes)
        measures[failed[:, 0]] = np.nan
        p = np.where(failed, np.nan, np.exp(log_p(tests[:, :, STAT], tests[:, :, DF])).reshape(repeats, 2))
        shared = np.repeat(np.hstack([sizes, p])[:, None], 2, axis=1)
        return np.concatenate([shared, measures.reshape(repeats, 2, -1)], axis=2)
