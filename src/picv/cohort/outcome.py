"""Decide who is a case and who is a control."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.columns import Column, code
from picv.errors import InputError, require, some

UNKNOWN = -1
_WORDS = [
    ({"case", "cases"}, {"control", "controls", "ctrl"}),
    ({"yes", "y"}, {"no", "n"}),
    ({"true"}, {"false"}),
    ({"affected"}, {"unaffected"}),
]
_NUMBERS = [({"1"}, {"0"}), ({"2"}, {"1"})]


_CONTROL_LABEL = re.compile(r"(?i)\b(controls?|unaffected|not affected|non-? ?cases?|not a case)\b|^(no|absent|false)$")
_CASE_LABEL = re.compile(r"(?i)\b(cases?|affected)\b|^(yes|present|true)$")


def _by_labels(column: Column) -> tuple[list[str], list[str]]:
    control = [own for own, label in column.labels.items() if _CONTROL_LABEL.search(label)]
    case = [own for own, label in column.labels.items() if _CASE_LABEL.search(_CONTROL_LABEL.sub("", label))]
    require(
        len(case) == len(control) == 1 and case != control,
        f"{column} is coded {column.described_values()}, so it is ambiguous who is a case. Give the codes with --case and --control.",
    )
    return case, control


def _infer(column: Column, values: set[str], present: NDArray[np.bool_]) -> tuple[list[str], list[str]]:
    if values & set(column.labels):
        return _by_labels(column)
    for cases, controls in _NUMBERS + _WORDS:
        if values <= cases | controls:
            require(
                column.table.labels is None or (cases, controls) in _WORDS,
                f"{column} has no labels in a data dictionary, and dbGaP studies code cases either way. Give the code with --case.",
            )
            return sorted(cases & values or cases), sorted(controls & values or controls)
    numbers = column.numbers[present]
    if not np.isnan(numbers).all() and (len(values) > 12 or (np.nan_to_num(numbers) % 1).any()):
        raise InputError(
            f"{column} looks like a measurement ({column.examples(present)}), and the outcome must be case-control. "
            "Name a column of cases and controls with --pheno-name."
        )
    raise InputError(
        f"{column} holds {some(sorted(values), 8)}, so it is ambiguous who is a case. Give the codes with --case and --control."
    )


def code_outcome(column: Column, case: list[str], control: list[str], plink_rule: bool) -> tuple[NDArray[np.int8], str]:
    """1, 0 or `UNKNOWN` for each sample, and the coding in words. In a .fam, 0 is missing."""
    case, control = ([own for value in given for own in column.codes_of(value)] for given in (case, control))
    require(not set(case) & set(control), f"--case and --control share the code {some(set(case) & set(control))}.")
    unknown = [value for value in ["-9", *["0"] * plink_rule] if value not in case + control]
    present = ~(column.blank | column.is_any(unknown))
    values = {code(value) for value in pc.unique(column.text.filter(present)).to_pylist()}
    if not values:
        advice = "Give the outcome with --pheno and --pheno-name" if plink_rule else "Check --pheno-name"
        raise InputError(f"{column} holds no outcome: every value is missing. {advice}.")
    if not case and not control:
        case, control = (["2"], ["1"]) if plink_rule and values <= {"1", "2"} else _infer(column, values, present)
    elif not case or not control:
        given, option = (case, "--control") if case else (control, "--case")
        if plink_rule and not values - set(given):
            return code_outcome(column, case, control, plink_rule=False)
        rest = sorted(values - set(given))
        label = _CONTROL_LABEL if case else _CASE_LABEL
        rest = [own for own in rest if label.search(column.labels.get(own, ""))] or rest
        require(values & set(given), f"{column} holds {some(sorted(values), 8)}, and none of them is {some(given)}.")
        require(len(rest) < 2, f"{column} also holds {some(rest, 8)}. Say which with {option}.")
        case, control = case or rest, control or rest
    for given in (case, control) if len(values) > 1 else ():
        require(values & set(given), f"{column} holds {some(sorted(values), 8)}, and none of them is {some(given)}.")
    coded = np.select([present & column.is_any(case), present & column.is_any(control)], [1, 0], UNKNOWN)
    others = sorted(values - {*case, *control})
    named = [
        ", ".join(f"{own} ({column.labels[own]})" if own in column.labels else own for own in codes)
        for codes in (case, control)
    ]
    words = f"case = {named[0]}; control = {named[1]}" + (f"; missing = {some(others)}" if others else "")
    return column.by_sample(coded, UNKNOWN).astype(np.int8), words


def check_both_classes(outcome: NDArray[np.int8], name: str, coding: str) -> None:
    cases, controls = int((outcome == 1).sum()), int((outcome == 0).sum())
    require(
        cases and controls,
        f"The outcome ({name}) has only one class among the samples left: {cases:,} cases and {controls:,} controls "
        f"({coding}). Check --pheno-name, or give the codes with --case and --control.",
    )
