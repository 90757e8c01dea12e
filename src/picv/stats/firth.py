"""Firth's bias-reduced fit, for an interaction whose maximum-likelihood estimate is infinite."""

import numpy as np

from picv.stats.cholesky import forward
from picv.stats.codings import CELLS, Terms
from picv.stats.fitter import MAX_STEPS, Fit, Rows, evaluate, factor_hessian, maximise
from picv.stats.jit import Array, scratch
from picv.stats.routines import routine
from picv.stats.simd import LANES, fma, scalars, splat, vectors

_SETTLED = 1e-7  # the squared change in the coefficients, in standard errors, at which to stop


def new_scratch(rows: Rows, fit: Fit) -> tuple[Array, Array, Array]:
    columns = rows.x.shape[1]
    return scratch(rows.cases.shape), np.zeros((columns, len(fit.theta))), np.zeros((columns, columns))


@routine
def _leverages(rows: Rows, terms: Terms, fit: Fit, cell: int, space: tuple[Array, Array, Array]) -> None:
    """Set the leverage of each sample of `cell`, from the factored Hessian."""
    leverage, root, variance = vectors(space[0], 0), space[1], space[2]
    columns, size = rows.x.shape[1], len(terms.columns)
    for i in range(columns):
        for term in range(size):
            root[i, term] = terms.codes[term, cell] if terms.columns[term] == i else 0.0
        row = scalars(root, i * root.shape[1])
        forward(scalars(fit.hessian, 0), scalars(fit.inverse, 0), row, len(fit.theta), size)
        for j in range(i + 1):
            value = 0.0
            for term in range(size):
                value += root[i, term] * root[j, term]
            variance[i, j] = value if i == j else 2 * value
    weight = vectors(fit.sample, rows.cases.size)
    for block in range(rows.starts[cell], rows.starts[cell + 1]):
        x = vectors(rows.x, block * columns * LANES)
        form = splat(x[0], 0.0)
        for i in range(columns):
            inner, row = splat(form, 0.0), scalars(variance, i * columns)
            for j in range(i + 1):
                inner = fma(x[j], row[j], inner)
            form = fma(inner, x[i], form)
        leverage[block] = form * weight[block]


@routine
def _add_pseudo_data(rows: Rows, leverages: Array, sign: float) -> None:
    cases, trials, leverage = vectors(rows.cases, 0), vectors(rows.trials, 0), vectors(leverages, 0)
    for block in range(rows.starts[CELLS]):
        cases[block] = fma(leverage[block], sign / 2, cases[block])
        trials[block] = fma(leverage[block], sign, trials[block])


@routine
def firth(rows: Rows, terms: Terms, fit: Fit, cells: int, space: tuple[Array, Array, Array]) -> tuple[float, float]:
    """The last term's estimate and standard error, or NaN, starting from `fit.theta`.

    Firth's estimate is the ordinary one after each sample gains half its leverage as a case and half
    as a control. The leverages depend on the estimate, so the two are updated in turn.
    """
    size = len(terms.columns)
    rows.weighted[0] = True
    for _ in range(MAX_STEPS):
        evaluate(rows, terms, fit, cells, -1.0)
        factor_hessian(terms, fit, size, 1e-11)
        se = fit.inverse[size - 1]
        for cell in range(CELLS):
            if cells >> cell & 1:
                _leverages(rows, terms, fit, cell, space)
        _add_pseudo_data(rows, space[0], 1.0)
        evaluate(rows, terms, fit, cells, -1.0)
        before = fit.theta[size - 1], fit.theta[0]
        loglik = maximise(rows, terms, fit, size, cells, _SETTLED, 0.1)
        _add_pseudo_data(rows, space[0], -1.0)
        if np.isnan(loglik):
            break
        if before[0] == fit.theta[size - 1] and before[1] == fit.theta[0]:  # no step was needed
            return before[0] + fit.step[size - 1], se
    return np.nan, np.nan
