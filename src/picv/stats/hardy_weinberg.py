"""The exact test of Hardy-Weinberg proportions (Wigginton, Cutler and Abecasis 2005)."""

import numpy as np

from picv.stats.jit import Array, kernel


@kernel
def _exact(counts: Array, out: Array) -> None:
    for row in range(len(counts)):
        hets, rare, common = counts[row, 1], counts[row, 0], counts[row, 2]
        tail = total = 1.0  # chances relative to that of the observed table
        for step in (-2, 2):
            chance, h, a, b = 1.0, float(hets), float(rare), float(common)
            while 1e-20 * tail < chance < 1e300:
                chance *= h * (h - 1) / (4 * (a + 1) * (b + 1)) if step < 0 else 4 * a * b / ((h + 1) * (h + 2))
                h, a, b = h + step, a - step / 2, b - step / 2
                total += chance
                tail += chance if chance <= 1 + 1e-9 else 0.0
        out[row] = tail / total


def hardy_weinberg_p(counts: Array) -> Array:
    """p for each row of (variants, 3) genotype counts; values under about 1e-300 are not told apart."""
    out = np.empty(len(counts))
    _exact(np.ascontiguousarray(counts, np.int64), out)
    return out
