"""The general logistic fitter: any samples, outcome and terms, in double precision.

Samples are grouped by genotype cell. Within a cell every model is a plain regression on the
covariates, so one pass gives each cell's likelihood, gradient and Hessian, and either model's
Newton step is assembled from those. The cost of a pass does not grow with the number of terms.
"""

from typing import NamedTuple

import numpy as np

from picv.stats import simd
from picv.stats.cholesky import backward, factor, forward
from picv.stats.codings import CELLS, Terms
from picv.stats.jit import Array, round_up, scratch
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, Pointer, Vec, absolute, fma, fms, if_above, larger, scalars, splat, total, vectors

MAX_STEPS = 200
TILE_VECTORS = 448  # of the design, worked on at a time: they fit the first-level cache
_FLAT = 1e-11  # least pivot, relative to the diagonal: keeps steps finite under separation


class Rows(NamedTuple):
    """The samples of one fit, in blocks of eight. Each cell starts a block; padding is zero."""

    x: Array  # (blocks, columns, 8)
    cases: Array  # (blocks, 8)
    trials: Array  # (blocks, 8): 1 for a person; other weights need `weighted`
    weighted: Array  # (1,) bool
    starts: Array  # (10,) each cell's first block
    counts: Array  # (9, 2) controls and cases


class Fit(NamedTuple):
    """A fit's state. The `cell_` arrays describe the point last passed to `evaluate`."""

    theta: Array  # (terms,) coefficients
    step: Array  # (terms,)
    hessian: Array  # (terms, terms), factored
    inverse: Array  # (terms,) see `cholesky.factor`
    floor: Array  # (terms,)
    aliased: Array  # (terms,) bool: terms that add nothing to the rank, and stay at zero
    cell_theta: Array  # (9, columns)
    cell_loglik: Array  # (9,)
    cell_gradient: Array  # (9, columns)
    cell_hessian: Array  # (columns, columns, 9)
    sample: Array  # (3, blocks, 8): residual, weight, and the predictor at the last Hessian


def padded_design(covariates: Array) -> Array:
    """(samples, columns): ones, the covariates, and zeros up to a multiple of four."""
    design = np.zeros((len(covariates), round_up(1 + covariates.shape[1], 4)))
    design[:, 0] = 1
    design[:, 1 : 1 + covariates.shape[1]] = covariates
    return design


def new_workspace(design: Array, terms: int) -> tuple[Rows, Fit]:
    blocks, columns = len(design) // LANES + CELLS + 1, design.shape[1]
    rows = Rows(
        x=scratch((blocks, columns, LANES)),
        cases=scratch((blocks, LANES)),
        trials=scratch((blocks, LANES)),
        weighted=np.zeros(1, bool),
        starts=np.zeros(CELLS + 1, np.int64),
        counts=np.zeros((CELLS, 2), np.int64),
    )
    fit = Fit(
        theta=np.zeros(terms),
        step=np.zeros(terms),
        hessian=np.zeros((terms, terms)),
        inverse=np.zeros(terms),
        floor=np.zeros(terms),
        aliased=np.zeros(terms, bool),
        cell_theta=np.zeros((CELLS, columns)),
        cell_loglik=np.zeros(CELLS),
        cell_gradient=np.zeros((CELLS, columns)),
        cell_hessian=np.zeros((columns, columns, CELLS)),
        sample=scratch((3, blocks, LANES)),
    )
    return rows, fit


@routine
def gather(rows: Rows, design: Array, outcome: Array, members: Array, bounds: Array) -> None:
    """Fill `rows` from the samples `members[bounds[c]:bounds[c + 1]]` of each cell c."""
    columns = design.shape[1]
    cases, trials, y = scalars(rows.cases, 0), scalars(rows.trials, 0), scalars(outcome, 0)
    member = scalars(members, 0)
    rows.weighted[0] = False
    slot = 0
    for cell in range(CELLS):
        rows.starts[cell] = slot >> 3
        affected = 0
        for position in range(bounds[cell], bounds[cell + 1]):
            source = scalars(design, member[position] * columns)
            target = scalars(rows.x, (slot & -LANES) * columns + (slot & 7))
            column = 0
            while column < columns:
                target[column * LANES] = source[column]
                target[(column + 1) * LANES] = source[column + 1]
                target[(column + 2) * LANES] = source[column + 2]
                target[(column + 3) * LANES] = source[column + 3]
                column += 4
            cases[slot], trials[slot] = y[member[position]], 1.0
            affected += y[member[position]]
            slot += 1
        rows.counts[cell, 0], rows.counts[cell, 1] = bounds[cell + 1] - bounds[cell] - affected, affected
        if slot & 7:
            x = vectors(rows.x, (slot & -LANES) * columns)
            for column in range(columns):
                x[column] = simd.pick((1 << (slot & 7)) - 1, x[column], 0.0)
        while slot & 7:
            cases[slot] = trials[slot] = 0.0
            slot += 1
    rows.starts[CELLS] = slot >> 3


@inlined
def predictor(x: Pointer, theta: Pointer, columns: int) -> Vec:
    """The linear predictor of one block."""
    even = odd = splat(x[0], 0.0)
    column = 0
    while column < columns:
        even = fma(x[column + 2], theta[column + 2], fma(x[column], theta[column], even))
        odd = fma(x[column + 3], theta[column + 3], fma(x[column + 1], theta[column + 1], odd))
        column += 4
    return even + odd


@inlined
def _likelihood(rows: Rows, fit: Fit, cell: int, first: int, last: int) -> tuple[float, float]:
    """Set residuals and weights. Returns the log-likelihood, and the move since the last Hessian."""
    columns, size = rows.x.shape[1], rows.cases.size
    cases, trials = vectors(rows.cases, 0), vectors(rows.trials, 0)
    residual, weight, anchor = vectors(fit.sample, 0), vectors(fit.sample, size), vectors(fit.sample, 2 * size)
    theta, weighted = scalars(fit.cell_theta, cell * columns), rows.weighted[0]
    loglik = move = splat(cases[0], 0.0)
    product = loglik + 1.0
    for block in range(first, last):
        residual[block] = predictor(vectors(rows.x, block * columns * LANES), theta, columns)
    for block in range(first, last):  # short loops keep more of their steps in flight than one long one
        weight[block] = simd.exp(larger(0.0 - absolute(residual[block]), -600.0))
    for block in range(first, last):
        eta, odds = residual[block], weight[block]
        likely = 1.0 / (1.0 + odds)
        unlikely = odds * likely
        residual[block] = fms(trials[block], if_above(eta, 0.0, likely, unlikely), cases[block])
        weight[block] = trials[block] * likely * unlikely
        loglik = fma(cases[block] - if_above(eta, 0.0, trials[block], 0.0), eta, loglik)
        if weighted:
            loglik = fma(trials[block], simd.log(likely), loglik)
        else:
            product *= fma(odds, trials[block], 1.0)  # each at most 2, so one log serves the tile
        move = larger(move, absolute(eta - anchor[block]))
    return total(loglik - simd.log(product)), simd.largest(move)


@inlined
def _add_gradient(rows: Rows, fit: Fit, cell: int, first: int, last: int) -> None:
    columns = rows.x.shape[1]
    residual = vectors(fit.sample, 0)
    for column in range(0, columns, 4):
        a = b = c = d = splat(residual[0], 0.0)
        for block in range(first, last):
            x, r = vectors(rows.x, (block * columns + column) * LANES), residual[block]
            a, b, c, d = fma(r, x[0], a), fma(r, x[1], b), fma(r, x[2], c), fma(r, x[3], d)
        _add_totals(scalars(fit.cell_gradient, cell * columns + column), 1, a, b, c, d)


@inlined
def _add_totals(target: Pointer, stride: int, a: Vec, b: Vec, c: Vec, d: Vec) -> None:
    target[0] += total(a)
    target[stride] += total(b)
    target[2 * stride] += total(c)
    target[3 * stride] += total(d)


@inlined
def _add_hessian(rows: Rows, fit: Fit, cell: int, first: int, last: int) -> None:
    """The lower triangle, two rows by four columns at a time."""
    columns, size = rows.x.shape[1], rows.cases.size
    weight, anchor = vectors(fit.sample, size), vectors(fit.sample, 2 * size)
    theta = scalars(fit.cell_theta, cell * columns)
    for block in range(first, last):
        anchor[block] = predictor(vectors(rows.x, block * columns * LANES), theta, columns)
    for row in range(0, columns, 2):
        for column in range(0, row + 2, 4):
            a = b = c = d = e = f = g = h = splat(weight[0], 0.0)
            for block in range(first, last):
                left = vectors(rows.x, (block * columns + row) * LANES)
                x = vectors(rows.x, (block * columns + column) * LANES)
                u, v = weight[block] * left[0], weight[block] * left[1]
                a, b, c, d = fma(u, x[0], a), fma(u, x[1], b), fma(u, x[2], c), fma(u, x[3], d)
                e, f, g, h = fma(v, x[0], e), fma(v, x[1], f), fma(v, x[2], g), fma(v, x[3], h)
            corner = (row * columns + column) * CELLS + cell
            _add_totals(scalars(fit.cell_hessian, corner), CELLS, a, b, c, d)
            _add_totals(scalars(fit.cell_hessian, corner + columns * CELLS), CELLS, e, f, g, h)


@routine
def spread_theta(terms: Terms, fit: Fit) -> None:
    """Turn the model's coefficients into each cell's own."""
    for index in range(fit.cell_theta.size):
        scalars(fit.cell_theta, 0)[index] = 0.0
    for term in range(len(terms.columns)):
        for cell in range(CELLS):
            fit.cell_theta[cell, terms.columns[term]] += terms.codes[term, cell] * fit.theta[term]


@routine
def evaluate(rows: Rows, terms: Terms, fit: Fit, cells: int, slack: float) -> bool:
    """Pass over the samples of `cells` at `fit.theta`. Returns whether any Hessian was renewed.

    A cell keeps its Hessian while no predictor has moved by more than `slack`, since it is then
    within a factor exp(slack) of the true one. A negative slack renews all.
    """
    columns = rows.x.shape[1]
    tile = max(16, TILE_VECTORS // columns)
    renewed = False
    spread_theta(terms, fit)
    for cell in range(CELLS):
        if not cells >> cell & 1:
            continue
        start, end = rows.starts[cell], rows.starts[cell + 1]
        loglik = move = 0.0
        for column in range(columns):
            fit.cell_gradient[cell, column] = 0.0
        for first in range(start, end, tile):
            part, moved = _likelihood(rows, fit, cell, first, min(first + tile, end))
            loglik, move = loglik + part, larger(move, moved)
            _add_gradient(rows, fit, cell, first, min(first + tile, end))
        fit.cell_loglik[cell] = loglik
        if not move <= slack:
            renewed = True
            for entry in range(columns * columns):
                scalars(fit.cell_hessian, cell)[entry * CELLS] = 0.0
            for first in range(start, end, tile):
                _add_hessian(rows, fit, cell, first, min(first + tile, end))
    return renewed


@routine
def leave_out(fit: Fit, cells: int) -> None:
    """Make all cells but `cells` count for nothing until they are evaluated afresh."""
    for cell in range(CELLS):
        if not cells >> cell & 1:
            fit.cell_loglik[cell] = 0.0
            for column in range(fit.cell_gradient.shape[1]):
                fit.cell_gradient[cell, column] = 0.0
            for entry in range(fit.cell_hessian.size // CELLS):
                scalars(fit.cell_hessian, cell)[entry * CELLS] = 0.0


@routine
def factor_hessian(terms: Terms, fit: Fit, size: int, least_pivot: float) -> None:
    """Assemble and factor the Hessian of the first `size` terms."""
    stride, columns = len(fit.theta), fit.cell_hessian.shape[0]
    hessian, column_of = scalars(fit.hessian, 0), scalars(terms.columns, 0)
    for row in range(size):
        left = scalars(terms.codes, row * CELLS)
        for term in range(row + 1):
            right = scalars(terms.codes, term * CELLS)
            i, j = max(column_of[row], column_of[term]), min(column_of[row], column_of[term])
            entry = scalars(fit.cell_hessian, (i * columns + j) * CELLS)
            value = 0.0
            for cell in range(CELLS):
                value = fma(left[cell] * right[cell], entry[cell], value)
            hessian[row * stride + term] = value
        fit.floor[row] = np.inf if fit.aliased[row] else least_pivot * hessian[row * stride + row] + 1e-13
    factor(hessian, scalars(fit.inverse, 0), scalars(fit.floor, 0), stride, 0, size)


@inlined
def is_flat(fit: Fit, term: int) -> bool:
    """Whether the last factoring found no curvature in `term` beyond the terms before it."""
    return not fit.inverse[term] ** 2 * fit.floor[term] < 0.999


@routine
def whiten_gradient(terms: Terms, fit: Fit, size: int) -> None:
    """Set `fit.step` to the gradient in standard errors, each term given those before it."""
    for term in range(size):
        value = 0.0
        for cell in range(CELLS):
            value += terms.codes[term, cell] * fit.cell_gradient[cell, terms.columns[term]]
        fit.step[term] = value
    forward(scalars(fit.hessian, 0), scalars(fit.inverse, 0), scalars(fit.step, 0), len(fit.theta), size)


@inlined
def _loglik(fit: Fit) -> float:
    value = 0.0
    for cell in range(CELLS):
        value += fit.cell_loglik[cell]
    return value


@routine
def maximise(rows: Rows, terms: Terms, fit: Fit, size: int, cells: int, tolerance: float, slack: float) -> float:
    """Newton's method on the first `size` terms, from the point last evaluated.

    Returns the supremum of the log-likelihood, or NaN. It stops when twice the predicted gain is under
    `tolerance`, and leaves that last step in `fit.step`, not taken. Under separation each step gains
    a fixed share of what is left, so the supremum is reached although some coefficients keep growing.
    """
    renewed = True
    for _ in range(MAX_STEPS):
        loglik = _loglik(fit)
        if renewed:
            factor_hessian(terms, fit, size, _FLAT)
        whiten_gradient(terms, fit, size)
        decrement = 0.0
        for term in range(size):
            decrement += fit.step[term] ** 2
        backward(scalars(fit.hessian, 0), scalars(fit.inverse, 0), scalars(fit.step, 0), len(fit.theta), size)
        if decrement < tolerance:
            return loglik + decrement / 2
        renewed = False
        length, taken = min(1.0, (4.0 - 4.0 * loglik) / decrement), 0.0  # no gain can exceed -loglik
        while True:
            for term in range(size):
                fit.theta[term] += (length - taken) * fit.step[term]
            renewed |= evaluate(rows, terms, fit, cells, slack)
            if _loglik(fit) >= loglik + 0.05 * length * decrement + 1e-12 * loglik - 1e-12:
                break
            length, taken = length / 4, length
            if not length > 1e-20:
                return np.nan
    return np.nan
