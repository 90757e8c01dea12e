"""The columns of the result tables, and their types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
type Columns = dict[str, pa.DataType]

VARIANT_COLUMNS = {"chr": TEXT, "pos": WHOLE, "effect_allele": TEXT, "other_allele": TEXT, "freq": REAL}
ARTEFACT_COLUMNS = ("p_conditional", "p_covar_interactions", "p_free_main")
FLAGS = (
    *("sparse", "separated", "linked", "duplicate", "selected", "partial", "artefact"),
    *("proxy", "gene", "power_optimistic"),
)
_FLAG_TEXT = pa.array(
    [",".join(flag for bit, flag in enumerate(FLAGS) if mask >> bit & 1) for mask in range(1 << len(FLAGS))]
)

_TEST_COLUMNS = {
    "snp1": TEXT,
    "snp2": TEXT,
    **{f"{name}{side}": kind for side in (1, 2) for name, kind in VARIANT_COLUMNS.items()},
    "model": TEXT,
    **dict.fromkeys(("n", "n_cases", "df"), WHOLE),
    **dict.fromkeys(("stat", "p", "log10p", "beta", "se", "score", "score_var", "p_bonferroni", "q_bh"), REAL),
}
PAIR_COLUMNS = {
    **_TEST_COLUMNS,
    "r2": REAL,
    "min_cell": WHOLE,
    **dict.fromkeys(("p_boot", "p_train", "p_test"), REAL),
    **dict.fromkeys(("status", "flags"), TEXT),
    **dict.fromkeys(ARTEFACT_COLUMNS, REAL),
}
SCREEN_COLUMNS = {**PAIR_COLUMNS, "p_maxt": REAL}
CLAIM_COLUMNS = {
    **PAIR_COLUMNS,
    **dict.fromkeys(("tested1", "tested2"), TEXT),
    **dict.fromkeys(("proxy_r2_1", "proxy_r2_2", "beta_aligned", "power", "or_detectable"), REAL),
    "pairs_tested": WHOLE,
    "p_best": REAL,
    **dict.fromkeys(("verdict", "reason"), TEXT),
}
META_COLUMNS = {
    **_TEST_COLUMNS,
    "cohorts": WHOLE,
    **dict.fromkeys(("beta_random", "se_random", "p_random", "q", "p_het", "i2", "tau2"), REAL),
    **dict.fromkeys(("status", "flags"), TEXT),
}

SPLITTERS, FITS = ("picv", "random"), ("main", "interaction")
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "auc")
CV_COLUMNS = {
    **dict.fromkeys(("snp1", "snp2", "splitter"), TEXT),
    "repeat": WHOLE,
    "fit": TEXT,
    **dict.fromkeys(("n_train", "n_test"), WHOLE),
    **dict.fromkeys(
        ("p_train", "p_test", *(f"{part}_{name}" for part in ("train", "test") for name in MEASURES)), REAL
    ),
}

EXPERIMENT_COLUMNS = {
    "n": WHOLE,
    "prevalence": REAL,
    "scenario": WHOLE,
    **dict.fromkeys(("fit", "measure"), TEXT),
    **dict.fromkeys(("median_picv", "median_random", "max_picv", "max_random", "p"), REAL),
}
RANK_COLUMNS = {"snp": TEXT, "score": REAL, "rank": WHOLE}
MBMDR_COLUMNS = {"snp1": TEXT, "snp2": TEXT, "n": WHOLE, "stat": REAL, "labels": TEXT, "p_maxt": REAL, "status": TEXT}
CLASSIFY_COLUMNS = {
    **dict.fromkeys(("snp1", "snp2", "classifier"), TEXT),
    "n": WHOLE,
    **dict.fromkeys(("auc_covariates", "auc_with_pair", "auc_gain", "auc_gain_sd"), REAL),
    **dict.fromkeys(("status", "flags"), TEXT),
}

# The columns of each command's OUT.tsv.
TABLES: dict[str, Columns] = {
    "screen": SCREEN_COLUMNS,
    "rank": RANK_COLUMNS,
    "mbmdr": MBMDR_COLUMNS,
    "classify": CLASSIFY_COLUMNS,
    "replicate": CLAIM_COLUMNS,
    "meta": META_COLUMNS,
    "experiment": EXPERIMENT_COLUMNS,
}


def flag_text(marks: Mapping[str, Any], rows: int) -> pa.Array:
    """The `flags` column, from those of `marks` that are named after a flag."""
    masks = ((marks[flag] > 0) << bit for bit, flag in enumerate(FLAGS) if flag in marks)
    return _FLAG_TEXT.take(sum(masks, np.zeros(rows, np.int64)))


def typed_columns(columns: Columns, values: Mapping[str, Any], rows: int) -> list[pa.Array]:
    """`columns` from those of `values` with their names. NaN, and a column without values, are null."""

    def typed(name: str, kind: pa.DataType) -> pa.Array:
        found = values.get(name)
        if found is None:
            return pa.nulls(rows, kind)
        return (found if isinstance(found, pa.Array | pa.ChunkedArray) else pa.array(found, from_pandas=True)).cast(
            kind
        )

    return [typed(name, kind) for name, kind in columns.items()]


def typed_table(columns: Columns, values: Mapping[str, Any], rows: int) -> pa.Table:
    return pa.table(typed_columns(columns, values, rows), list(columns))
