"""Tell whether two runs analysed the same people, from records that name nobody.

Each person's ID and heterozygosity at a few marker variants hash to a sign and one of 1,024 bins,
and the record keeps only the sign of each bin's sum. Cohorts that share people get correlated signs.
A second set of signs, with the genotypes moved on by one person, shows what equal IDs give by chance.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv.cohort.cohort import Cohort
from picv.io.genotypes import both_ids

_MARKERS, _BINS = 24, 1024
_SIGMAS = 5  # which a share of about a third of the people reaches
Sketch = dict[str, Any]


def _signs(ids: NDArray[np.uint64], calls: NDArray[np.uint64]) -> str:
    keys = pd.util.hash_array(ids ^ calls).view(np.int64)
    sums = np.bincount(keys & (_BINS - 1), np.where(keys < 0, -1, 1), _BINS)
    return "".join(np.array(list("-0+"))[np.sign(sums).astype(int) + 1])


def id_hashes(cohort: Cohort) -> NDArray[np.uint64]:
    names = both_ids(*cohort.genotypes.samples.select(["fid", "iid"]).take(cohort.kept).columns)
    return pd.util.hash_array(names.to_numpy(zero_copy_only=False), categorize=False)


def sketch(cohort: Cohort, markers: list[str] | None = None) -> Sketch:
    """`markers` are those of another run's sketch, to compare with."""
    variants = cohort.genotypes.variants
    if markers is None:
        spread = np.unique(np.linspace(0, len(variants) - 1, _MARKERS).astype(np.int64))
        markers = variants["id"].take(spread).to_pylist()
    rows = cohort.panel.lookup.find(pa.array(markers, pa.string())).rows
    doses = cohort.genotypes.calls.read(rows[rows >= 0], cohort.kept)
    calls = np.zeros(cohort.n, np.uint64)
    for marker in doses:
        calls = calls << np.uint64(1) | (marker == 1)
    ids = id_hashes(cohort)
    return {
        "markers": [name for name, row in zip(markers, rows, strict=True) if row >= 0],
        "signs": _signs(ids, calls),
        "by_chance": _signs(ids, np.roll(calls, 1)),
    }


def share_people(first: Sketch, second: Sketch) -> bool:
    def numbers(signs: str) -> NDArray[np.int64]:
        return np.array(["-0+".find(sign) - 1 for sign in signs])

    if first["markers"] != second["markers"]:
        return False
    if first["markers"] and first["signs"] == second["signs"]:
        return True
    excess = numbers(first["signs"]) * (numbers(second["signs"]) - numbers(second["by_chance"]))
    return bool(excess.sum() > _SIGMAS * np.sqrt((excess**2).sum()))


def analysed_before(cohort: Cohort, record: dict[str, Any] | None) -> bool:
    """Whether the run of `record` analysed many of this cohort's people."""
    theirs = (record or {}).get("cohort", {}).get("sketch")
    return bool(theirs) and share_people(theirs, sketch(cohort, theirs["markers"]))
