"""Cross-validate a screen's best pairs, and lay out OUT.cv.tsv."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.analysis.splitting import SPLITTERS, Splitting
from picv.analysis.store import Store
from picv.cohort.reader import joint_cells
from picv.io.blocks import Block, Blocks
from picv.io.schema import CV_COLUMNS
from picv.parallel import Threads
from picv.progress import progress
from picv.stats.cross_validation import CrossValidator

_FITS = ("main", "interaction")
_NUMBERS = list(CV_COLUMNS)[5:]
_BATCH_SAMPLES = 1 << 18  # splits are made and scored in batches of about this many samples


@dataclass(frozen=True)
class Plan:
    splitting: Splitting
    repeats: int
    cutoff: float | None


def _one_pair(store: Store, plan: Plan, slots: NDArray[np.int64], ids: tuple[str, str]) -> NDArray[np.float64]:
    problem = store.tester.problem(bool(store.reader.on_x[slots].any()))
    samples, cell = joint_cells(store.reader.read_minor(slots), problem.usable)
    validator = CrossValidator(problem.design, store.tester.outcome, problem.terms, samples, cell)
    step = max(1, _BATCH_SAMPLES // len(samples))
    results = np.empty((len(SPLITTERS), plan.repeats, len(_FITS), len(_NUMBERS)))
    for kind, result in zip(SPLITTERS, results, strict=True):
        strata, rng = plan.splitting.splitter(kind, ids, samples, cell)
        for start in range(0, plan.repeats, step):
            splits = strata.training(plan.splitting.share, rng, min(step, plan.repeats - start))
            result[start : start + step] = validator.run(splits, plan.cutoff)
    return results


def validate_block(store: Store, request: tuple[Plan, NDArray[np.int64], list[tuple[str, str]]]) -> Block:
    plan, slots, ids = request
    return {"values": np.array([_one_pair(store, plan, *pair) for pair in zip(slots, ids, strict=True)])}


@dataclass
class Validation:
    """Finished cross-validation of some pairs; the repeats themselves are in `blocks`."""

    blocks: Blocks
    starts: range
    names: list[pa.Array]  # snp1 and snp2
    medians: NDArray[np.float64]  # (pairs, splitters, fits, columns) over the repeats

    def median(self, column: str, splitter: str = "picv", fit: str = "interaction") -> NDArray[np.float64]:
        return self.medians[:, SPLITTERS.index(splitter), _FITS.index(fit), _NUMBERS.index(column)]

    def table(self, start: int) -> pa.Table:
        block = self.blocks.get(f"cv-{start}")
        if block is None:
            raise OSError("a saved block of cross-validation has vanished or is damaged")
        values = block["values"]
        pair, splitter, repeat, fit = np.indices(values.shape[:4]).reshape(4, -1)
        columns: list[Any] = [names.take(start + pair) for names in self.names]
        columns += [pa.array(SPLITTERS).take(splitter), repeat + 1, pa.array(_FITS).take(fit)]
        columns += [pa.array(column, from_pandas=True) for column in values.reshape(len(pair), -1).T]
        return pa.table(columns, list(CV_COLUMNS)).cast(pa.schema(CV_COLUMNS))

    def tables(self) -> Iterator[pa.Table]:
        yield pa.schema(CV_COLUMNS).empty_table()
        yield from map(self.table, self.starts)


def cross_validate(
    store: Store,
    plan: Plan,
    slots: NDArray[np.int64],
    ids: list[tuple[str, str]],
    names: list[pa.Array],
    blocks: Blocks,
    threads: Threads,
) -> Validation:
    """Run `plan` on each of (pairs, 2) `slots`, whose variants have `ids` and were listed as `names`."""
    size = int(np.clip(500_000 // max(1, plan.repeats * len(store.tester.outcome)), 1, 16))
    medians = np.full((len(slots), len(SPLITTERS), len(_FITS), len(_NUMBERS)), np.nan)
    done = Validation(blocks, range(0, len(slots), size), names, medians)

    def take(start: int, block: Block) -> None:
        values = np.sort(block["values"], axis=2)  # NaN last
        count = (~np.isnan(values)).sum(2, keepdims=True)
        middle = [np.take_along_axis(values, index, 2)[:, :, 0] for index in ((count - 1) // 2, count // 2)]
        medians[start : start + size] = (middle[0] + middle[1]) / 2

    pending = []
    for start in done.starts:
        if (saved := blocks.get(f"cv-{start}")) is None:
            pending.append(start)
        else:
            take(start, saved)
    with progress("Cross-validating", len(slots), "pairs", size * (len(done.starts) - len(pending))) as advance:

        def finish(start: int, block: Block) -> None:
            blocks.put(f"cv-{start}", block)
            take(start, block)
            advance(len(block["values"]))

        threads.run(
            validate_block,
            store,
            pending,
            finish,
            lambda start: (plan, slots[start : start + size], ids[start : start + size]),
        )
    return done
