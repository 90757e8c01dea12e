"""The experiment's results in the shape of the paper's Tables 2 and 3 and Fig. 2."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from picv.io.schema import FITS, MEASURES

type Tables = list[tuple[str, list[list[str]]]]  # each a title, and rows of which the first is the header
_KINDS = [(measure, fit) for measure in MEASURES[:4] for fit in FITS]


def _setting(n: int, prevalence: float) -> str:
    return f"n {n:,}, prevalence {prevalence:g}"


def _counts(frame: pd.DataFrame, met: pd.Series) -> list[list[str]]:
    counts = met.groupby([frame.measure, frame.fit, frame.n, frame.prevalence]).sum()
    settings = list(dict.fromkeys(zip(frame.n, frame.prevalence, strict=True)))
    rows = [[*kind, *(str(counts[*kind, *setting]) for setting in settings)] for kind in _KINDS]
    return [["measure", "fit", *(_setting(*setting) for setting in settings)], *rows]


def paper_tables(frame: pd.DataFrame) -> Tables:
    lead = "Scenarios, of 15, in which PICV's gap between training and testing"
    tables = [
        (f"{lead} is smaller at p < 0.05:", _counts(frame, frame.p < 0.05)),
        (f"{lead} has the smaller median (as in Table 3):", _counts(frame, frame.median_picv < frame.median_random)),
        (f"{lead} has the smaller maximum (as in Table 3):", _counts(frame, frame.max_picv < frame.max_random)),
    ]
    for setting, rows in frame.groupby(["n", "prevalence"], sort=False):
        p = rows.pivot(index="scenario", columns=["measure", "fit"], values="p")[_KINDS]
        cells = [
            [str(scenario), *(f"{each:.2e}" if each < 0.05 else "N.S." for each in row)]
            for scenario, row in p.iterrows()
        ]
        header = ["scenario", *(", ".join(kind) for kind in _KINDS)]
        tables.append((f"Kolmogorov-Smirnov p at {_setting(*setting)} (as in Table 2):", [header, *cells]))
    return tables


@dataclass(frozen=True)
class ExperimentPage:
    record: dict[str, Any]
    tables: Tables
    cv: pa.Table

    def __call__(self) -> str:
        from picv.report import figures
        from picv.report.html import fill, image

        figure = image(figures.consistency(self.cv.to_pandas()), "PICV beside random splits")
        return fill(
            "experiment.html", title="PICV and random splits", record=self.record, tables=self.tables, figure=figure
        )
