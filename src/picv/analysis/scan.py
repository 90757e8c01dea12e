"""The first pass of a screen: test the pairs block by block, and keep what the corrections need."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv import limits
from picv.analysis.chosen import Job
from picv.analysis.pair_set import PairSet, pair_keys, slots_of
from picv.analysis.statuses import LOG_P, OK, STATUSES, settle, tally, testable
from picv.analysis.store import Store
from picv.io.blocks import Block, Blocks
from picv.progress import progress
from picv.stats.pvalues import Corrections


def block_size(store: Store, pairs: int) -> int:
    """Pairs in a block: a second's work at most, and enough blocks to share out. Threads play no part."""
    samples, columns = store.tester.adjusted.design.shape
    cost = samples * columns * (1 if store.tester.baseline else columns)
    most = int(np.clip(2 * 10**9 // cost, 16, 32768))
    if not store.resident:
        most = min(most, max(16, (32 << 20) // store.tester.bytes_per_variant))
    return int(np.clip(-(-pairs // 32), 16, most))


def test_block(store: Store, request: tuple[NDArray[np.int32], NDArray[np.bool_], float]) -> Block:
    """Test (pairs, 2) slots. Keeps the rows whose p is at most the cut, or all if that is 1."""
    slots, repeats, max_p = request
    values, chosen = np.full((len(slots), LOG_P + 1), np.nan), testable(slots)
    # One way round, so that reversed pairs agree exactly.
    values[chosen, :LOG_P] = store.test(slots_of(pair_keys(slots[chosen])))
    status = settle(slots, values)
    kept = np.flatnonzero(np.exp(values[:, LOG_P]) <= max_p) if max_p < 1 else np.arange(len(slots))
    counts = np.append(np.bincount(status, minlength=len(STATUSES)), np.count_nonzero(repeats & (status == OK)))
    return {"offsets": kept.astype(np.int32), "values": values[kept], "status": status[kept], "counts": counts}


@dataclass
class Scan:
    """A finished first pass. The rows themselves are in `blocks`."""

    blocks: Blocks
    starts: range  # each block's first row
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(STATUSES) + 1, np.int64))
    best_rows: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # distinct pairs, best first
    best_values: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, LOG_P + 1)))
    p: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))  # of the distinct pairs kept, sorted
    corrections: Any = None
    written: int = 0
    resumed: int = 0

    @property
    def tested(self) -> int:
        """Distinct pairs."""
        return int(self.counts[OK] - self.counts[-1])

    @property
    def statuses(self) -> dict[str, int]:
        return tally(self.counts)

    def block(self, start: int) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int8]]:
        """The row numbers, values and statuses of a block."""
        block = self.blocks.get(f"pairs-{start}")
        if block is None:
            raise OSError(f"a saved block of results (rows from {start:,}) has vanished or is damaged")
        return start + block["offsets"].astype(np.int64), block["values"], block["status"]


def scan(job: Job, pairs: PairSet, max_p: float, top: int, least_tests: int) -> Scan:
    """Test every pair that has no saved block, and remember the `top` best. Correct for `least_tests` or more."""
    blocks, size = job.blocks, block_size(job.store, len(pairs))
    done = Scan(blocks, range(0, len(pairs), size))
    p_values, best = [], [(done.best_rows, done.best_values)]
    bar = 0.0  # no pair with a larger log p can be among the best

    def rows_from(start: int) -> NDArray[np.int64]:
        return np.arange(start, min(start + size, len(pairs)))

    def shortlist() -> None:
        nonlocal bar
        rows, values = (np.concatenate(part) for part in zip(*best, strict=True))
        order = np.lexsort([rows, values[:, LOG_P]])[:top]
        best[:] = [(rows[order], values[order])]
        bar = values[order[-1], LOG_P] if len(order) == top else 0.0

    def take(start: int, block: Block) -> None:
        rows, values = start + block["offsets"].astype(np.int64), block["values"]
        distinct = (block["status"] == OK) & ~pairs.is_repeat(rows)
        done.counts += block["counts"]
        done.written += len(rows)
        limits.check(done.written, limits.ROWS_WRITTEN, "Rows to write", "Lower --max-p.")
        p_values.append(np.exp(values[distinct, LOG_P]))
        good = distinct & (values[:, LOG_P] <= bar)
        best.append((rows[good], values[good]))
        if sum(len(part) for part, _ in best) > 2 * top or len(best) > 256:
            shortlist()

    pending = []
    for start in done.starts:
        if (saved := blocks.get(f"pairs-{start}")) is None:
            pending.append(start)
        else:
            take(start, saved)
            done.resumed += min(size, len(pairs) - start)

    def request(start: int) -> Any:
        rows = rows_from(start)
        return pairs.slots[pairs.named(rows)], pairs.is_repeat(rows), max_p

    pairs.is_repeat(rows_from(0))  # find the repeats before the threads ask
    with progress("Testing", len(pairs), "pairs", done.resumed) as advance:

        def finish(start: int, block: Block) -> None:
            blocks.put(f"pairs-{start}", block)
            take(start, block)
            advance(min(size, len(pairs) - start))

        job.workers.run(test_block, job.store, pending, finish, request)
    shortlist()
    done.best_rows, done.best_values = best[0]
    done.p = np.concatenate(p_values)
    p_values.clear()
    done.corrections = Corrections.over(done.p, max(done.tested, least_tests))
    return done
