"""Tell whether two runs analysed the same people, from records that name nobody.

Each person's ID and heterozygosity at a group of marker variants hash to a sign and one of 256 bins,
and the record keeps only the sign of each bin's sum. Cohorts that share people get correlated signs.
A second set of signs, with the genotypes moved on by one person, shows what equal IDs give by chance.

There are several groups, so that some outlast quality control, or a cut down to the listed variants.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv.cohort.cohort import Cohort
from picv.io.genotypes import Rows, both_ids, flat

_GROUPS, _BINS = 4, 256  # groups of each kind
_MARKERS, _LEAST_MARKERS = 12, 6  # in a group; with fewer, the signs would say something of a person's genotypes
_SIGMAS = 5  # which a share of about a quarter of the people reaches, if every group can be compared
type Group = dict[str, Any]
type Sketch = list[Group]


def _hashes(names: pa.Array) -> NDArray[np.uint64]:
    return pd.util.hash_array(names.to_numpy(zero_copy_only=False), categorize=False)


def id_hashes(cohort: Cohort) -> NDArray[np.uint64]:
    return _hashes(both_ids(*cohort.genotypes.samples.select(["fid", "iid"]).take(cohort.kept).columns))


def _signs(ids: NDArray[np.uint64], calls: NDArray[np.uint64]) -> str:
    keys = pd.util.hash_array(ids ^ calls).view(np.int64)
    sums = np.bincount(keys & (_BINS - 1), np.where(keys < 0, -1, 1), _BINS)
    return "".join(np.array(list("-0+"))[np.sign(sums).astype(int) + 1])


def _on_markers(cohort: Cohort, groups: list[tuple[list[str], Rows]]) -> Sketch:
    """Each group is its markers' names and rows."""
    ids, found = id_hashes(cohort), []
    for names, rows in groups:
        calls = np.repeat(_hashes(pa.array([" ".join(names)])), cohort.n)  # so that no two groups' signs go together
        for bit, doses in enumerate(cohort.genotypes.calls.read(rows, cohort.kept)):
            calls ^= (doses == 1).astype(np.uint64) << np.uint64(bit)
        found.append({"markers": names, "signs": _signs(ids, calls), "by_chance": _signs(ids, np.roll(calls, 1))})
    return found


def sketch(cohort: Cohort, listed: Rows) -> Sketch:
    """On variants spread over the cohort, and on some of the `listed` ones that any order of that list would give."""
    names, most = cohort.genotypes.variants["id"], _GROUPS * _MARKERS
    spread = np.unique(np.linspace(0, len(names) - 1, most).astype(np.int64))
    own = listed[np.argsort(_hashes(flat(names.take(listed))), kind="stable")[:most]]
    groups = [part for rows in (spread, own) for part in np.array_split(rows, max(1, len(rows) // _MARKERS))]
    return _on_markers(cohort, [(names.take(rows).to_pylist(), rows) for rows in groups if len(rows) >= _LEAST_MARKERS])


def share_people(first: Sketch, second: Sketch) -> bool:
    def numbers(signs: str) -> NDArray[np.int64]:
        return np.array(["-0+".find(sign) - 1 for sign in signs])

    ours, theirs = ({tuple(group["markers"]): group for group in each} for each in (first, second))
    pairs = [(ours[markers], theirs[markers]) for markers in ours.keys() & theirs.keys()]
    if any(a["signs"] == b["signs"] != b["by_chance"] for a, b in pairs):
        return True
    excess = np.array([numbers(a["signs"]) * (numbers(b["signs"]) - numbers(b["by_chance"])) for a, b in pairs])
    return bool(excess.sum() > _SIGMAS * np.sqrt((excess**2).sum()))


def analysed_before(cohort: Cohort, record: dict[str, Any]) -> bool:
    """Whether the run of `record`, or any that it combined, analysed many of this cohort's people."""
    for theirs in record.get("people", []):
        names = [group["markers"] for group in theirs]
        rows = cohort.panel.lookup.find(pa.array([name for group in names for name in group], pa.string())).rows
        groups = zip(names, np.split(rows, np.cumsum([len(group) for group in names])), strict=False)
        if share_people(theirs, _on_markers(cohort, [group for group in groups if (group[1] >= 0).all()])):
            return True
    return False
