"""Code the outcome and the covariates, and settle which samples are analysed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from picv.cohort.columns import Column, Columns
from picv.cohort.covariates import read_covariate
from picv.cohort.design import build_design, check_size
from picv.cohort.flow import Flow
from picv.cohort.outcome import UNKNOWN, check_both_classes, code_outcome
from picv.cohort.sex import find_male
from picv.errors import require, some
from picv.io.genotypes import Genotypes
from picv.io.table import fold
from picv.options import check_share, names


@dataclass
class Coding:
    """What the user says about the columns."""

    case: list[str] = field(default_factory=list)
    control: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    max_sample_loss: float = 0.2
    plink_rule: bool = False

    @classmethod
    def of(cls, case: Any, control: Any, categorical: Any, numeric: Any, max_sample_loss: float) -> "Coding":
        check_share("max_sample_loss", max_sample_loss, zero=True, one=True)
        return cls(names(case), names(control), names(categorical), names(numeric), max_sample_loss)

    def read(self, column: Column) -> pd.Series:
        kinds = [fold(column.name) in map(fold, named) for named in (self.categorical, self.numeric)]
        require(not all(kinds), f"{column.name} is named in both --categorical and --numeric.")
        return read_covariate(column, *kinds)


def _drop_incomplete(covariates: list[pd.Series], outcome: np.ndarray, most: float, flow: Flow) -> None:
    eligible = flow.kept.copy()
    for values in covariates:
        absent = values.isna().to_numpy()
        for group, label in ((1, "cases"), (0, "controls")):
            require(
                not absent[eligible & (outcome == group)].all(),
                f"The covariate {values.name} is missing for all {label}, so it cannot be adjusted for. Leave it out.",
            )
        share = absent[eligible].mean()
        require(
            share <= most,
            f"The covariate {values.name} is missing for {absent[eligible].sum():,} of {eligible.sum():,} samples ({share:.0%}), "
            f"over --max-sample-loss {most:g}. Leave it out, check how its table joins, or raise that option.",
        )
        flow.drop(absent, f"no value of {values.name}")


def _describe(values: pd.Series) -> str:
    if values.dtype == "category":
        counts = values.value_counts(sort=False)
        return f"{values.name}: categorical; " + ", ".join(f"{level} {count:,}" for level, count in counts.items())
    return f"{values.name}: numeric; mean {values.mean():.4g}, SD {values.std():.4g}"


def assemble(
    genotypes: Genotypes, columns: Columns, status: Column, chosen: list[Column], coding: Coding
) -> dict[str, Any]:
    """The fields of a `Cohort`."""
    for option, named in (("--categorical", coding.categorical), ("--numeric", coding.numeric)):
        named[:] = [columns.get(name, option).name for name in columns.expand(named)]
    for target in filter(None, (item.rpartition("=")[0] for item in columns.missing)):
        columns.get(target, "--missing")
    chosen = list({fold(column.name): column for column in chosen}.values())
    require(
        coding.plink_rule or all(fold(column.name) != fold(status.name) for column in chosen),
        f"{status.name} is the outcome, so it cannot be a covariate too.",
    )

    flow = Flow(len(genotypes.samples))
    outcome, words = code_outcome(status, coding.case, coding.control, coding.plink_rule)
    if not coding.plink_rule:
        flow.drop(status.rows < 0, f"no row in {status.table.name}")
    flow.drop(outcome == UNKNOWN, "no outcome")
    check_both_classes(outcome[flow.kept], status.name, words)
    values = [coding.read(column) for column in chosen]
    _drop_incomplete(values, outcome, coding.max_sample_loss, flow)
    check_both_classes(outcome[flow.kept], status.name, words)

    kept = np.flatnonzero(flow.kept)
    values = [series.iloc[kept].reset_index(drop=True) for series in values]
    values = [series.cat.remove_unused_categories() if series.dtype == "category" else series for series in values]
    covariates = pd.DataFrame({series.name: series for series in values}, index=range(len(kept)))
    check_size(covariates)
    design = build_design(covariates)
    cases = int(outcome[kept].sum())
    log = [
        f"Genotypes: {len(genotypes.samples):,} samples and {len(genotypes.variants):,} variants ({genotypes.name}).",
        *(joined.log for joined in columns.tables if joined.log),
        f"Outcome: {status}; {words}.",
        "Samples:",
        *flow.lines(),
        f"{len(kept):>9,} analysed: {cases:,} cases and {len(kept) - cases:,} controls",
        "Covariates:" if values else "Covariates: none.",
        *(f"  {_describe(series)}" for series in values),
    ]
    if design.dropped:
        log.append(f"  Dropped as constant or aliased with earlier columns: {some(design.dropped, 50)}")
    return {
        "genotypes": genotypes,
        "kept": kept,
        "outcome": outcome[kept],
        "outcome_name": status.name,
        "covariates": covariates,
        "design": design,
        "male": find_male(genotypes, columns)[kept],
        "flow": flow,
        "columns": columns,
        "coding": coding,
        "log": log,
    }
