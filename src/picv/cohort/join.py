"""Match a table's rows to the genotyped samples, by ID and never by order."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.subjects import Subjects
from picv.errors import InputError, require, some
from picv.io.genotypes import Genotypes, both_ids, flat, positions_in, true_where
from picv.io.layout import Hints, plain
from picv.io.numbers import to_numbers
from picv.io.table import Table, read_table, table_from_frame
from picv.io.text import InputFile

_ID_NAME = re.compile(r"(?i)id$|^id|sample|subj|individ|participant|patient")
_ROW_NAME = re.compile(
    r"(?i)|unnamed: \d+|x(\.\d+)?|v1|\.\.\.\d+|index|row.?(names?|num(ber)?)?|obs"
)  # as programs head row names
_HEADER_NAMES = ("fid", "iid", "id", "sampleid", "sampid", "subjid", "subjectid", "sample", "subject", "pc1")


@dataclass(frozen=True)
class Joined:
    table: Table
    rows: NDArray[np.int64]  # each genotyped sample's row, or -1
    id_columns: tuple[int, ...]
    log: str
    keys: pa.Array | None = None  # the table's IDs, if a repeated one is an error only in the columns used

    def value_columns(self) -> list[int]:
        return [index for index, name in enumerate(self.table.columns) if name and index not in self.id_columns]


@dataclass(frozen=True)
class _Key:
    """One way to join: the samples' IDs and the table's."""

    label: str
    samples: pa.Array
    table: pa.Array
    columns: tuple[int, ...]

    def rows(self) -> NDArray[np.int64]:
        return positions_in(self.samples, self.table)


def _is_unique(values: pa.Array) -> bool:
    return len(pc.unique(values)) == len(values)


def _counts_rows(values: pa.Array) -> bool:
    return any(values.equals(pa.array(np.arange(len(values)) + first).cast(pa.string())) for first in (0, 1))


def _is_blank(fid: pa.Array) -> bool:
    return bool(pc.all(pc.is_in(fid, pa.array(["0", ""]))).as_py())


class Joiner:
    """Joins tables to one set of genotypes."""

    def __init__(self, genotypes: Genotypes) -> None:
        self.name, self.has_ids = genotypes.name, genotypes.has_ids
        self.subjects: Subjects | None = None  # set if there is a map from samples to subjects
        self.fid, self.iid = flat(genotypes.samples["fid"]), flat(genotypes.samples["iid"])
        self.unique_iid = _is_unique(self.iid)
        if not self.unique_iid and not _is_unique(both := both_ids(self.fid, self.iid)):
            counts = pc.value_counts(both)
            repeated = counts.field(0).filter(pc.greater(counts.field(1), 1))
            raise InputError(f"{self.name} lists the same sample twice ({some(repeated, 3)}). Remove or rename one.")

    def known(self, cells: list[str]) -> set[str]:
        """The cells that are sample IDs. Short numbers could be anything, so they do not count."""
        asked = pa.array([cell for cell in cells if len(cell) > 2 or not cell.isdigit()], pa.string())
        return {
            cell for ids in (self.fid, self.iid) for cell in pc.unique(ids.filter(pc.is_in(ids, asked))).to_pylist()
        }

    def read(self, source: Any, what: str, wanted: list[str]) -> Table:
        """A file, a DataFrame or a Series. `wanted` are column names that mark its header."""
        source = source.to_frame() if isinstance(source, pd.Series) else source
        if isinstance(source, pd.DataFrame):
            source = (
                source.rename_axis("") if source.index.names == [None] and source.index.dtype.kind == "O" else source
            )
            return table_from_frame(source, f"the {what} table")
        return read_table(InputFile.at(source), Hints({*_HEADER_NAMES, *map(plain, wanted)}, self.known)).load()

    def _keys_of(self, table: Table, index: int) -> list[_Key]:
        """The ways in which one column could name the samples."""
        values, name = table.column(index), table.columns[index] or f"column {index + 1}"
        only = plain(name) if plain(name) in ("fid", "iid") else None
        if self.subjects and not only and not pc.any(pc.match_substring(values, ":")).as_py():
            kind = self.subjects.kind_of(name, values, table.name)
            return [_Key(f"{name} = {kind}", self.subjects.of_samples(kind), values, (index,))]
        keys = [_Key(f"{name} = IID", self.iid, values, (index,))] if self.unique_iid and only != "fid" else []
        if only != "iid" and not (keys and self.fid.equals(self.iid)) and _is_unique(self.fid):
            keys.append(_Key(f"{name} = FID", self.fid, values, (index,)))
        if not only and not any((key.rows() >= 0).any() for key in keys):
            keys += [
                _Key(f"{name} = FID{mark}IID", both_ids(self.fid, self.iid, mark), values, (index,)) for mark in ":_"
            ]
        return keys

    def _single(self, table: Table, index: int) -> _Key:
        keys, name = self._keys_of(table, index), table.columns[index]
        require(keys, f"{table.name} has only {name}, which is not unique in {self.name}. Give it both FID and IID.")
        hits = [(key, rows) for key in keys if ((rows := key.rows()) >= 0).any()]
        if len(hits) > 1 and not np.array_equal(hits[0][1], hits[1][1]):
            hits = [(key, rows) for key, rows in hits if (rows >= 0).sum() == min(len(rows), len(pc.unique(key.table)))]
            require(
                len(hits) == 1,
                f"{table.name}: the IDs in {name or 'the first column'} match both FID and IID of {self.name}, "
                "and pick different people. Name that column FID or IID.",
            )
        return hits[0][0] if hits else keys[0]

    def _double(self, table: Table, first: int, second: int) -> _Key:
        fid, iid = table.column(first), table.column(second)
        if self.unique_iid and (_is_blank(fid) or _is_blank(self.fid)) and not _is_blank(iid):
            return _Key("IID", self.iid, iid, (first, second))
        return _Key("FID and IID", both_ids(self.fid, self.iid), both_ids(fid, iid), (first, second))

    def _headless(self, table: Table, values: int) -> _Key:
        """PLINK's layout of FID and IID, unless the first column alone finds clearly more people."""
        if len(table.columns) >= 2 + values:
            double = self._double(table, 0, 1)
            if (double.rows() >= 0).all() or (self.subjects and (double.rows() >= 0).any()):
                return double
            alone = max((key.rows() >= 0).sum() for key in self._keys_of(table, 0))
            if (double.rows() >= 0).sum() >= 0.99 * alone or (
                _is_unique(double.table) and _is_unique(table.column(1)) and not self.fid.equals(self.iid)
            ):
                return double
        return self._single(table, 0)

    def _row_names(self, table: Table, rival: int) -> _Key | None:
        """The unnamed first column, if it holds the IDs. Small numbers there may be row numbers, and so are never trusted."""
        if (
            self.subjects
            or _counts_rows(values := table.column(0))
            or not ((key := self._single(table, 0)).rows() >= 0).any()
        ):
            return None
        if not (to_numbers(values, ";", table.name) <= 2 * len(values)).any():
            return key
        require(
            _is_unique(table.column(rival)) and (self._single(table, rival).rows() >= 0).any(),
            f"{table.name}: its first column has no name, and could hold IDs or row numbers ({some(values, 3)}). "
            "Head the column of IDs with IID.",
        )
        return None

    def _guessed(self, table: Table) -> _Key:
        """The first named column, unless another that is named like an ID finds as many people."""
        named = [index for index, name in enumerate(table.columns) if name and not name.startswith("Unnamed: ")]
        if len(named) > 1 and _ROW_NAME.fullmatch(table.columns[named[0]]) and _counts_rows(table.column(named[0])):
            named = named[1:] if _ID_NAME.search(table.columns[named[1]]) else named
        if (
            named
            and named[0]
            and not _ID_NAME.search(table.columns[named[0]])
            and (own := self._row_names(table, named[0]))
        ):
            return own
        key = self._single(table, named[0] if named else 0)
        rows = key.rows()
        for index in () if self.subjects else named[1:]:
            for other in self._keys_of(table, index) if _ID_NAME.search(table.columns[index]) else ():
                found = other.rows()
                if (found >= 0).sum() >= max(1, int((rows >= 0).sum())) and not np.array_equal(found, rows):
                    raise InputError(
                        f"{table.name}: the first column, {table.columns[key.columns[0]]}, matches {(rows >= 0).sum():,} samples, "
                        f"and {table.columns[index]} matches {(found >= 0).sum():,} differently. Name the right one with --id-column."
                    )
        return key

    def _key(self, table: Table, id_column: str | None, values: int) -> _Key:
        if not table.has_header:
            return self._headless(table, values)
        fid, iid = table.find("FID"), table.find("IID")
        if id_column and (index := table.find(id_column)) is not None:
            return self._single(table, index)
        if fid is not None and iid is not None:
            return self._double(table, fid, iid)
        if (only := fid if iid is None else iid) is not None:
            return self._single(table, only)
        require(not id_column, f"--id-column: there is no column {id_column!r}. {table.describe_columns()}.")
        return self._guessed(table)

    def join(self, table: Table, id_column: str | None = None, values: int = 1) -> Joined:
        """`values` is the least number of columns that must follow the IDs."""
        require(len(table), f"{table.name} has no rows of data.")
        require(
            self.has_ids,
            f"{self.name} has no column of IDs, so {table.name} cannot be joined to it. Give it an IID column.",
        )
        key = self._key(table, id_column, values)
        rows = key.rows()
        self._check_overlap(table, key, rows)
        for index, name in enumerate(table.columns if values and not _is_unique(key.table) else ()):
            if name or not table.has_header:
                check_repeats(table, key.table, rows, index)
        ids = {*key.columns, *(index for index, name in enumerate(table.columns) if plain(name) in ("fid", "iid"))}
        log = f"{table.name}: {len(table):,} rows, joined on {key.label}; {(rows >= 0).sum():,} of {len(rows):,} samples have a row."
        return Joined(table, rows, tuple(sorted(ids)), log)

    def listed(self, source: Any, option: str, files: list[InputFile]) -> NDArray[np.bool_]:
        """The samples that a list of IDs names. Its file is added to `files`."""
        if isinstance(source, pd.Series | pd.Index | np.ndarray) and source.ndim == 1:
            source = pd.DataFrame({getattr(source, "name", None) or "IID": np.asarray(source)})
        table = self.read(source, option, [])
        files += filter(None, [table.file])
        return self.join(table, values=0).rows >= 0

    def _check_overlap(self, table: Table, key: _Key, rows: NDArray[np.int64]) -> None:
        lost = key.samples.filter(rows < 0).fill_null("?")
        spare = key.table.filter(pc.invert(pc.is_in(key.table, key.samples))) if len(lost) else lost
        near = positions_in(_blurred(lost), _blurred(spare))
        if len(found := np.flatnonzero(near >= 0)):
            raise InputError(
                f"{table.name}: {len(found):,} IDs differ from those in {self.name} only by leading zeros, a decimal point or "
                f"letter case, such as {some([spare[near[found[0]]]])} for {some([lost[found[0]]])}. "
                "Save the ID column as text, spelled as it is there."
            )
        require(
            len(lost) < len(rows),
            f"No IDs overlap between {table.name} ({some(key.table, 3)}) and {self.name} ({some(key.samples, 3)}), "
            f"joining on {key.label}. Name the column that holds the genotypes' IDs with --id-column.",
        )


def _blurred(ids: pa.Array) -> pa.Array:
    """IDs as a spreadsheet may have left them."""
    ids = pc.replace_substring_regex(pc.utf8_lower(ids), r"(^| )0+(\d)", r"\1\2")
    return pc.replace_substring_regex(ids, r"\.0( |$)", r"\1")


def check_repeats(table: Table, keys: pa.Array, rows: NDArray[np.int64], index: int) -> None:
    """A sample may have several rows only if they agree, here in column `index`."""
    first = positions_in(keys, keys)
    later = np.flatnonzero((first != np.arange(len(first))) & np.isin(first, rows))
    column = table.column(index)
    if (differs := true_where(pc.not_equal(column.take(later), column.take(first[later])))).any():
        row = int(later[differs.argmax()])
        raise InputError(
            f"{table.place(row)}: the ID {some([keys[row]])} comes twice, with different values in "
            f"{table.columns[index] or f'column {index + 1}'} ({some([column[first[row]], column[row]])}). Keep one of the rows."
        )
