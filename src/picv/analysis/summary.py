"""A few lines on a run's best pairs, for the terminal, the log and notebooks."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from picv.analysis.cross_validate import Validation
from picv.report.text import SELECTED, cell, cells_of, summary

SHOWN = 10


def untested_text(statuses: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items() if status != "ok")


def opening_lines(record: dict[str, Any], scope: str) -> list[str]:
    tests, alpha = record["tests"], record["options"]["alpha"]
    burden = f"The correction counts the {tests['distinct']:,} pairs of the screen that these were picked from."
    return [
        scope,
        *[f"Not tested: {untested_text(tests['status'])}."] * (len(tests["status"]) > 1),
        *[burden] * (tests["distinct"] > tests["tested"]),
        f"Significant after Bonferroni at {alpha:g} (p <= {alpha / tests['distinct']:.3g}): {tests['significant']:,}.",
    ]


def samples_text(record: dict[str, Any]) -> str:
    return f"{record['cohort']['n']:,} samples ({record['cohort']['n_cases']:,} cases)"


def screen_summary(
    record: dict[str, Any], best: pa.Table, validation: Validation, doubts: Sequence[str]
) -> dict[str, Any]:
    tested = f"{record['tests']['tested']:,} distinct pairs tested, {record['options']['model']} model"
    best, notes = best.slice(0, SHOWN), [*doubts]
    table = cells_of(best, ["snp1", "snp2", "n", "df", "stat", "p", "p_bonferroni", "q_bh", "p_boot", "p_maxt", "beta"])
    if len(validation):
        auc = zip(validation.median("test_auc", fit="main")[:SHOWN], validation.median("test_auc"), strict=False)
        gains = [f"{cell(a, '.3f')} to {cell(b, '.3f')}" for a, b in auc]
        table["held-out AUC"] = gains + ["NA"] * (len(best) - len(gains))
        notes.append("Held-out AUC is the median over PICV splits, without and then with the interaction.")
    table["flags"] = best["flags"].to_pylist()
    notes += [SELECTED] * any("selected" in flags for flags in table["flags"])
    lines = opening_lines(record, f"{samples_text(record)}; {tested}.")
    if draws := record["options"]["permutations"]:
        lines.append(f"Significant by p_maxt, from {draws:,} draws: {record['tests']['family_wise']:,}.")
    return summary(lines, table, notes)
