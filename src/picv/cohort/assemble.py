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
from picv.cohort.panel import Panel
from picv.cohort.selection import Selection, drop_repeated_subjects
from picv.cohort.sex import find_male
from picv.cohort.sources import Sources
from picv.errors import require, some
from picv.io.table import fold
from picv.options import check_share, names
from picv.parallel import Threads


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
    def of(cls, case: Any, control: Any, categorical: Any, numeric: Any, max_sample_loss: float) -> Coding:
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


def _check_names(columns: Columns, coding: Coding) -> None:
    """Every column that an option names must exist. Ranges are written out, and names spelled as in the tables."""
    for option, named in (("--categorical", coding.categorical), ("--numeric", coding.numeric)):
        named[:] = [columns.get(name, option).name for name in columns.expand(named)]
    for target in filter(None, (item.rpartition("=")[0] for item in columns.missing)):
        columns.get(target, "--missing")


def assemble(
    sources: Sources, status: Column, chosen: list[Column], coding: Coding, selection: Selection
) -> dict[str, Any]:
    """The fields of a `Cohort`."""
    genotypes, columns = sources.genotypes, sources.columns
    _check_names(columns, coding)
    chosen = list({fold(column.name): column for column in chosen}.values())
    require(
        coding.plink_rule or all(fold(column.name) != fold(status.name) for column in chosen),
        f"{status.name} is the outcome, so it cannot be a covariate too.",
    )
    pc_names = [f"PC{number + 1}" for number in range(selection.pcs)]
    require(
        not any(column.name.upper() in pc_names for column in chosen),
        "--pcs would add principal components to covariates that already have them. Use one or the other.",
    )

    flow, male = Flow(len(genotypes.samples)), find_male(genotypes, columns)
    outcome, words = code_outcome(status, coding.case, coding.control, coding.plink_rule)
    selection.by_list(sources, flow)
    if not coding.plink_rule:
        flow.drop(status.rows < 0, f"no row in {status.table.name}")
    flow.drop(outcome == UNKNOWN, "no outcome")
    selection.by_value(sources, outcome, coding.numeric, flow)
    selection.by_call_rate(sources, male == 1, flow)
    check_both_classes(outcome[flow.kept], status.name, words)
    values = [coding.read(column) for column in chosen]
    _drop_incomplete(values, outcome, coding.max_sample_loss, flow)
    drop_repeated_subjects(sources, male == 1, flow)
    usable = selection.variant_filter(sources, outcome, male == 1, flow)
    selection.by_kinship(usable, flow)
    check_both_classes(outcome[flow.kept], status.name, words)

    kept = np.flatnonzero(flow.kept)
    values = [series.iloc[kept].reset_index(drop=True) for series in values]
    values = [series.cat.remove_unused_categories() if series.dtype == "category" else series for series in values]
    covariates = pd.DataFrame({series.name: series for series in values}, index=range(len(kept)))
    check_size(covariates.assign(**dict.fromkeys(pc_names, 0.0)))
    cases, pc_variants = int(outcome[kept].sum()), kept[:0]
    log = [
        f"Genotypes: {len(genotypes.samples):,} samples and {len(genotypes.variants):,} variants ({genotypes.name}).",
        *sources.join_log(),
        f"Outcome: {status}; {words}.",
        "Samples:",
        *flow.lines(),
        f"{len(kept):>9,} analysed: {cases:,} cases and {len(kept) - cases:,} controls",
        "Covariates:" if values or pc_names else "Covariates: none.",
        *(f"  {_describe(series)}" for series in values),
    ]
    if pc_names:
        from picv.cohort.ancestry import components

        covariates[pc_names], pc_variants = components(usable, kept, selection.pcs, Threads(selection.threads))
        log.append(
            f"  {', '.join(pc_names)}: from {len(pc_variants):,} common, LD-pruned autosomal variants in the analysed samples"
        )
    design = build_design(covariates)
    if design.dropped:
        log.append(f"  Dropped as constant or aliased with earlier columns: {some(design.dropped, 50)}")
    return {
        "panel": Panel(genotypes, usable),
        "sources": sources,
        "kept": kept,
        "outcome": outcome[kept],
        "outcome_name": status.name,
        "covariates": covariates,
        "design": design,
        "male": male[kept],
        "pc_variants": pc_variants,
        "flow": flow,
        "coding": coding,
        "log": log,
    }
