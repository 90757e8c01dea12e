"""The pairs that a run was asked for, tied to the cohort's variants."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.analysis.matching import Matcher, expand_genes
from picv.cohort.lookup import Found
from picv.cohort.panel import Panel
from picv.errors import require
from picv.io.annotation import read_genes
from picv.io.genotypes import flat
from picv.io.pair_list import read_pair_list, read_variant_list
from picv.io.text import InputFile
from picv.result import Result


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
    slots: NDArray[np.int32]  # by name; a number of `panel.ABSENT` if it has none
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
    """A path as an `InputFile`, a result as its pairs, and anything else as it is."""
    if isinstance(value, Result):
        return value.candidates if hasattr(value, "candidates") else value.pairs
    return InputFile.at(value) if isinstance(value, str | os.PathLike) else value


def to_slots(panel: Panel, rows: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each name's slot, and each slot's variant."""
    rows = panel.checked(rows)
    variants = np.unique(rows[rows >= 0])
    return np.where(rows >= 0, np.searchsorted(variants, rows), rows).astype(np.int32), variants


def match_list(
    panel: Panel, pairs: Any, pair_columns: Any, variant_map: Any, genes: Any, window: float
) -> tuple[Matcher, Found, dict[int, NDArray[np.int64]]]:
    """Read a list, and find what each of its names stands for: a variant, or a gene's variants."""
    require(genes is not None or not window, "--window needs --genes.")
    ranges = None if genes is None else read_genes(gene_file := InputFile.at(genes))
    symbols = set() if ranges is None else set(pc.ascii_upper(ranges["gene"]).to_pylist())

    def known(cells: list[str]) -> set[str]:
        """So that a first row of genes is not taken for a header."""
        return panel.lookup.known(cells) | {cell for cell in cells if cell.upper() in symbols}

    listed = read_pair_list(pairs, known, pair_columns)
    matcher = Matcher(panel, listed, list(listed.log), [listed.file] if listed.file else [])
    found = matcher.find(None if variant_map is None else InputFile.at(variant_map))
    if ranges is None:
        return matcher, found, {}
    matcher.files.append(gene_file)
    return matcher, found, matcher.gene_members(found, ranges, window)


def listed_pairs(
    panel: Panel, pairs: Any, pair_columns: Any = None, variant_map: Any = None, genes: Any = None, window: float = 0
) -> PairSet:
    """The pairs of a list. A pair of genes becomes every pair of their SNPs."""
    matcher, found, members = match_list(panel, pairs, pair_columns, variant_map, genes, window)
    listed = matcher.listed
    names, variants, rows, others = found.names, found.rows, listed.rows, listed.others
    if members:
        rows, origin, extra = expand_genes(listed.rows, len(names), members)
        require(len(rows), f"{listed.source}: its genes hold no pair of different SNPs.")
        others = pa.table(
            {name: column.take(origin) for name, column in zip(others.column_names, others.columns, strict=True)}
        )
        genes_only = pc.if_else(np.isin(np.arange(len(names)), list(members)), names, "")
        for side, column in enumerate(genes_only.take(side) for side in listed.rows[origin].T):
            others = (
                others.append_column(f"gene{side + 1}", column) if others.num_columns else pa.table({"gene1": column})
            )
        names, variants = pa.concat_arrays([names, panel.lookup.ids.take(extra)]), np.append(variants, extra)
    return PairSet(names, *to_slots(panel, variants), rows, others, listed.source, matcher.files, matcher.log)


def chosen_variants(panel: Panel, variants: Any) -> tuple[Found, list[InputFile]]:
    """The variants in a file or a sequence, or with True all that pass the cohort's filters."""
    if variants is True:
        rows = np.arange(len(panel.genotypes.variants))
        rows = rows[panel.passes(rows)]
        return Found(rows, flat(panel.genotypes.variants["id"].take(rows))), []
    names, file = read_variant_list(variants, panel.lookup.known)
    found = panel.lookup.find(names)
    first = found.rows < 0  # of several spellings of one variant, keep the first
    first[np.unique(found.rows, return_index=True)[1]] = True
    return Found(found.rows[first], found.names.filter(first)), [file] if file else []


def every_pair(panel: Panel, variants: Any, max_p: float) -> PairSet:
    found, files = chosen_variants(panel, variants)
    count = len(found.rows) * (len(found.rows) - 1) // 2
    require(count, "--all-pairs needs at least two variants.")
    limits.check(count, limits.PAIRS, "Pairs", "Give --all-pairs a shorter list of variants.")
    limits.check(int(count * max_p), limits.ROWS_WRITTEN, "Rows to write", "Keep only the best, with a small --max-p.")
    log = [f"All {count:,} pairs of {len(found.rows):,} variants."]
    source = str(files[0]) if files else "--all-pairs"
    return PairSet(found.names, *to_slots(panel, found.rows), None, pa.table({}), source, files, log)
