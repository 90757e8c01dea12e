"""P-values from outcomes drawn under a fitted null model.

Outcomes are drawn as 0 or 1 from each sample's fitted risk. Permuting them would also remove the
covariates' and the main effects, and Gaussian multipliers fail badly when cases are few.
"""

from collections.abc import Callable

import numpy as np

from picv.stats.jit import Array

ENOUGH = 20  # draws that reach the observed result, after which a p-value is known to about a fifth of itself
_LEAST_DRAWS, _MOST_DRAWS = 2_000, 100_000
_BATCH_SAMPLES = 1 << 22


def draws_needed(level: float, given: int | None) -> int:
    """The most draws for a p-value that is to be compared with `level`."""
    return int(np.clip(round(ENOUGH / level), _LEAST_DRAWS, _MOST_DRAWS)) if given is None else given


def expit(predictor: Array) -> Array:
    return np.exp(-np.logaddexp(0, -predictor))


def draw_outcomes(risk: Array, rng: np.random.Generator, draws: int) -> Array:
    """(draws, samples) int8."""
    return (rng.random((draws, len(risk)), np.float32) < risk.astype(np.float32)).view(np.int8)


def sequential_p(risk: Array, reaches: Callable[[Array], Array], rng: np.random.Generator, most: int) -> float:
    """Besag and Clifford's p, from at most `most` draws. `reaches` says which outcomes match or beat the real one."""
    done = reached = 0
    while done < most:
        draws = min(most - done, max(ENOUGH - reached, done // 4), max(1, _BATCH_SAMPLES // len(risk)))
        hits = np.flatnonzero(reaches(draw_outcomes(risk, rng, draws)))
        if reached + len(hits) >= ENOUGH:
            return ENOUGH / (done + int(hits[ENOUGH - reached - 1]) + 1)
        done, reached = done + draws, reached + len(hits)
    return (reached + 1) / (most + 1)
