"""Test pairs on the general fitter: refits, resampled outcomes, and what the screening kernel cannot vouch for."""

import numpy as np

from picv.stats.bits import list_cells
from picv.stats.codings import Terms
from picv.stats.firth import firth
from picv.stats.fitter import Fit, Rows, gather
from picv.stats.jit import Array, kernel
from picv.stats.lrt import (
    BETA,
    DF,
    SE,
    SEPARATED,
    STAT,
    STEERING,
    describe_cells,
    fitted_cells,
    likelihood_ratio,
    outcome_masks,
    start_from,
)

_SLACK = 0.004  # variances to 0.4%, so standard errors to 0.2%
_INFINITE_SE = 50.0  # a coefficient that was still growing when the fit stopped has a far larger one


@kernel
def fit_pairs(
    sample: tuple[Array, Array, Array],
    terms: Terms,
    starts: tuple[Array, Array],
    estimates: bool,
    planes: Array,
    pairs: Array,
    space: tuple[Rows, Fit, tuple[Array, Array, Array], tuple[Array, Array, Array]],
    found: tuple[Array, Array, Array],
) -> None:
    """Test `pairs` (pairs, 2) on each outcome, into the arrays of `adjusted.Fits`.

    `sample` is the design, the outcomes and a mask of who takes part. `starts` are `Problem.mild` and the
    fit's starting values. Without `estimates`, only the statistic has the stated accuracy.
    """
    design, outcomes, everyone = sample
    rows, fit, lists, firth_space = space
    out, theta, fitted = found
    for row in range(len(pairs)):
        list_cells(planes, pairs[row, 0], pairs[row, 1], everyone, lists)
        for draw in range(len(outcomes)):
            gather(rows, design, outcomes[draw], lists[1], lists[2])
            result = out[draw, row]
            describe_cells(rows.counts, result)
            likelihood_ratio(rows, terms, fit, starts, _SLACK if estimates else STEERING, result, theta)
            controls, cases = outcome_masks(rows.counts)
            fitted[0] = fitted_cells(terms.rays, 0, controls, cases)
            if estimates and len(terms.columns) == terms.main + 1 and result[DF] and not np.isnan(result[STAT]):
                result[SEPARATED] = not result[SE] < _INFINITE_SE
                if result[SEPARATED]:
                    start_from(fit, len(terms.columns), starts[0])
                    result[BETA], result[SE] = firth(rows, terms, fit, controls | cases, firth_space)
