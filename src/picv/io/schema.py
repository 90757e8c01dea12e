"""The columns of the result tables, and their types."""

import pyarrow as pa

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()

VARIANT_COLUMNS = {"chr": TEXT, "pos": WHOLE, "effect_allele": TEXT, "other_allele": TEXT, "freq": REAL}
LATE_COLUMNS = ("p_boot", "p_train", "p_test")  # found for a few pairs, after the scan
FLAGS = ("sparse", "separated", "linked", "duplicate", "selected", "partial")

PAIR_COLUMNS = {
    "snp1": TEXT,
    "snp2": TEXT,
    **{f"{name}{side}": kind for side in (1, 2) for name, kind in VARIANT_COLUMNS.items()},
    "model": TEXT,
    **dict.fromkeys(("n", "n_cases", "df"), WHOLE),
    **dict.fromkeys(("stat", "p", "log10p", "beta", "se", "score", "score_var", "p_bonferroni", "q_bh", "r2"), REAL),
    "min_cell": WHOLE,
    **dict.fromkeys(LATE_COLUMNS, REAL),
    "status": TEXT,
    "flags": TEXT,
}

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
