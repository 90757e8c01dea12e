"""The rows of OUT.tsv: from a block's numbers to a typed table, or straight to text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.analysis.pair_set import PairSet, pair_keys
from picv.analysis.scan import LOG_P, OK, STATUSES
from picv.cohort.cohort import Cohort
from picv.io import tsv
from picv.io.genotypes import flat
from picv.io.schema import FLAGS, LATE_COLUMNS, PAIR_COLUMNS, VARIANT_COLUMNS
from picv.stats import lrt
from picv.stats.pvalues import Corrections

SPARSE_BELOW = 10  # expected people of the rarer outcome in the smallest occupied cell
LINKED_ABOVE = 0.01  # r2
_FLAG_TEXT = pa.array(
    [",".join(flag for bit, flag in enumerate(FLAGS) if mask >> bit & 1) for mask in range(1 << len(FLAGS))]
)


def is_sparse(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    n, cases = values[:, lrt.N], values[:, lrt.N_CASES]
    return values[:, lrt.MIN_CELL] * np.minimum(cases, n - cases) < SPARSE_BELOW * n


def variant_labels(cohort: Cohort, pairs: PairSet, tally: NDArray[Any]) -> pa.Table:
    """`VARIANT_COLUMNS` for each of the list's names; null where it names no variant."""
    variants = cohort.genotypes.variants.take(pairs.variants)
    flipped = tally[:, 2] > tally[:, 0]
    first, second = flat(variants["allele1"]), flat(variants["allele2"])
    alleles, index = pa.concat_arrays([first, second]), np.arange(len(first))
    with np.errstate(invalid="ignore"):
        freq = (tally[:, 1] / 2 + np.minimum(tally[:, 0], tally[:, 2])) / tally[:, :3].sum(1)
    effect, other = (alleles.take(index + len(first) * side) for side in (flipped, ~flipped))
    columns = [variants["chrom"], variants["pos"], effect, other, pa.array(freq, from_pandas=True)]
    return pa.table(columns, list(VARIANT_COLUMNS)).take(pa.array(pairs.slots, mask=pairs.slots < 0))


@dataclass
class Rows:
    pairs: PairSet
    labels: pa.Table
    model: str
    corrections: Corrections
    partial: NDArray[np.bool_]  # by name: whether some of several cohorts lack the variant
    # What later steps found for a few pairs: by column or flag, the pairs' keys and their values.
    late: dict[str, tuple[NDArray[np.int64], NDArray[Any]]] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort, pairs: PairSet, tally: NDArray[Any], model: str, corrections: Corrections) -> "Rows":
        partial = np.zeros(len(pairs.slots), bool)
        if cohort.genotypes.partial is not None:
            partial[pairs.slots >= 0] = cohort.genotypes.partial[pairs.variants[pairs.slots[pairs.slots >= 0]]]
        return cls(pairs, variant_labels(cohort, pairs, tally), model, corrections, partial)

    def add(self, name: str, keys: NDArray[np.int64], values: NDArray[Any]) -> None:
        order = np.argsort(keys)
        self.late[name] = keys[order], np.asarray(values, float)[order]

    def _late(self, name: str, keys: NDArray[np.int64]) -> NDArray[np.float64]:
        known, values = self.late.get(name, (keys[:0], None))
        if values is None or not len(known):
            return np.full(len(keys), np.nan)
        index = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        return np.where(known[index] == keys, values[index], np.nan)

    @cached_property
    def names(self) -> list[str]:
        names = list(PAIR_COLUMNS)
        for name in self.pairs.others.column_names:
            while name.lower() in map(str.lower, names):
                name = f"reported_{name}"
            names.append(name)
        return names

    def _results(
        self, rows: NDArray[np.int64], named: NDArray[Any], values: NDArray[np.float64], status: NDArray[np.int8]
    ) -> list[pa.Array]:
        """The columns from `model` on."""
        keys, p = pair_keys(self.pairs.slots[named]), np.exp(values[:, LOG_P])
        numbers = dict(zip(lrt.FIELDS, values.T, strict=False))
        numbers |= {
            "p": p,
            "log10p": 0.0 - values[:, LOG_P] / np.log(10),
            "p_bonferroni": self.corrections.bonferroni(p),
        }
        numbers |= {"q_bh": self.corrections.benjamini_hochberg(p)} | {
            name: self._late(name, keys) for name in LATE_COLUMNS
        }
        flags = {
            "sparse": is_sparse(values) & (status == OK),
            "separated": numbers["separated"] > 0,
            "linked": numbers["r2"] > LINKED_ABOVE,
            "partial": self.partial[named[:, 0]] | self.partial[named[:, 1]],
            "duplicate": self.pairs.is_repeat(rows),
        }
        mask = sum(
            (flags[flag] if flag in flags else self._late(flag, keys) > 0) << bit for bit, flag in enumerate(FLAGS)
        )
        text = {
            "model": pa.repeat(self.model, len(rows)),
            "status": pa.array(STATUSES).take(status),
            "flags": _FLAG_TEXT.take(mask),
        }
        own = list(PAIR_COLUMNS.items())[2 + 2 * len(VARIANT_COLUMNS) :]
        columns = [
            text[name] if name in text else pa.array(numbers[name], from_pandas=True).cast(kind) for name, kind in own
        ]
        return columns + [_take(column, rows) for column in self.pairs.others.columns]

    def table(self, rows: NDArray[np.int64], values: NDArray[np.float64], status: NDArray[np.int8]) -> pa.Table:
        named = self.pairs.named(rows)
        columns = [self.pairs.names.take(side) for side in named.T]
        columns += [column for side in named.T for column in self.labels.take(side).columns]
        return pa.Table.from_arrays(columns + self._results(rows, named, values, status), self.names)

    @cached_property
    def _label_text(self) -> tuple[pa.Array, pa.Array]:
        return tsv.cells_of(self.pairs.names), tsv.join_cells([tsv.cells_of(column) for column in self.labels.columns])

    def text(self, rows: NDArray[np.int64], values: NDArray[np.float64], status: NDArray[np.int8]) -> pa.Buffer:
        """The same as lines of the file. Each variant's cells are formatted once for the whole run."""
        named = self.pairs.named(rows)
        columns = [text.take(side) for text in self._label_text for side in named.T]
        return tsv.lines(columns + [tsv.cells_of(column) for column in self._results(rows, named, values, status)])


def _take(column: pa.ChunkedArray, rows: NDArray[np.int64]) -> pa.Array:
    """Arrow joins all chunks before it takes from them, so pass it only the stretch that is needed."""
    first = int(rows.min()) if len(rows) else 0
    return flat(column.slice(first, int(rows.max(initial=0)) + 1 - first).take(rows - first))
