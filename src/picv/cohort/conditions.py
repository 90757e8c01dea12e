"""Conditions on a column, such as "race == White" or "rtype in 2,4". They are parsed, never evaluated as code."""

import operator
import re

import numpy as np
from numpy.typing import NDArray

from picv import options
from picv.cohort.columns import Columns
from picv.cohort.covariates import read_covariate
from picv.errors import InputError, require

_SIGNS = ("==|!=|<=|>=", r"\s(?:not\s+)?in\s", "=|<|>")  # tried in turn, since a name may hold "<"
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _splits(text: str) -> list[tuple[str, str, str]]:
    found = [match for sign in _SIGNS for match in re.finditer(sign, text, re.IGNORECASE)]
    return [(text[: m.start()].strip(" '\""), " ".join(m[0].lower().split()), text[m.end() :].strip()) for m in found]


def meets(text: str, columns: Columns, numeric: list[str], option: str) -> NDArray[np.bool_]:
    """The samples that meet a condition. One with no value meets none."""
    splits = [parts for parts in _splits(text) if parts[0] and parts[2]]
    require(splits, f'{option} {text!r} should look like "race == White", "rtype in 2,4" or "age >= 40".')
    name, sign, value = next((parts for parts in splits if columns.has(parts[0])), splits[0])
    require(
        not columns.names_people(name),
        f"{option}: {name} holds IDs, which would then stand in the log and the report. Put them in a file for --keep or --remove.",
    )
    column = columns.get(name, option)
    if sign in _ORDER:
        try:
            limit = float(value)
        except ValueError:
            raise InputError(f"{option} {text!r}: {value!r} is not a number.") from None
        few = len(np.unique(column.numbers[~column.blank])) <= 12  # grades and the like, which can still be ordered
        values = read_covariate(column, numeric=few or column.name in numeric)
        require(values.dtype != "category", f"{option} {text!r}: {column} holds categories. Use == or in.")
        return np.asarray(_ORDER[sign](values.to_numpy(float), limit))
    wanted = [item.strip("'\"") for item in (options.names(value.strip("()[]{}")) if sign.endswith("in") else [value])]
    for item in wanted:
        known = column.is_any([item]).any() or column.is_code(item)
        require(
            known, f"{option} {text!r}: {column} has no code or label {item!r}. It holds {column.described_values()}."
        )
    chosen = column.is_any(wanted)
    return column.by_sample(
        ~(chosen | column.blank | (column.numbers == -9)) if sign in ("!=", "not in") else chosen, False
    ).astype(bool)
