"""Read a column as a measurement or as categories, and stop where it could be either."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.columns import Column, code
from picv.cohort.sex import SEXES
from picv.errors import InputError
from picv.io.genotypes import positions_in

_GROUPINGS = re.compile(r"(site|cent(re|er)|batch|study|cohort|region|plate|platform)s?(id|no|num|number|code|name)?")
_RUNS = 10 ** np.arange(2, 7) - 1  # 99, 999 and so on
_SENTINELS = np.outer([1, -1], [*_RUNS, *_RUNS - 1, *_RUNS - 2, *_RUNS + 0.9, *_RUNS + 0.99]).ravel()
# These are as often codes of categories, so they are suspect only among measurements.
_RARER_SENTINELS = np.append(np.outer([1, -1], [*_RUNS // 9 * 8, *_RUNS // 9 * 7]), np.arange(-8, 0))
_ANSWERS = {"y": "yes", "yes": "yes", "n": "no", "no": "no"}
_FEW = 12  # whole numbers with more distinct values than this are a measurement


def names_a_grouping(name: str) -> bool:
    """True for site, StudySite and batch_id; not for platelets or age_at_study_entry."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return any(_GROUPINGS.fullmatch("".join(words[start:])) for start in range(len(words)))


def categories(column: Column, present: NDArray[np.bool_]) -> pd.Series:
    """Levels that differ only in case, spacing or a last full stop are one, spelled as it first appears. So are M and male."""
    spellings = pc.unique(column.text.filter(present))
    codes = [code(spelling if column.labels else spelling.removesuffix(".")) for spelling in spellings.to_pylist()]
    codes = next(([words[each] for each in codes] for words in (SEXES, _ANSWERS) if set(codes) <= set(words)), codes)
    first = dict(reversed(list(zip(codes, spellings.to_pylist(), strict=True))))
    number = {level: index for index, level in enumerate(sorted(first))}
    by_row = np.array([*(number[level] for level in codes), -1])[positions_in(column.text, spellings)]
    levels = [column.labels.get(level) or first[level] for level in number]
    if len(set(levels)) < len(levels):
        levels = [f"{first[level]} {label}" for level, label in zip(number, levels, strict=True)]
    return pd.Series(pd.Categorical.from_codes(column.by_sample(by_row, -1), levels), name=column.name)


def _check_sentinels(column: Column, present: NDArray[np.bool_]) -> None:
    measured = len(np.unique(column.numbers[present])) > _FEW
    suspect = present & np.isin(column.numbers, np.append(_SENTINELS, _RARER_SENTINELS if measured else []))
    others = column.numbers[present & ~suspect]
    if not suspect.any() or not len(others):
        return
    beyond = np.maximum(column.numbers - others.max(), others.min() - column.numbers)
    # A lone value must lie far out. A pile of them need only stand clear of the rest.
    clear = np.count_nonzero(suspect & (beyond > 0.2 * np.ptp(others)))
    piled = clear >= 5 and (others == others.max()).sum() < clear / 2
    if (far := suspect & (beyond > (0.2 if piled else 0.5) * np.ptp(others))).any():
        value = f",{column.name}=".join(f"{value:.10g}" for value in np.unique(column.numbers[far]))
        raise InputError(
            f"{column}: {column.examples(far)} lies far outside the other values ({others.min():g} to {others.max():g}). "
            f"If it means missing, add --missing {column.name}={value}; if it is real, add --numeric {column.name}."
        )


def _nine_is_missing(column: Column, present: NDArray[np.bool_], numeric: bool) -> bool:
    """-9 is PLINK's code for missing, unless other values come near it."""
    nines = present & (column.numbers == -9)
    if not nines.any() or not (column.numbers[present & ~nines & ~np.isin(column.numbers, _SENTINELS)] <= -6).any():
        return True
    if numeric:
        return False
    raise InputError(
        f"{column}: -9 is ambiguous, since other values lie near it: {column.examples(nines)}. "
        f"If it means missing, add --missing {column.name}=-9; if it is real, add --numeric {column.name}."
    )


def read_covariate(column: Column, categorical: bool = False, numeric: bool = False) -> pd.Series:
    """A value for each sample: floats or a Categorical, with NaN for missing."""
    present = column.joined & ~column.blank
    if categorical or (column.name in column.table.categories and not numeric):
        return categories(column, present & (column.numbers != -9))
    if (labelled := present & column.is_any(list(column.labels))).any() and not numeric:
        if (labelled == present).all():
            return categories(column, present)
        value = column.text[int(labelled.argmax())].as_py()
        raise InputError(
            f"{column} is ambiguous: the dictionary labels {value} as {column.labels[code(value)]!r}, but not "
            f"{column.examples(present & ~labelled)}. Add --missing {column.name}={value}, or --numeric {column.name} to take "
            f"the code as an amount, or --categorical {column.name}."
        )
    if _nine_is_missing(column, present, numeric):
        present &= column.numbers != -9
    words = present & np.isnan(column.numbers)
    distinct = np.unique(column.numbers[present & ~words])
    if words.any():
        mostly_words = len(distinct) <= _FEW and (2 * words.sum() > present.sum() or names_a_grouping(column.name))
        with_digits = pc.match_substring_regex(column.text.filter(words), r"^[-+$€£<>]?\s*[\d.,]+\s*[^\d\s-]{0,7}$")
        measured = len(pc.unique(column.text.filter(words).filter(with_digits))) > _FEW
        if mostly_words and not numeric and (not measured or names_a_grouping(column.name)):
            return categories(
                column,
                present & ~np.isin(column.numbers, _SENTINELS) if np.isin(distinct, _SENTINELS).all() else present,
            )
        raise InputError(
            f"{column} holds numbers, but also {column.examples(words)}. Correct those values, or declare them "
            f"missing with --missing {column.name}=VALUE; if it holds categories, add --categorical {column.name}."
        )
    if not numeric:
        whole = not (distinct % 1).any()
        _check_sentinels(column, present)
        if whole and names_a_grouping(column.name):
            return categories(column, present)
        if whole and 3 <= len(distinct) <= _FEW:
            raise InputError(
                f"{column} is ambiguous: its {len(distinct)} whole numbers ({', '.join(f'{v:g}' for v in distinct)}) could be "
                f"categories or amounts. Add --categorical {column.name} or --numeric {column.name}."
            )
    return pd.Series(column.by_sample(np.where(present, column.numbers, np.nan), np.nan), name=column.name)
