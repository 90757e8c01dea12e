"""The report's plots, as functions that return matplotlib figures."""

import pandas as pd
from matplotlib.figure import Figure

from picv.analysis.settings import adjust
from picv.cohort.cohort import Cohort
from picv.errors import require
from picv.report import figures
from picv.result import Result
from picv.stats.one_pair import OnePair


def _rows(table: pd.DataFrame, snp1: str | None, snp2: str | None, what: str) -> pd.DataFrame:
    require(len(table), f"This result has no {what}.")
    snp1, snp2 = (table.snp1.iloc[0], table.snp2.iloc[0]) if snp1 is None else (snp1, snp2)
    rows = table[((table.snp1 == snp1) & (table.snp2 == snp2)) | ((table.snp1 == snp2) & (table.snp2 == snp1))]
    require(len(rows), f"This result has no {what} for {snp1} x {snp2}.")
    return rows


def plot_qq(result: Result) -> Figure:
    """Observed against expected p-values, with the inflation factor lambda."""
    require("qq" in result.record.get("tests", {}), "plot_qq takes the result of screen, replicate or meta.")
    return figures.qq(result.record["tests"]["qq"])


def plot_interaction(cohort: Cohort, snp1: str, snp2: str) -> Figure:
    """The covariate-adjusted odds of each genotype pair, with 95% intervals."""
    on_x, rows = cohort.pair(snp1, snp2).on_x, cohort.find([snp1, snp2])
    reader, labels = cohort.reader(rows), []
    doses = reader.read_minor(slice(None))
    for row, flipped in zip(
        cohort.genotypes.variants.take(rows).to_pylist(), (doses != reader.read(slice(None))).any(1), strict=True
    ):
        labels.append(figures.genotype_labels(*[row["allele1"], row["allele2"]][:: -1 if flipped else 1]))
    return figures.interaction(OnePair(adjust(cohort), doses, "genotypic", on_x).cell_odds(), [snp1, snp2], labels)


def plot_cv(result: Result, snp1: str | None = None, snp2: str | None = None) -> Figure:
    """PICV beside random splits for one pair: by default the best."""
    return figures.consistency(_rows(result.cv, snp1, snp2, "cross-validation"))


def plot_forest(result: Result, snp1: str | None = None, snp2: str | None = None) -> Figure:
    """Each cohort's estimate in a meta-analysis, for one pair: by default the best."""
    require(result.record["command"] == "meta", "plot_forest takes the result of meta.")
    combined = result.pairs[result.pairs.status == "ok"].sort_values("log10p", ascending=False)
    return figures.forest(_rows(combined, snp1, snp2, "combination").iloc[0], result.record["options"]["tables"])
