"""Cross-validate chosen pairs, and lay out OUT.cv.tsv."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.analysis.chosen import Chosen, Job
from picv.analysis.splitting import Splitting
from picv.analysis.store import Store
from picv.io import tsv
from picv.io.schema import CV_COLUMNS, FITS, SPLITTERS
from picv.stats.cross_validation import CrossValidator
from picv.stats.one_pair import OnePair

NUMBERS = list(CV_COLUMNS)[5:]
_LABEL = "Cross-validating"
_BATCH_SAMPLES = 1 << 18  # splits are made and scored in batches of about this many samples


@dataclass(frozen=True)
class Plan:
    splitting: Splitting
    repeats: int
    cutoff: float | None

    def run(self, pair: OnePair, ids: tuple[str, str]) -> NDArray[np.float64]:
        """(splitters, repeats, fits, `NUMBERS`)."""
        samples, cell = pair.cells
        validator = CrossValidator(pair.problem, pair.adjusted.outcome, samples, cell)
        step = max(1, _BATCH_SAMPLES // len(samples))
        results = np.empty((len(SPLITTERS), self.repeats, len(FITS), len(NUMBERS)))
        for kind, result in zip(SPLITTERS, results, strict=True):
            strata, rng = self.splitting.splitter(kind, ids, samples, cell)
            for start in range(0, self.repeats, step):
                splits = strata.training(self.splitting.share, rng, min(step, self.repeats - start))
                result[start : start + step] = validator.run(splits, self.cutoff)
        return results


def repeats_table(names: list[pa.Array], values: NDArray[np.float64]) -> pa.Table:
    """Rows of OUT.cv.tsv, from what `Plan.run` gave for each pair of `names`."""
    pair, splitter, repeat, fit = np.indices(values.shape[:4]).reshape(4, -1)
    columns: list[Any] = [side.take(pair) for side in names]
    columns += [pa.array(SPLITTERS).take(splitter), repeat + 1, pa.array(FITS).take(fit)]
    columns += [pa.array(column, from_pandas=True) for column in values.reshape(len(pair), -1).T]
    return pa.table(columns, list(CV_COLUMNS)).cast(pa.schema(CV_COLUMNS))


def _one_pair(plan: Plan, store: Store, chosen: Chosen) -> NDArray[np.float64]:
    return plan.run(chosen.open(store), chosen.ids)


@dataclass
class Validation:
    """Finished cross-validation of some pairs; the repeats themselves are in the job's blocks."""

    job: Job
    starts: range
    names: list[pa.Array]  # snp1 and snp2
    medians: NDArray[np.float64]  # (pairs, splitters, fits, columns) over the repeats

    def __len__(self) -> int:
        return len(self.medians)

    def median(self, column: str, splitter: str = "picv", fit: str = "interaction") -> NDArray[np.float64]:
        return self.medians[:, SPLITTERS.index(splitter), FITS.index(fit), NUMBERS.index(column)]

    def _values(self, start: int) -> NDArray[np.float64]:
        block = self.job.blocks.get(f"{_LABEL}-{start}")
        if block is None:
            raise OSError("a saved block of cross-validation has vanished or is damaged")
        return block["values"]

    def _table(self, start: int, values: NDArray[np.float64]) -> pa.Table:
        return repeats_table([names[start:] for names in self.names], values)

    def of_pair(self, index: int) -> pa.Table:
        within = index % self.starts.step
        return self._table(index, self._values(index - within)[within : within + 1])

    def table(self) -> pa.Table:
        tables = [self._table(start, self._values(start)) for start in self.starts]
        return pa.concat_tables([pa.schema(CV_COLUMNS).empty_table(), *tables])

    def write(self, path: Path) -> None:
        def lines(_: None, start: int) -> pa.Buffer:
            return tsv.table_lines(self._table(start, self._values(start)))

        with path.open("wb") as file:
            file.write(tsv.header(list(CV_COLUMNS)))
            self.job.workers.local.run(lines, None, self.starts, lambda _, text: file.write(text))


def cross_validate(job: Job, plan: Plan, pairs: list[Chosen], names: list[pa.Array]) -> Validation:
    """Run `plan` on each of `pairs`, which were listed as `names`."""
    size = int(np.clip(2_000_000 // max(1, plan.repeats * job.store.tester.samples), 1, -(-len(pairs) // 16) or 1))
    medians = np.full((len(pairs), len(SPLITTERS), len(FITS), len(NUMBERS)), np.nan)

    def take(start: int, values: NDArray[np.float64]) -> None:
        values = np.sort(values, axis=2)  # NaN last
        count = (~np.isnan(values)).sum(2, keepdims=True)
        middle = [np.take_along_axis(values, index, 2)[:, :, 0] for index in ((count - 1) // 2, count // 2)]
        medians[start : start + size] = (middle[0] + middle[1]) / 2

    job.each(_LABEL, partial(_one_pair, plan), pairs, size, take)
    return Validation(job, range(0, len(pairs), size), names, medians)
