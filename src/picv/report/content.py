"""What a report is drawn from. None of it names a sample."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.stats.one_pair import OnePair

LISTED = 1000  # rows in the report's table
PICTURED = 6  # pairs that get plots
_QQ_POINTS = 300


@dataclass(frozen=True)
class Portrait:
    row: int  # of the page's table
    counts: NDArray[np.int64]  # (3, 3, 2)
    odds: tuple[NDArray[np.float64], NDArray[np.float64]]  # see `OnePair.cell_odds`
    cv: pa.Table | None  # its rows of OUT.cv.tsv

    @classmethod
    def of(cls, row: int, pair: OnePair, cv: pa.Table | None = None) -> Portrait:
        return cls(row, pair.counts(), pair.cell_odds(), cv)


@dataclass(frozen=True)
class Page:
    """Calling it gives the HTML, so a result that is never written draws nothing."""

    record: dict[str, Any]
    table: pa.Table  # the rows to show, best first
    model: list[str]
    portraits: list[Portrait] = field(default_factory=list)

    def __call__(self) -> str:
        from picv.report.page import render

        return render(self.record, self.table, self.model, self.portraits)


def qq_points(p: NDArray[np.float64], tests: int, least_log_p: NDArray[np.float64]) -> dict[str, Any]:
    """Ranks and their -log10 p, thinned evenly on that scale, and the inflation of the median.

    `p` is sorted, and may hold only the smallest of `tests`. `least_log_p` keeps the first from underflow.
    """
    ranks = np.unique(np.geomspace(1, len(p), _QQ_POINTS).round().astype(np.int64)) if len(p) else np.zeros(0, int)
    ranks = np.arange(1, len(p) + 1) if len(p) <= _QQ_POINTS else ranks
    observed = -np.log10(np.maximum(p[ranks - 1], 1e-320))
    first = ranks <= len(least_log_p)
    observed[first] = -least_log_p[ranks[first] - 1] / np.log(10)
    inflation = None
    if len(p) > tests // 2:
        median = max((p[tests // 2] + p[(tests - 1) // 2]) / 2, 1e-300)
        inflation = round((NormalDist().inv_cdf(median / 2) / NormalDist().inv_cdf(0.25)) ** 2, 4)
    return {"tests": tests, "ranks": ranks.tolist(), "log10p": observed.round(4).tolist(), "lambda": inflation}
