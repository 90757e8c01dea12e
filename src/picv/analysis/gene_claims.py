"""A claim that names genes: every pair between them is tested, and the best gets one p for the lot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from picv.analysis.pair_set import pair_keys, slots_of
from picv.analysis.splitting import pair_rng
from picv.analysis.statuses import LOG_P, OK, settle
from picv.analysis.store import Store
from picv.stats.cell_sums import Variants
from picv.stats.resampling import TIE, expit, sequential_p
from picv.stats.tester import Tester

_CHUNK = 1 << 18


class GeneClaim(NamedTuple):
    sides: tuple[tuple[int, ...], tuple[int, ...]]  # the slots in each gene
    names: tuple[str, str]
    model: str

    def open(self, store: Store) -> tuple[Variants, NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
        """Its variants, their slots, its distinct pairs of them, and which of those are on X."""
        slots = np.union1d(*self.sides)
        first, second = np.meshgrid(*(np.searchsorted(slots, side) for side in self.sides))
        pairs = slots_of(np.unique(pair_keys(np.column_stack([first.ravel(), second.ravel()]))))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        return store.load(slots), slots, pairs, store.reader.on_x[slots][pairs].any(1)


def best_pair(store: Store, claim: GeneClaim) -> tuple[int, int, int]:
    """The slots of the pair with the smallest p, in the claim's order, and the number of pairs tested."""
    variants, slots, pairs, on_x = claim.open(store)
    tester, log_p = Tester.prepare(store.tester.adjusted, claim.model), np.empty(len(pairs))
    variants = tester.adopt(variants)
    for chunk in (slice(start, start + _CHUNK) for start in range(0, len(pairs), _CHUNK)):
        values = np.pad(tester.test(variants, pairs[chunk], on_x[chunk]), [(0, 0), (0, 1)])
        log_p[chunk] = np.where(settle(pairs[chunk], values) == OK, values[:, LOG_P], np.inf)
    a, b = slots[pairs[log_p.argmin()]] if len(pairs) else (slots[0], slots[0])
    a, b = (a, b) if a in claim.sides[0] and b in claim.sides[1] else (b, a)
    return a, b, int(np.isfinite(log_p).sum())


def gene_log_p(seed: int, most: int, store: Store, request: tuple[GeneClaim, float, int]) -> float:
    """How often outcomes drawn from the covariate-only fit give so small a p at any pair.

    It is at most the best p times the number of pairs, which is all that is known when the draws are too few.
    """
    claim, best, tested = request
    bound = min(0.0, best + np.log(tested))
    if np.exp(bound) * most < 1:
        return bound
    (variants, _, pairs, on_x), tester = claim.open(store), Tester(store.tester.adjusted, claim.model)

    def reaches(outcomes: NDArray[np.int8]) -> NDArray[np.bool_]:
        return tester.least_log_p(variants, pairs, on_x, outcomes) <= best + TIE / 2

    rng = pair_rng(seed, "genes", (claim.names[0].upper(), claim.names[1].upper()))
    return min(bound, float(np.log(sequential_p(expit(tester.adjusted.predictor), reaches, rng, most))))
