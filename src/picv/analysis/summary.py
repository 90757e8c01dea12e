"""A few lines on a screen's best pairs, for the terminal and the log."""

from typing import Any

import numpy as np
import pyarrow as pa

from picv.analysis.cross_validate import Validation
from picv.analysis.scan import Scan
from picv.cohort.cohort import Cohort

SHOWN = 10


def cell(value: Any, style: str = ".3g") -> str:
    return "NA" if value is None or value != value else format(value, style)


def p_text(log10p: float | None) -> str:
    """p, even where it underflows."""
    if log10p is None or log10p < 300:
        return cell(None if log10p is None else 10**-log10p)
    return f"{10 ** (np.ceil(log10p) - log10p):.2f}e-{np.ceil(log10p):.0f}"


def columns_text(rows: list[list[str]]) -> list[str]:
    rows = [["".join(c if c.isprintable() else "?" for c in text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def untested_text(statuses: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items() if status != "ok")


def screen_summary(
    cohort: Cohort, model: str, scan: Scan, best: pa.Table, validation: Validation, alpha: float, significant: int
) -> str:
    lines = [
        f"{cohort.n:,} samples ({cohort.n_cases:,} cases); {scan.tested:,} distinct pairs tested, {model} model.",
        *[f"Not tested: {untested_text(scan.statuses)}."] * (len(scan.statuses) > 1),
        f"Significant after Bonferroni at {alpha:g} (p <= {alpha / scan.tested:.3g}): {significant:,}.",
    ]
    rows = best.slice(0, SHOWN).to_pylist()
    table = {name: [cell(row[name], "") for row in rows] for name in ("snp1", "snp2", "n", "df")}
    table |= {"stat": [cell(row["stat"], ".2f") for row in rows], "p": [p_text(row["log10p"]) for row in rows]}
    for name in ("p_bonferroni", "q_bh", "p_boot", "beta"):
        if any(row[name] is not None for row in rows):
            table[name] = [cell(row[name]) for row in rows]
    if validated := len(validation.medians):
        auc = zip(validation.median("test_auc", fit="main"), validation.median("test_auc"), strict=True)
        table["held-out AUC"] = [*(f"{cell(a, '.3f')} to {cell(b, '.3f')}" for a, b in auc), *["NA"] * SHOWN][
            : len(rows)
        ]
    table["flags"] = [row["flags"] for row in rows]
    if rows:
        lines += ["", *columns_text([list(table), *map(list, zip(*table.values(), strict=True))])]
    if validated:
        lines += ["", "Held-out AUC is the median over PICV splits, without and then with the interaction."]
    if any("selected" in row["flags"] for row in rows):
        lines.append("Pairs flagged selected were picked on these same people, so their held-out figures flatter them.")
    return "\n".join(lines)
