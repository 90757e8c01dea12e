"""Where a pair list came from, and whether it may be tested on these people."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.analysis.overlap import analysed_before, id_hashes
from picv.cohort.cohort import Cohort
from picv.errors import require
from picv.io.outputs import ORIGIN, record_beside
from picv.io.text import InputFile


def origin_of(pairs: Any) -> dict[str, Any] | None:
    if isinstance(pairs, InputFile):
        return record_beside(pairs)
    text = pairs.attrs.get(ORIGIN) if isinstance(pairs, pd.DataFrame | pd.Series) else None
    return json.loads(text) if text else None


def held_out(cohort: Cohort, share: float, seed: int) -> NDArray[np.bool_]:
    """Whom `rank` leaves unscored. It depends on each person's ID alone, so a later run can tell."""
    return (
        pd.util.hash_array(id_hashes(cohort) ^ np.random.default_rng(seed).bit_generator.random_raw()) < share * 2.0**64
    )


def picked_here(cohort: Cohort, pairs: Any) -> bool:
    """Whether the pairs were chosen by looking at the outcomes of these people."""
    record = origin_of(pairs)
    if record is None or not analysed_before(cohort, record):
        return False
    return record["command"] != "rank" or not held_out(cohort, record["options"]["holdout"], record["seed"]).all()


def picked_from(cohort: Cohort, pairs: Any, count: int) -> int:
    """If `count` pairs were picked from a larger screen of these same people, the number that it tested; else 0."""
    tested = (origin_of(pairs) or {}).get("tests", {}).get("distinct", 0)
    return int(tested) if tested > count and picked_here(cohort, pairs) else 0


def picked_text(tested: int) -> str:
    return (
        f"these pairs are the best of {tested:,} screened in the same people, and resampling only them would give false "
        "findings. For p_maxt, give that screen's whole list, or use another cohort."
    )


def check_not_ranked_here(cohort: Cohort, pairs: Any) -> None:
    record = origin_of(pairs)
    if record and record.get("command") == "rank":
        prefix = str(pairs.path.with_suffix("")) if isinstance(pairs, InputFile) else None
        spared = (
            f"Add --keep {prefix}.keep, to test the people held out."
            if prefix
            else "Pass the ranking's `held_out` cohort."
        )
        require(
            not picked_here(cohort, pairs),
            "These SNPs were ranked by picv rank on the outcomes of the same people, so testing them here would give false "
            f"findings. {spared if record['options']['holdout'] else 'Test them in another cohort, or rank with --holdout 0.5.'}",
        )
