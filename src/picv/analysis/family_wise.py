"""A screen's family-wise p-values, which allow for the correlation between its pairs."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.analysis.chosen import Job
from picv.analysis.pair_set import PairSet
from picv.analysis.scan import block_size
from picv.analysis.statuses import testable
from picv.analysis.store import Store
from picv.stats.resampling import expit, numbered_outcomes

_PAIRS_AT_ONCE = 1 << 18


def _least(seed: int, store: Store, request: tuple[NDArray[Any], range]) -> NDArray[np.float64]:
    slots, draws = request
    variants, pairs = store.packed(slots)
    outcomes = numbered_outcomes(expit(store.tester.adjusted.predictor), seed, draws)
    return store.tester.least_log_p(variants, pairs, store.reader.on_x[slots].any(1), outcomes)


def least_log_p(job: Job, asked: PairSet, draws: int, seed: int) -> NDArray[np.float64]:
    """The list's smallest log p on each of `draws` outcomes from the covariate-only fit, sorted."""
    least, size = np.zeros(draws), _PAIRS_AT_ONCE if job.store.resident else block_size(job.store, len(asked))
    for start in range(0, len(asked), size):
        rows = np.arange(start, min(start + size, len(asked)))
        slots = asked.slots[asked.named(rows)]
        slots = slots[testable(slots) & ~asked.is_repeat(rows)]
        step = int(np.clip(10**8 // ((len(slots) + 500) * job.store.tester.samples), 1, 32))
        requests = (
            [(slots, range(first, min(first + step, draws))) for first in range(0, draws, step)] if len(slots) else []
        )

        def take(at: int, values: NDArray[np.float64], step: int = step) -> None:
            own = least[at * step : (at + 1) * step]
            np.minimum(own, values[0], out=own)

        job.each(f"Resampling pairs from {start + 1}", partial(_least, seed), requests, 1, take, "blocks")
    return np.sort(least)
