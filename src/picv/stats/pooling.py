"""Fixed- and random-effects estimates over cohorts."""

import numpy as np

from picv.stats.jit import Array
from picv.stats.pvalues import log_p


def pooled(beta: Array, se: Array) -> dict[str, Array]:
    """Columns of the meta-analysis table, from (cohorts, pairs) estimates that are NaN where absent.

    The variance between cohorts is DerSimonian and Laird's. It and I-squared are floored at zero.
    """
    present = ~np.isnan(beta + se)
    beta, variance, df = np.where(present, beta, 0), np.where(present, se**2, np.inf), present.sum(0) - 1.0

    def combine(between: Array | float) -> tuple[Array, Array]:
        weight = 1 / (variance + between)
        total = np.where(df >= 0, weight.sum(0), np.nan)
        return (weight * beta).sum(0) / total, total**-0.5

    with np.errstate(divide="ignore", invalid="ignore"):
        fixed, fixed_se = combine(0.0)
        q = np.where(df > 0, ((beta - fixed) ** 2 / variance).sum(0), np.nan)
        tau2 = np.maximum(0, (q - df) / (fixed_se**-2 - (variance**-2).sum(0) * fixed_se**2))
        random, random_se = combine(np.nan_to_num(tau2))
        return {
            "beta": fixed,
            "se": fixed_se,
            "beta_random": random,
            "se_random": random_se,
            "p_random": np.exp(log_p((random / random_se) ** 2, np.ones(len(df)))),
            "q": q,
            "p_het": np.exp(log_p(q, df)),
            "i2": np.maximum(0, 1 - df / q),
            "tau2": tau2,
        }
