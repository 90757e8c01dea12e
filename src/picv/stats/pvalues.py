"""Chi-square p-values that keep their size when they underflow, and corrections for many tests."""

import math
from dataclasses import dataclass

import numpy as np

from picv.stats.jit import Array, kernel


@kernel
def _log_tail(stat: Array, df: Array, out: Array) -> None:
    for index in range(len(stat)):
        half = stat[index] / 2
        if not (half > 0 and df[index] > 0):
            out[index] = 0.0 if half == 0 and df[index] > 0 else np.nan
            continue
        # The tail is exp(-half) times a finite sum, which starts from a scaled erfc if df is odd.
        total, term, order = 0.0, 1.0, 1.0
        if int(df[index]) % 2:
            root = math.sqrt(half)
            if half < 600:
                total = math.erfc(root) * math.exp(half)
            else:
                total = (1 - (0.5 - (0.75 - 1.875 / half) / half) / half) / (root * math.sqrt(math.pi))
            term, order = 2 * root / math.sqrt(math.pi), 1.5
        scale = 0.0
        for _ in range(int(df[index]) // 2):
            total, term, order = total + term, term * half / order, order + 1
            if term > 1e200:
                total, term, scale = total / 1e200, term / 1e200, scale + math.log(1e200)
        out[index] = min(0.0, math.log(total) + scale - half)


def log_p(stat: Array, df: Array) -> Array:
    """The natural log of the upper tail, for whole `df`. NaN where `stat` is, or `df` is 0."""
    stat, df = (np.array(values, float).ravel() for values in (stat, df))
    out = np.empty(len(stat))
    _log_tail(stat, df, out)
    return out


@dataclass(frozen=True)
class Corrections:
    """Bonferroni and Benjamini-Hochberg over `tests` tests. A q-value is a step function of p, with few steps."""

    tests: int
    steps: Array  # the largest p of each step
    q: Array

    @classmethod
    def over(cls, p: Array, tests: int) -> Corrections:
        """From the smallest p-values, or all; sorts `p` in place. If some are left out, q past the cut is an upper bound."""
        p.sort()
        q = np.arange(1.0, len(p) + 1)
        np.divide(p, q, out=q)
        np.minimum.accumulate(q[::-1], out=q[::-1])
        last = np.append(q[1:] != q[:-1], True)[: len(p)]
        return cls(tests, p[last], np.append(np.minimum(q[last] * tests, 1), np.nan))

    def bonferroni(self, p: Array) -> Array:
        return np.minimum(p * self.tests, 1)

    def benjamini_hochberg(self, p: Array) -> Array:
        return self.q[np.searchsorted(self.steps, p)]
