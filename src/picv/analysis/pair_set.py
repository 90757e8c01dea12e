"""The pairs that a run was asked for, tied to the cohort's variants."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits
from picv.cohort.cohort import Cohort
from picv.cohort.lookup import AMBIGUOUS, Found
from picv.errors import require
from picv.io.genotypes import flat
from picv.io.pair_list import read_pair_list, read_variant_list
from picv.io.text import InputFile

FILTERED = AMBIGUOUS - 1


def pair_keys(slots: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each pair of slots, whichever way round. It is negative if either slot is."""
    keys = np.minimum(slots[:, 0], slots[:, 1]).astype(np.int64)
    keys <<= 32
    keys |= np.maximum(slots[:, 0], slots[:, 1])
    return keys


def slots_of(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


@dataclass
class PairSet:
    """Rows name two `names`; a name has a slot; a slot is one of `variants`. Without `rows`, all pairs of names."""

    names: pa.Array
    slots: NDArray[np.int32]  # by name; NOT_FOUND, AMBIGUOUS or FILTERED if it has none
    variants: NDArray[np.int64]  # by slot: the row among the cohort's variants
    rows: NDArray[np.int32] | None
    others: pa.Table
    source: str
    files: list[InputFile]
    log: list[str]

    def __len__(self) -> int:
        return len(self.names) * (len(self.names) - 1) // 2 if self.rows is None else len(self.rows)

    @cached_property
    def _firsts(self) -> NDArray[np.int64]:
        """Among all pairs, the row at which each name first leads."""
        return np.concatenate([[0], np.cumsum(np.arange(len(self.names) - 1, 0, -1))])

    def named(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        """(rows, 2) indices into `names`."""
        if self.rows is not None:
            return self.rows[rows]
        first = np.searchsorted(self._firsts, rows, side="right") - 1
        return np.column_stack([first, rows - self._firsts[first] + first + 1])

    @cached_property
    def _repeats(self) -> NDArray[np.bool_] | None:
        if self.rows is None:
            return None
        keys = pair_keys(self.slots[self.rows])
        keys.sort()
        if not (keys[1:][keys[1:] == keys[:-1]] >= 0).any():
            return None
        keys = pair_keys(self.slots[self.rows])
        order = np.argsort(keys, kind="stable")
        keys.sort()
        repeats = np.zeros(len(keys), bool)
        repeats[order[1:][(keys[1:] == keys[:-1]) & (keys[1:] >= 0)]] = True
        return repeats

    def is_repeat(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether an earlier row has the same two variants."""
        return np.zeros(len(rows), bool) if self._repeats is None else self._repeats[rows]

    def digest(self) -> str:
        digest = hashlib.sha256(self.slots.tobytes() + self.variants.tobytes())
        digest.update(b"" if self.rows is None else np.ascontiguousarray(self.rows).data)
        return digest.hexdigest()


def as_input(value: Any) -> Any:
    """A path as an `InputFile`; anything else as it is."""
    return InputFile.at(value) if isinstance(value, str | os.PathLike) else value


def _slots(cohort: Cohort, rows: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    found = rows >= 0
    rows = rows.copy()
    rows[found] = np.where(cohort.passes(rows[found]), rows[found], FILTERED)
    variants = np.unique(rows[rows >= 0])
    return np.where(rows >= 0, np.searchsorted(variants, rows), rows).astype(np.int32), variants


def listed_pairs(cohort: Cohort, pairs: Any, pair_columns: Any) -> PairSet:
    listed = read_pair_list(pairs, cohort.lookup.known, pair_columns)
    found = cohort.lookup.find(listed.names)
    files = [listed.file] if listed.file else []
    return PairSet(
        found.names, *_slots(cohort, found.rows), listed.rows, listed.others, listed.source, files, listed.log
    )


def every_pair(cohort: Cohort, variants: Any, max_p: float) -> PairSet:
    """All pairs of the variants in a file or a sequence, or with True of all that pass the cohort's filters."""
    file = None
    if variants is True:
        rows = np.arange(len(cohort.genotypes.variants))
        rows = rows[cohort.passes(rows)]
        found = Found(rows, flat(cohort.genotypes.variants["id"].take(rows)))
    else:
        names, file = read_variant_list(variants, cohort.lookup.known)
        found = cohort.lookup.find(names)
        first = found.rows < 0  # of several spellings of one variant, keep the first
        first[np.unique(found.rows, return_index=True)[1]] = True
        found = Found(found.rows[first], found.names.filter(first))
    count = len(found.rows) * (len(found.rows) - 1) // 2
    require(count, "--all-pairs needs at least two variants.")
    limits.check(count, limits.PAIRS, "Pairs", "Give --all-pairs a shorter list of variants.")
    limits.check(int(count * max_p), limits.ROWS_WRITTEN, "Rows to write", "Keep only the best, with a small --max-p.")
    log = [f"All {count:,} pairs of {len(found.rows):,} variants."]
    source = str(file or "--all-pairs")
    return PairSet(found.names, *_slots(cohort, found.rows), None, pa.table({}), source, [file] if file else [], log)
