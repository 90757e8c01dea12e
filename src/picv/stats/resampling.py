"""P-values from outcomes drawn under a fitted null model.

Outcomes are drawn as 0 or 1 from each sample's fitted risk. Permuting them would also remove the
covariates' and the main effects, and Gaussian multipliers fail badly when cases are few.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from picv.stats.jit import Array

ENOUGH = 20  # draws that reach the observed result, after which a p-value is known to about a fifth of itself
TIE = 0.001  # a drawn statistic this close to the real one reaches it; in log p, half of that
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
    return share_reached(reached, most)


def numbered_outcomes(risk: Array, seed: int, draws: Iterable[int]) -> Array:
    """The same, where each draw has a number, so that every block of pairs can meet the same outcomes."""
    return np.vstack([draw_outcomes(risk, np.random.default_rng([seed, 1, draw]), 1) for draw in draws])


def share_reached(reached: Any, draws: int) -> Any:
    return (reached + 1) / (draws + 1)


class StepDown:
    """Westfall and Young's maxT: each test meets the largest drawn statistic of itself and all weaker tests."""

    def __init__(self, draws: int) -> None:
        self._largest, self._reached = np.zeros(draws), list[Array]()

    def add(self, real: Array, drawn: Array) -> None:
        """Take the next tests, in rising order of `real`, with their (tests, draws) statistics."""
        largest = np.maximum(np.maximum.accumulate(drawn), self._largest)
        self._largest = largest[-1]
        self._reached.append(np.count_nonzero(largest >= real[:, None] - TIE, axis=1))

    def p(self) -> Array:
        return share_reached(np.maximum.accumulate(np.concatenate(self._reached)[::-1])[::-1], len(self._largest))
