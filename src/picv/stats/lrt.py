"""The likelihood-ratio test of two nested models, on the general fitter."""

import numpy as np

from picv.stats.codings import CELLS, Terms
from picv.stats.fitter import Fit, Rows, evaluate, factor_hessian, is_flat, leave_out, maximise, whiten_gradient
from picv.stats.jit import Array
from picv.stats.routines import routine

# The columns of a pair's row of results.
FIELDS = ("n", "n_cases", "min_cell", "r2", "df", "stat", "beta", "se", "score", "score_var", "separated")
N, N_CASES, MIN_CELL, R2, DF, STAT, BETA, SE, SCORE, SCORE_VAR, SEPARATED = range(len(FIELDS))

TOLERANCE = 1e-6  # of each fit's deviance
STEERING = 0.3  # the `slack` where no variance is reported, so that a Hessian need only steer
_ALIASED = 1e-9  # a term is aliased if those before it leave less than this share of its sum of squares


@routine
def outcome_masks(counts: Array) -> tuple[int, int]:
    """The cells that hold controls, and those that hold cases."""
    controls = cases = 0
    for cell in range(CELLS):
        controls |= (counts[cell, 0] > 0) << cell
        cases |= (counts[cell, 1] > 0) << cell
    return controls, cases


@routine
def separated_cells(rays: Array, full: int, controls: int, cases: int) -> tuple[int, int]:
    """The cells that the main (0) or full (1) model sends to a risk of 1, and to a risk of 0.

    At the supremum their samples have likelihood 1, so the fit leaves them out.
    """
    up = down = 0
    if controls != cases:
        for ray in range(len(rays)):
            rises, falls = rays[ray, 1], rays[ray, 2]
            if rays[ray, 0] == full and not (rises & controls or falls & cases) and rises & cases | falls & controls:
                up, down = up | rises, down | falls
    return up & ~down, down & ~up


@routine
def fitted_cells(rays: Array, full: int, controls: int, cases: int) -> int:
    up, down = separated_cells(rays, full, controls, cases)
    return (controls | cases) & ~(up | down)


@routine
def find_rank(rows: Rows, terms: Terms, fit: Fit, cells: int, at: Array) -> int:
    """Mark the aliased terms and return the test's degrees of freedom. No sample's weight may vanish `at` this point."""
    size = len(terms.columns)
    for term in range(size):
        fit.theta[term], fit.aliased[term] = at[term] if term < len(at) else 0.0, False
    leave_out(fit, cells)
    evaluate(rows, terms, fit, cells, -1.0)
    factor_hessian(terms, fit, size, _ALIASED)
    df = 0
    for term in range(size):
        fit.aliased[term] = is_flat(fit, term)
        df += term >= terms.main and not fit.aliased[term]
    return df


@routine
def start_from(fit: Fit, size: int, start: Array) -> bool:
    """Returns whether that changed anything."""
    changed = False
    for term in range(size):
        value = start[term] if term < len(start) and not fit.aliased[term] else 0.0
        changed, fit.theta[term] = changed | (value != fit.theta[term]), value
    return changed


@routine
def likelihood_ratio(
    rows: Rows, terms: Terms, fit: Fit, starts: tuple[Array, Array], slack: float, out: Array, theta: Array
) -> None:
    """Fit both models and set `out` from `DF` on; `STAT` is NaN if a fit failed.

    `starts` are the first terms' values for `find_rank` and for the fit; the same for both saves a pass. `theta` (2, terms) gets both
    models' coefficients. `slack` is the relative error allowed in variances.
    """
    size = len(terms.columns)
    controls, cases = outcome_masks(rows.counts)
    out[DF] = find_rank(rows, terms, fit, controls | cases, starts[0])
    if start_from(fit, size, starts[1]):
        evaluate(rows, terms, fit, controls | cases, slack)
    loglik = 0.0
    for full in range(2):
        used = size if full else terms.main
        cells = fitted_cells(terms.rays, full, controls, cases)
        leave_out(fit, cells)
        loglik = maximise(rows, terms, fit, used, cells, TOLERANCE, slack) - loglik
        for term in range(size):
            theta[full, term] = fit.theta[term] + fit.step[term] if term < used else 0.0
        if not full:
            _score_test(terms, fit, out)
    out[STAT] = 0.0 if loglik < 0 else 2 * loglik
    out[SEPARATED] = controls != cases
    if size - terms.main == 1:
        out[BETA], out[SE] = theta[1, size - 1], fit.inverse[size - 1]


@routine
def _score_test(terms: Terms, fit: Fit, out: Array) -> None:
    size = len(terms.columns)
    factor_hessian(terms, fit, size, _ALIASED)
    whiten_gradient(terms, fit, size)
    if size - terms.main > 1:
        out[SCORE] = 0.0
        for term in range(terms.main, size):
            out[SCORE] += fit.step[term] ** 2
    elif is_flat(fit, size - 1):
        out[SCORE] = out[SCORE_VAR] = 0.0
    else:
        out[SCORE] = fit.step[size - 1] / fit.inverse[size - 1]
        out[SCORE_VAR] = 1 / fit.inverse[size - 1] ** 2


@routine
def describe_cells(counts: Array, out: Array) -> None:
    """Set `out` up to `R2` from the (9, 2) counts, and the rest to NaN."""
    for field in range(len(out)):
        out[field] = np.nan
    n = cases = smallest = 0
    a = b = aa = bb = ab = 0.0
    for cell in range(CELLS):
        count, i, j = counts[cell, 0] + counts[cell, 1], cell // 3, cell % 3
        n, cases = n + count, cases + counts[cell, 1]
        if count and (count < smallest or not smallest):
            smallest = count
        a, b, aa, bb, ab = a + count * i, b + count * j, aa + count * i * i, bb + count * j * j, ab + count * i * j
    out[N], out[N_CASES], out[MIN_CELL] = n, cases, smallest
    out[R2] = (n * ab - a * b) ** 2 / ((n * aa - a * a) * (n * bb - b * b))


@routine
def fit_covariates(rows: Rows, terms: Terms, fit: Fit) -> float:
    """Fit the main model on cell 0, so closely that separated samples end within 1e-9 of certainty."""
    find_rank(rows, terms, fit, 1, fit.theta[:0])
    return maximise(rows, terms, fit, terms.main, 1, 1e-10, 0.01)
