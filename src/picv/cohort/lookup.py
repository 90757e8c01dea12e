"""Find the variants that a list names."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.io.genotypes import chromosome_name, chromosome_names, flat, other_strand, positions_in, true_where

NOT_FOUND, AMBIGUOUS = -1, -2
_LAST = (1 << 40) - 1  # position
_POSITION = re.compile(r"(?i)((?:chr)?\w{1,6})[:_](\d{1,12})(?:[:_]([ACGT]+|[DI])[:_/>]([ACGT]+|[DI]))?")
_DECORATED = r"^(?P<id>[rR][sS]\d+)(?:[a-z]|[\s\pZ(\[*†‡§¶ᵃᵇᶜᵈ].*|[a-z],[a-z]|[-_:][ACGT])$"  # a footnote mark, a remark or an allele


@dataclass(frozen=True)
class Found:
    rows: NDArray[np.int64]  # of the variants, or NOT_FOUND or AMBIGUOUS
    names: pa.Array  # as given, less footnote marks


def _match(names: pa.Array, ids: pa.Array) -> NDArray[np.int64]:
    """Each name's row among `ids`. Only the names are hashed, so a long .bim is cheap."""
    distinct = pc.unique(names)
    wanted = positions_in(ids, distinct)
    rows = np.flatnonzero(wanted >= 0)
    found = np.full(len(distinct), NOT_FOUND)
    found[wanted[rows]] = rows
    found[np.bincount(wanted[rows], minlength=len(distinct)) > 1] = AMBIGUOUS
    found[true_where(pc.is_in(distinct, pa.array([".", ""])))] = NOT_FOUND
    return found[positions_in(names, distinct)]


def match_positions(
    places: list[tuple[str, int, set[str]]], variants: pa.Table, either_strand: bool = False
) -> NDArray[np.int64]:
    """The row at each (chromosome, position, alleles). An empty set of alleles matches any."""
    rows = np.flatnonzero(true_where(pc.is_in(variants["pos"], pa.array({place[1] for place in places}, pa.int64()))))
    near = variants.take(rows)
    columns = [chromosome_names(near["chrom"]), *(near[name] for name in ("pos", "allele1", "allele2"))]
    at = defaultdict(list)
    for row, chrom, pos, *alleles in zip(rows, *(column.to_pylist() for column in columns), strict=True):
        at[chrom, pos].append((row, {allele.upper() for allele in alleles if allele not in (None, "0", ".")}))
    found = np.full(len(places), NOT_FOUND)
    for index, (chrom, pos, wanted) in enumerate(places):
        here = at.get((chrom, pos), []) if pos > 0 else []
        matches = [row for row, alleles in here if not wanted or alleles <= wanted]
        if either_strand and not matches:
            matches = [row for row, alleles in here if set(map(other_strand, alleles)) <= wanted]
        found[index] = matches[0] if len(matches) == 1 else AMBIGUOUS if matches else NOT_FOUND
    return found


def parse_position(name: str) -> tuple[str, int, set[str]] | None:
    """chr11:44286401 or 11:44286401:A:G."""
    if not (parts := _POSITION.fullmatch(name)):
        return None
    return chromosome_name(parts[1]), int(parts[2]), {allele.upper() for allele in parts.groups()[2:] if allele}


class Lookup:
    def __init__(self, variants: pa.Table) -> None:
        self.variants, self.ids = variants, flat(variants["id"])
        self._lower = pc.ascii_lower(self.ids)

    def known(self, cells: list[str]) -> set[str]:
        """The cells that are variant IDs, in any letter case."""
        asked = pa.array(cells, pa.string())
        return set(asked.filter(_match(pc.ascii_lower(asked), self._lower) != NOT_FOUND).to_pylist())

    @cached_property
    def _places(self) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.int64]]:
        """The chromosomes; the variants' places on one line, sorted; and their rows."""
        chrom = chromosome_names(self.variants["chrom"]).dictionary_encode()
        places = chrom.indices.fill_null(-1).to_numpy().astype(np.int64) << 40
        places += flat(self.variants["pos"]).fill_null(0).to_numpy().clip(0, _LAST)
        order = np.argsort(places, kind="stable")
        return chrom.dictionary, places[order], order

    def between(self, chrom: str | None, start: int, end: int) -> NDArray[np.int64]:
        """The variants from `start` to `end`, both included. Those with no known place are never among them."""
        names, places, rows = self._places
        index = -1 if chrom in (None, "0") else names.index(chrom).as_py()
        first, last = np.searchsorted(places, (index << 40) + np.clip([start, end + 1], 1, _LAST))
        return rows[first:last] if index >= 0 else rows[:0]

    def near(self, row: int, distance: int) -> NDArray[np.int64]:
        chrom, pos = self.variants["chrom"][row].as_py(), self.variants["pos"][row].as_py()
        if not chrom or (pos or 0) <= 0:
            return np.zeros(0, np.int64)
        return self.between(chromosome_name(chrom), pos - distance, pos + distance)

    def find(self, names: pa.Array) -> Found:
        """By ID as spelled; then without footnote marks and in any letter case; then by position and alleles."""
        rows = _match(names, self.ids)
        if not (lost := rows == NOT_FOUND).any():
            return Found(rows, names)
        bare = pc.struct_field(pc.extract_regex(names, _DECORATED), "id")
        names = pc.if_else(lost, pc.coalesce(bare, names), names)
        rows[lost] = _match(pc.ascii_lower(names.filter(lost)), self._lower)
        lost = (rows == NOT_FOUND) & true_where(pc.match_substring_regex(names, r"[:_]\d"))
        places = {index: place for index in np.flatnonzero(lost) if (place := parse_position(names[index].as_py()))}
        if places:
            rows[list(places)] = match_positions(list(places.values()), self.variants)
        return Found(rows, names)
