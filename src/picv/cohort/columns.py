"""The columns of all joined tables, found by name and laid out by sample."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.join import Joined
from picv.errors import InputError, require, some
from picv.io.genotypes import positions_in, true_where
from picv.io.numbers import MISSING_WORDS, to_numbers
from picv.io.table import Table, fold


def code(text: str) -> str:
    """A value as it is compared with a code: 1, 1.0 and 01 are the same, and so are Case and case."""
    try:
        return f"{float(text.replace(',', '.').replace('−', '-')) + 0.0:.15g}"
    except ValueError:
        return fold(text)


@dataclass
class Column:
    """One column of a table. Arrays are by the table's row; `rows` leads there from the samples."""

    name: str
    table: Table
    text: pa.Array
    rows: NDArray[np.int64]
    missing_codes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.table.name}, column {self.name}"

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return to_numbers(self.text, self.table.separator, str(self))

    def is_any(self, codes: list[str]) -> NDArray[np.bool_]:
        """The rows that hold one of the codes."""
        wanted = [code(value) for value in codes]
        found = np.isin(self.numbers, to_numbers(pa.array(wanted, pa.string()), "", ""))
        words = np.flatnonzero(np.isnan(self.numbers))
        distinct = pc.unique(self.text.take(words))
        matches = distinct.filter(pa.array([fold(value) in wanted for value in distinct.to_pylist()], pa.bool_()))
        found[words] = positions_in(self.text.take(words), matches) >= 0
        return found

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """The rows that are empty, NA or the like, or hold a code declared as missing."""
        return self.is_any([*MISSING_WORDS, *self.missing_codes])

    @cached_property
    def joined(self) -> NDArray[np.bool_]:
        """The rows that belong to a genotyped sample."""
        joined = np.zeros(len(self.text), bool)
        joined[self.rows[self.rows >= 0]] = True
        return joined

    def by_sample(self, values: NDArray[np.generic], absent: object) -> NDArray[np.generic]:
        return np.where(self.rows >= 0, values[self.rows], absent)  # type: ignore[call-overload]

    def examples(self, rows: NDArray[np.bool_]) -> str:
        """The distinct values of some rows, and where the first is."""
        line = self.table.place(int(rows.argmax())).rpartition(", ")[2]
        return f"{some(pc.unique(self.text.filter(rows)), 6)} (first on {line})"


@dataclass
class Columns:
    tables: list[Joined]
    missing: list[str]  # V or NAME=V

    def of(self, joined: Joined, index: int) -> Column:
        name = joined.table.columns[index]
        pairs = [item.rpartition("=") for item in self.missing]
        codes = [value for target, _, value in pairs if not target or fold(target) == fold(name)]
        return Column(name, joined.table, joined.table.column(index), joined.rows, codes)

    def has(self, name: str) -> bool:
        return any(joined.table.find(name) is not None for joined in self.tables)

    def get(self, name: str, option: str) -> Column:
        """The column of that name. If several tables have one, they must agree."""
        found = [self.of(joined, index) for joined in self.tables if (index := joined.table.find(name)) is not None]
        if not found:
            have = "; ".join(joined.table.describe_columns() for joined in self.tables) or "No table was given"
            raise InputError(f"{option}: there is no column {name!r}. {have}.")
        for other in found[1:]:
            _check_agreement(found[0], other)
        return max(found, key=lambda column: (column.joined & ~column.blank).sum()) if found[1:] else found[0]

    def expand(self, names: list[str]) -> list[str]:
        """Names with each range written out: PC1-PC6 by number, any other by the order of the columns."""
        return [name for item in names for name in ([item] if self.has(item) else self._range(item))]

    def _range(self, item: str) -> list[str]:
        if numbered := re.fullmatch(r"(\D+)(\d{1,4}) ?[-–] ?(?:\1)?(\d{1,4})", item, re.IGNORECASE):
            stem, first, last = numbered.groups()
            if int(first) <= int(last):
                return [f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]
        for cut in re.finditer("-", item):
            for joined in self.tables:
                start, end = (joined.table.find(part.strip()) for part in (item[: cut.start()], item[cut.end() :]))
                if start is not None and end is not None and start <= end:
                    return joined.table.columns[start : end + 1]
        return [item]


def _check_agreement(one: Column, other: Column) -> None:
    shared = (one.rows >= 0) & (other.rows >= 0)
    a, b = one.rows[shared], other.rows[shared]
    same_text = true_where(pc.equal(pc.utf8_lower(one.text.take(a)), pc.utf8_lower(other.text.take(b))))
    same = same_text | (one.numbers[a] == other.numbers[b]) | one.blank[a] | other.blank[b]
    require(
        same.all(),
        f"{one.table.name} and {other.table.name} both have a column {one.name}, and they differ for "
        f"{(~same).sum():,} samples. Rename or remove one.",
    )
