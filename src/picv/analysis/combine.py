"""Line up several cohorts' rows by pair and allele, and combine them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.analysis.alleles import MISMATCH, SAME, SWAPPED, UNRESOLVED, Alleles, align, clear_side
from picv.io.schema import VARIANT_COLUMNS
from picv.stats.pooling import pooled
from picv.stats.pvalues import log_p

_CARRIED_FLAGS = ("sparse", "separated", "linked", "partial", "artefact", "proxy")
_ALLELES = ("effect_allele", "other_allele", "freq")


def line_up(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One row for each cohort and pair, with `cohort`, `pair` (numbered as they appear) and `usable`.

    A pair is its two variants, whichever way round, under one model. A replication's row stands for any
    proxies that it tested; one for a pair of genes was picked for its small p, so it cannot be used.
    """
    rows = pd.concat([frame.assign(cohort=number) for number, frame in enumerate(frames)], ignore_index=True)
    rows.loc[rows["flags"].str.contains("gene", regex=False), "status"] = "gene_level"
    rows["usable"] = (rows.status == "ok").to_numpy(bool)
    for side in "12":
        rows[f"snp{side}"] = (
            rows[f"tested{side}"]
            .where(rows.usable & rows[f"proxy_r2_{side}"].notna())
            .fillna(rows[f"snp{side}"])
            .fillna("")
        )
    first, second = pd.factorize(pd.concat([rows.snp1, rows.snp2]).str.lower())[0].reshape(2, -1)
    model = pd.factorize(rows.model)[0]
    rows["pair"] = pd.factorize((np.minimum(first, second) * 2 * len(rows) + np.maximum(first, second)) * 4 + model)[0]
    leaders = np.unique(rows.pair, return_index=True)[1]
    turned = first != first[leaders][rows.pair]
    for name in ("snp", *VARIANT_COLUMNS) if turned.any() else ():
        a, b = rows[f"{name}1"], rows[f"{name}2"]
        rows[f"{name}1"], rows[f"{name}2"] = a.mask(turned, b), b.mask(turned, a)
    order = np.argsort(~rows.usable.to_numpy(), kind="stable")
    return rows.iloc[order].drop_duplicates(["pair", "cohort"]).reset_index(drop=True)


def _alignment(rows: pd.DataFrame, reference: NDArray[np.int64], side: str) -> NDArray[np.int64]:
    """How each row's alleles relate to those of its `reference` row. Each kind of case is judged once."""
    effect, other, freq = (rows[name + side] for name in _ALLELES)
    own = pd.DataFrame({"effect": effect.fillna(""), "other": other.fillna(""), "freq": clear_side(freq.to_numpy())})
    kind = own.groupby(list(own), sort=False).ngroup().to_numpy()
    _, examples, case = np.unique(kind[reference] * len(kind) + kind, return_index=True, return_inverse=True)

    def alleles(row: int) -> Alleles:
        return Alleles(own.effect.iat[row], own.other.iat[row], freq.iat[row])

    found = np.array([align(alleles(reference[row]), alleles(row)) for row in examples])[case]
    return np.where(reference == np.arange(len(rows)), SAME, found)


def combine(rows: pd.DataFrame, cohorts: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns and flags of the combined table, with `log_p`; and each cohort's aligned results."""
    leaders = np.unique(rows.pair, return_index=True)[1]  # the first usable row, if any
    lead, pair, usable = rows.iloc[leaders], rows.pair.to_numpy(), rows.usable.to_numpy()
    genotypic, additive = ((rows.model == model).to_numpy(bool) for model in ("genotypic", "additive"))
    found = np.array([_alignment(rows, leaders[pair], side) for side in "12"])

    def total(values: Any) -> NDArray[Any]:
        return np.bincount(pair, np.where(usable, values, 0), len(leaders))

    def by_cohort(values: Any) -> NDArray[np.float64]:
        table = np.full((cohorts, len(leaders)), np.nan)
        table[rows.cohort[usable], pair[usable]] = np.asarray(values)[usable]
        return table

    count, sign = total(1), np.where(genotypic, 1, found[0] * found[1])
    mismatch = (found == MISMATCH).any(0) | (~genotypic & ~additive & (found == SWAPPED).any(0))
    score, variance = total(rows.score * sign), total(rows.score_var)
    df = np.where(genotypic[leaders], total(rows.df), 1)
    causes = [count == 0, total(mismatch) > 0, total(~genotypic & (found == UNRESOLVED).any(0)) > 0, variance == 0]
    status = np.select(causes, [lead.status.to_numpy(object), "allele_mismatch", "allele_unresolved", "no_df"], "ok")
    good = np.where(status == "ok", 1, np.nan)
    beta, se = by_cohort(rows.beta * sign) * good, by_cohort(rows.se) * good
    with np.errstate(divide="ignore", invalid="ignore"):
        stat = np.where(genotypic[leaders], score, score**2 / variance) * good
        columns = {name: lead[name] for name in lead.columns if name[:-1] in ("snp", *VARIANT_COLUMNS)}
        for side, relation in zip("12", found, strict=True):
            freq = np.where(relation == SWAPPED, 1 - rows[f"freq{side}"], rows[f"freq{side}"])
            columns[f"freq{side}"] = np.where(status == "ok", total(freq * rows.n) / total(rows.n), lead[f"freq{side}"])
    columns |= {"model": lead.model, "status": status, "cohorts": count, "log_p": log_p(stat, df), "stat": stat}
    columns |= {name: total(rows[name]) * good for name in ("n", "n_cases")} | pooled(beta, se)
    columns |= {"df": df * good, "score": score * good, "score_var": variance * good}
    columns |= {flag: total(rows["flags"].str.contains(flag, regex=False).to_numpy(bool)) for flag in _CARRIED_FLAGS}
    columns["partial"] += (count > 0) & (count < cohorts)
    each = {"n": by_cohort(rows.n), "p": by_cohort(rows.p), "beta": beta, "se": se}
    return columns, {f"{name}_cohort{at + 1}": values[at] for at in range(cohorts) for name, values in each.items()}
