"""Why a pair has no result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.cohort.panel import ABSENT
from picv.stats import lrt
from picv.stats.pvalues import log_p

STATUSES = ("ok", *ABSENT, "same_variant", "no_sex", "no_df", "one_class", "not_converged", "allele_unresolved")
OK = 0
LOG_P = len(lrt.FIELDS)  # the last column of a block's values


def testable(slots: NDArray[Any]) -> NDArray[np.bool_]:
    return (slots[:, 0] >= 0) & (slots[:, 1] >= 0) & (slots[:, 0] != slots[:, 1])


def absences(slots: NDArray[Any]) -> list[NDArray[np.bool_]]:
    """The pairs that have each of the statuses of `ABSENT`."""
    return [(slots[:, 0] == why) | (slots[:, 1] == why) for why in ABSENT.values()]


def settle(slots: NDArray[Any], values: NDArray[np.float64]) -> NDArray[np.int8]:
    """Each pair's status. Clears the results of those that failed, and sets the others' `LOG_P`."""
    n, cases, df = values[:, lrt.N], values[:, lrt.N_CASES], values[:, lrt.DF]
    lost = np.isnan(values[:, lrt.STAT]) | (np.isnan(values[:, lrt.BETA]) & ~np.isnan(values[:, lrt.SCORE_VAR]))
    reasons = [*absences(slots), slots[:, 0] == slots[:, 1], np.isnan(n), df == 0, (cases == 0) | (cases == n), lost]
    status = np.select(reasons, range(1, len(reasons) + 1), OK).astype(np.int8)
    values[status != OK, lrt.STAT :] = np.nan
    values[:, LOG_P] = log_p(values[:, lrt.STAT], df)
    return status


def tally(counts: NDArray[Any]) -> dict[str, int]:
    return {name: int(count) for name, count in zip(STATUSES, counts, strict=False) if count}
