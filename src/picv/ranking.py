"""Order variants by Relief or r2VIM: what `picv rank` and the scikit-learn selectors share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from picv import options
from picv.errors import require
from picv.parallel import Threads
from picv.progress import progress
from picv.stats import forest, relief
from picv.stats.jit import Array, aligned

METHODS = (*relief.METHODS, "r2vim")
_TURF_KEEPS = 0.8  # the share of variants that goes on to each next round
_TREES_AT_ONCE = 50


@dataclass(frozen=True)
class Ranker:
    method: str
    turf: bool = False
    neighbours: int = 10
    forests: int = 10
    trees: int = 500
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        require(self.method in METHODS, f"--method must be one of {', '.join(METHODS)}, not {self.method!r}.")
        require(not self.turf or self.method != "r2vim", "--turf goes with the Relief methods, not with r2vim.")
        for name, least in (("neighbours", 1), ("forests", 1), ("trees", 1), ("seed", 0)):
            options.check_whole(name, getattr(self, name), least)

    def _each(self, work: Callable[[Any], Array], items: Any, consume: Callable[[Any, Array], object]) -> None:
        with progress("Scoring", len(items), "blocks") as advance:
            Threads(self.threads).run(
                lambda _, item: work(item), None, items, lambda *done: (consume(*done), advance(1))
            )

    def _r2vim(self, planes: Array, outcome: Array) -> Array:
        """The least, over the forests, of an importance divided by the size of that forest's lowest."""
        importance = np.zeros((self.forests, len(planes)))

        def grow(part: tuple[int, int]) -> Array:
            trees = min(_TREES_AT_ONCE, self.trees - part[1])
            return forest.importances(planes, outcome, trees, np.random.default_rng([self.seed, *part]))

        parts = [(run, first) for run in range(self.forests) for first in range(0, self.trees, _TREES_AT_ONCE)]
        self._each(grow, parts, lambda part, found: np.add(importance[part[0]], found, out=importance[part[0]]))
        least_change = 1 / len(outcome)  # stands in for a lowest importance of zero
        return (importance / np.maximum(np.abs(importance.min(1, keepdims=True)), least_change)).min(0)

    def rank(self, planes: Array, outcome: Array, wanted: int) -> tuple[Array, Array]:
        """The variants' scores and their order, best first. Under TuRF a variant keeps the score of its last round."""
        require(np.bincount(outcome, minlength=2).min() >= 2, "Ranking needs at least two cases and two controls.")
        scores, order, count = np.zeros(len(planes)), np.arange(len(planes)), len(planes)
        while True:
            left = np.sort(order[:count])
            own = planes if count == len(planes) else aligned(planes[left])
            if self.method == "r2vim":
                scores[left] = self._r2vim(own, outcome)
            else:
                scores[left] = relief.relief_scores(own, outcome, self.method, self.neighbours, self._each)
            order[:count] = left[np.argsort(-scores[left], kind="stable")]
            if not self.turf or count <= max(wanted, 2):
                return scores, order
            count = max(wanted, 2, int(count * _TURF_KEEPS))
