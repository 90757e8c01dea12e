"""The rows of OUT.tsv: from a block's numbers to a typed table, or straight to text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.analysis.follow_up import is_sparse
from picv.analysis.pair_set import PairSet, pair_keys
from picv.analysis.statuses import LOG_P, OK, STATUSES
from picv.cohort.cohort import Cohort
from picv.io import tsv
from picv.io.genotypes import flat
from picv.io.schema import SCREEN_COLUMNS, VARIANT_COLUMNS, flag_text, typed_columns
from picv.stats import lrt
from picv.stats.pvalues import Corrections
from picv.stats.resampling import TIE, share_reached

LINKED_ABOVE = 0.01  # r2
_RESULTS = dict(list(SCREEN_COLUMNS.items())[2 + 2 * len(VARIANT_COLUMNS) :])


def variant_labels(cohort: Cohort, pairs: PairSet, tally: NDArray[Any], major: Any = False) -> pa.Table:
    """`VARIANT_COLUMNS` for each of the list's names; null where it names no variant.

    `major` marks the names whose effect allele is the commoner one.
    """
    slots, absent = np.maximum(pairs.slots, 0), pairs.slots < 0
    variants, tally = cohort.genotypes.variants.take(pa.array(pairs.variants[slots], mask=absent)), tally[slots]
    flipped = (tally[:, 2] > tally[:, 0]) ^ major
    alleles, index = pa.concat_arrays([flat(variants["allele1"]), flat(variants["allele2"])]), np.arange(len(slots))
    with np.errstate(invalid="ignore"):
        freq = (tally[:, 1] / 2 + np.where(flipped, tally[:, 0], tally[:, 2])) / tally[:, :3].sum(1)
    effect, other = (alleles.take(index + len(slots) * side) for side in (flipped, ~flipped))
    columns = [variants["chrom"], variants["pos"], effect, other, pa.array(freq, mask=absent | np.isnan(freq))]
    return pa.table(columns, list(VARIANT_COLUMNS))


def partial_names(cohort: Cohort, pairs: PairSet) -> NDArray[np.bool_]:
    """By name: whether some of several cohorts lack the variant."""
    partial = cohort.genotypes.partial
    return (pairs.slots >= 0) & (partial is not None and partial[pairs.variants[np.maximum(pairs.slots, 0)]])


def p_columns(log_p: NDArray[np.float64], corrections: Corrections) -> dict[str, Any]:
    p = np.exp(log_p)
    corrected = {"p_bonferroni": corrections.bonferroni(p), "q_bh": corrections.benjamini_hochberg(p)}
    return {"p": p, "log10p": 0.0 - log_p / np.log(10), **corrected}


def result_columns(
    values: NDArray[np.float64], status: NDArray[Any], corrections: Corrections, others: dict[str, Any]
) -> dict[str, Any]:
    """The tests' columns and flags, with `others` of both kinds."""
    found = dict(zip(lrt.FIELDS, values.T, strict=False)) | p_columns(values[:, LOG_P], corrections) | others
    found |= {"sparse": is_sparse(values) & (status == OK), "linked": found["r2"] > LINKED_ABOVE}
    return found | {"status": pa.array(STATUSES).take(status), "flags": flag_text(found, len(values))}


def with_carried(own: Iterable[str], carried: Iterable[str]) -> list[str]:
    """A table's own names, then the list's, made distinct."""
    names = list(own)
    for name in carried:
        while name.lower() in map(str.lower, names):
            name = f"reported_{name}"
        names.append(name)
    return names


@dataclass
class Rows:
    pairs: PairSet
    labels: pa.Table
    model: str
    corrections: Corrections
    partial: NDArray[np.bool_]
    # What later steps found for a few pairs: their sorted keys, and values by column or flag.
    late_keys: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    late: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    drawn: NDArray[np.float64] | None = None  # the list's least log p on each resampled outcome, sorted

    @classmethod
    def of(cls, cohort: Cohort, pairs: PairSet, tally: NDArray[Any], model: str, corrections: Corrections) -> Rows:
        return cls(pairs, variant_labels(cohort, pairs, tally), model, corrections, partial_names(cohort, pairs))

    def add(self, keys: NDArray[np.int64], columns: dict[str, Any]) -> None:
        """Each of `columns` has values for the first few of `keys`."""
        keys = keys[: max(map(len, columns.values()))]
        order = np.argsort(keys)
        self.late_keys = keys[order]
        for name, values in columns.items():
            self.late[name] = np.append(values, np.full(len(keys) - len(values), np.nan))[order]

    def _late(self, keys: NDArray[np.int64]) -> dict[str, Any]:
        if not len(self.late_keys):
            return {}
        index = np.minimum(np.searchsorted(self.late_keys, keys), len(self.late_keys) - 1)
        known = self.late_keys[index] == keys
        return {name: np.where(known, values[index], np.nan) for name, values in self.late.items() if known.any()}

    def _p_maxt(self, log_p: NDArray[np.float64]) -> NDArray[np.float64] | None:
        if self.drawn is None:
            return None
        reached = np.searchsorted(self.drawn, log_p + TIE / 2, side="right")
        return np.where(np.isnan(log_p), np.nan, share_reached(reached, len(self.drawn)))

    def family_wise(self, p: NDArray[np.float64], alpha: float) -> int | None:
        """How many of `p` are significant by `p_maxt`, if that was asked for."""
        found = None if self.drawn is None else self._p_maxt(np.log(np.maximum(p, 1e-320)))
        return None if found is None else int(np.count_nonzero(found <= alpha))

    @cached_property
    def names(self) -> list[str]:
        return with_carried(SCREEN_COLUMNS, self.pairs.others.column_names)

    def _results(
        self, rows: NDArray[np.int64], named: NDArray[Any], values: NDArray[np.float64], status: NDArray[Any]
    ) -> list[pa.Array]:
        """The columns from `model` on."""
        others = self._late(pair_keys(self.pairs.slots[named])) | {
            "model": pa.repeat(self.model, len(rows)),
            "partial": self.partial[named[:, 0]] | self.partial[named[:, 1]],
            "p_maxt": self._p_maxt(values[:, LOG_P]),
            "duplicate": self.pairs.is_repeat(rows),
        }
        columns = typed_columns(_RESULTS, result_columns(values, status, self.corrections, others), len(rows))
        return columns + [_take(column, rows) for column in self.pairs.others.columns]

    def table(self, rows: NDArray[np.int64], values: NDArray[np.float64], status: NDArray[Any]) -> pa.Table:
        named = self.pairs.named(rows)
        columns = [self.pairs.names.take(side) for side in named.T]
        columns += [column for side in named.T for column in self.labels.take(side).columns]
        return pa.Table.from_arrays(columns + self._results(rows, named, values, status), self.names)

    @cached_property
    def _label_text(self) -> tuple[pa.Array, pa.Array]:
        return tsv.cells_of(self.pairs.names), tsv.join_cells([tsv.cells_of(column) for column in self.labels.columns])

    def text(self, rows: NDArray[np.int64], values: NDArray[np.float64], status: NDArray[Any]) -> pa.Buffer:
        """The same as lines of the file. Each variant's cells are formatted once for the whole run."""
        named = self.pairs.named(rows)
        columns = [text.take(side) for text in self._label_text for side in named.T]
        return tsv.lines(columns + [tsv.cells_of(column) for column in self._results(rows, named, values, status)])


def _take(column: pa.ChunkedArray, rows: NDArray[np.int64]) -> pa.Array:
    """Arrow joins all chunks before it takes from them, so pass it only the stretch that is needed."""
    first = int(rows.min()) if len(rows) else 0
    return flat(column.slice(first, int(rows.max(initial=0)) + 1 - first).take(rows - first))
