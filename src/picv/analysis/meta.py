"""Combine several cohorts' result tables, so that only summaries need be shared."""

import os
from dataclasses import dataclass
from itertools import combinations, product, starmap
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from picv import options
from picv.analysis.combine import combine, line_up
from picv.analysis.origin import origin_of
from picv.analysis.overlap import Sketch, share_people
from picv.analysis.record import log_text, start_record
from picv.analysis.rows import p_columns
from picv.analysis.settings import output_files
from picv.analysis.summary import SHOWN, opening_lines, untested_text
from picv.errors import require, some
from picv.io.schema import META_COLUMNS, REAL, WHOLE, flag_text, typed_table
from picv.io.summaries import read_summaries
from picv.io.text import InputFile, StrPath
from picv.report.content import LISTED, Page, qq_points
from picv.report.text import cells_of, summary
from picv.result import Result, deliver, writing
from picv.stats.codings import CODINGS
from picv.stats.pvalues import Corrections

_TELLING_PAIRS = 5  # with so many, equal counts and frequencies are no chance, whatever the covariates made of p


@dataclass(frozen=True)
class _Cohort:
    name: str
    rows: pd.DataFrame
    record: dict[str, Any]  # of the run that wrote it; empty if that is not at hand

    @property
    def people(self) -> list[Sketch]:
        return list(self.record.get("people", []))

    @property
    def tests(self) -> int:
        """How many pairs its run tested, if the table holds only some of them; else 0."""
        telling = self.rows[(self.rows.p_bonferroni < 1) & (self.rows.p > 1e-300)]
        implied = round((telling.p_bonferroni / telling.p).median()) if len(telling) else 0
        tested = max(implied, self.record.get("tests", {}).get("distinct", 0))
        return int(tested) if tested > (self.rows.status == "ok").sum() else 0


def _as_source(table: Any) -> Any:
    if not isinstance(table, str | os.PathLike):
        require(isinstance(table, Result | pd.DataFrame), "meta takes files, results or DataFrames.")
        return table
    file, by_prefix = InputFile.at(table), InputFile.at(f"{table}.tsv")
    return by_prefix if not file.path.is_file() and by_prefix.path.is_file() else file


def _read(source: Any, number: int) -> _Cohort:
    name = str(source) if isinstance(source, InputFile) else f"cohort {number}"
    source = source.pairs if isinstance(source, Result) else source
    rows = read_summaries(source, name)
    unknown = set(rows.model.unique()) - set(CODINGS)
    require(not unknown, f"{name}, column model: {some(unknown)} is not one of {', '.join(CODINGS)}.")
    return _Cohort(name, rows, origin_of(source) or {})


def _check(cohorts: list[_Cohort], rows: pd.DataFrame) -> None:
    """Refuse tables whose combination would be biased, or would combine nothing."""
    usable = rows[rows.usable]
    shared = usable[usable.duplicated("pair", keep=False)]
    models = "; ".join(f"{cohort.name}: {', '.join(cohort.rows.model.unique())}" for cohort in cohorts)
    require(
        len(shared),
        f"No pair was tested in two of the tables under the same names and model ({models}). "
        "Screen each cohort with one pair list and one --model.",
    )
    counts = shared.pivot(index="pair", columns="cohort", values=["n", "n_cases", "freq1", "freq2", "p"])
    for (i, first), (j, second) in combinations(enumerate(cohorts), 2):
        same = any(starmap(share_people, product(first.people, second.people)))
        if {i, j} <= set(counts["n"].columns):
            a, b = (counts.xs(number, axis=1, level="cohort").to_numpy() for number in (i, j))
            both = ~np.isnan(a + b).any(1)
            compared = np.s_[both, : -1 if both.sum() >= _TELLING_PAIRS else None]
            same = same or (both.any() and np.allclose(a[compared], b[compared], rtol=1e-5, atol=0))
        require(not same, f"{first.name} and {second.name} come from the same people, who would be counted twice.")
    for number, cohort in enumerate(cohorts):
        cut = cohort.record.get("options", {}).get("max_p", 1)
        absent = np.setdiff1d(usable.pair, rows.pair[rows.cohort == number])
        require(
            cut == 1 or not len(absent),
            f"{cohort.name} was cut with --max-p {cut:g}, and lacks {len(absent):,} pairs of the other tables. Combining "
            "only the cohorts where a pair did well would inflate it. Screen those pairs there without --max-p.",
        )


@options.plain_options
def meta(tables: Any, *more: Any, alpha: float = 0.05, out: StrPath | None = None, no_report: bool = False) -> Result:
    """Combine two or more cohorts' results: OUT.tsv files, `Result`s or their DataFrames."""
    sources = [_as_source(table) for table in [*options.several(tables), *more]]
    files = [source for source in sources if isinstance(source, InputFile)]
    require(len(sources) > 1, "Give at least two result tables, as in: picv meta A.tsv B.tsv --out both")
    options.check_share("alpha", alpha)
    outputs = output_files("meta", {"out": out, "no_report": no_report}, [".tsv", ".log"], files)
    cohorts = [_read(source, number) for number, source in enumerate(sources, 1)]
    rows = line_up([cohort.rows for cohort in cohorts])
    _check(cohorts, rows)
    columns, each = combine(rows, len(cohorts))

    log_p, count = columns["log_p"], len(columns["log_p"])
    ranked = np.argsort(log_p, kind="stable")[: np.count_nonzero(~np.isnan(log_p))]
    statuses = {str(name): int(number) for name, number in pd.Series(columns["status"]).value_counts().items()}
    require(len(ranked), f"No pair could be combined ({untested_text(statuses)}).")
    # Pairs that were picked from a larger screen still carry its burden.
    p, tests = np.exp(log_p[ranked]), max(len(ranked), *(cohort.tests for cohort in cohorts))
    columns |= p_columns(log_p, Corrections.over(p, tests)) | {"flags": flag_text(columns, count)}
    types = META_COLUMNS | {name: WHOLE if name.startswith("n_") else REAL for name in each}
    table = typed_table(types, columns | each, count)

    given = {"tables": [cohort.name for cohort in cohorts], "alpha": alpha, "out": out, "no_report": no_report}
    record = start_record("meta", given, files)
    record["tests"] = {
        "requested": count,
        "distinct": tests,
        "tested": len(ranked),
        "significant": int(np.count_nonzero(p <= alpha / tests)),
        "status": {"ok": len(ranked), **statuses},
        "models": sorted(set(columns["model"].iloc[ranked].unique())),
        "qq": qq_points(p, len(p), log_p[ranked[:LISTED]]),
    }
    record["people"], record["rows"] = [each for cohort in cohorts for each in cohort.people], {".tsv": count}
    record |= _summary(record, table.take(ranked[:SHOWN]))
    names = [f"cohort{number} is {cohort.name}" for number, cohort in enumerate(cohorts, 1)]
    parts: dict[str, Any] = {".tsv": table, ".log": log_text(record, names, [record["summary"]])}
    if not no_report:
        parts[".html"] = Page(record, table.take(ranked[:LISTED]), names)
    with writing(outputs):
        return deliver(record, parts, files, outputs)


def _summary(record: dict[str, Any], best: pa.Table) -> dict[str, Any]:
    combined = record["tests"]["tested"]
    lines = opening_lines(record, f"{len(record['options']['tables'])} cohorts; {combined:,} pairs combined.")
    names = ["snp1", "snp2", "model", "cohorts", "n", "df", "stat", "p", "p_bonferroni", "beta", "se", "i2"]
    return summary(lines, cells_of(best, names) | {"flags": best["flags"].to_pylist()})
