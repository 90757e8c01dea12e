"""Work that is done pair by pair, for the few pairs that get a closer look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from picv.analysis.store import Store
from picv.io.blocks import Block, Blocks
from picv.parallel import Threads
from picv.progress import progress
from picv.stats.one_pair import OnePair

type Work = Callable[[Store, Any], Any]  # numbers for one item; it must pickle


class Chosen(NamedTuple):
    slots: tuple[int, int]
    ids: tuple[str, str]  # the variants' own, which seed its random numbers
    model: str
    major: tuple[bool, bool] = (False, False)  # whether an effect allele is the commoner one

    def open(self, store: Store) -> OnePair:
        slots = np.array(self.slots)
        doses = store.reader.read_minor(slots)
        doses = np.where(np.array(self.major)[:, None] & (doses >= 0), 2 - doses, doses)
        return OnePair(store.tester.adjusted, doses, self.model, bool(store.reader.on_x[slots].any()))


def _block(work: Work, store: Store, items: Sequence[Any]) -> Block:
    return {"values": np.array([work(store, item) for item in items], float)}


@dataclass(frozen=True)
class Job:
    """Where a run's work is done and kept."""

    store: Store
    blocks: Blocks
    workers: Threads

    def each(
        self,
        label: str,
        work: Work,
        items: Sequence[Any],
        size: int,
        take: Callable[[int, NDArray[Any]], object],
        unit: str = "pairs",
    ) -> None:
        """Do `work` on `items` in saved blocks of `size`, and pass `take` each block's start and values."""
        pending, done = [], 0
        for start in range(0, len(items), size):
            if (saved := self.blocks.get(f"{label}-{start}")) is None:
                pending.append(start)
            else:
                take(start, saved["values"])
                done += len(saved["values"])
        with progress(label, len(items), unit, done) as advance:

            def finish(start: int, block: Block) -> None:
                self.blocks.put(f"{label}-{start}", block)
                take(start, block["values"])
                advance(len(block["values"]))

            self.workers.run(partial(_block, work), self.store, pending, finish, lambda at: items[at : at + size])

    def values(self, label: str, work: Work, items: Sequence[Any], size: int, width: int = 1) -> NDArray[np.float64]:
        """(items, `width`) numbers."""
        found = np.empty((len(items), width))

        def take(start: int, values: NDArray[Any]) -> None:
            found[start : start + size] = values.reshape(-1, width)

        self.each(label, work, items, size, take)
        return found
