"""What stratifying on covariates adds to genotype-only PICV, on simulated confounded cohorts.

python benchmarks/stratification.py
"""

import pandas as pd
from calibration import Design
from harness import show

import picv

COHORTS = 40
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "auc")
STRATA = {"PICV": None, "PICV, ancestry:4": "ancestry:4", "PICV, ancestry:4,age:3": "ancestry:4,age:3"}


def median_gaps(cv: pd.DataFrame, splitter: str) -> pd.Series:
    rows = cv[(cv.splitter == splitter) & (cv.fit == "interaction")]
    return pd.Series({name: (rows[f"train_{name}"] - rows[f"test_{name}"]).abs().median() for name in MEASURES})


def main() -> None:
    show("n", "Splits", *MEASURES)
    show(*["---"] * (2 + len(MEASURES)))
    for n in (500, 2000):
        ratios: dict[str, list[pd.Series]] = {name: [] for name in STRATA}
        for seed in range(COHORTS):
            cohort = picv.Cohort.from_arrays(*Design(n, (0.2, 0.4), beta=0.3).draw(seed))
            for name, strata in STRATA.items():
                cv = picv.screen(cohort, all_pairs=True, stratify=strata, cv_repeats=500, seed=seed).cv
                ratios[name].append(median_gaps(cv, "picv") / median_gaps(cv, "random"))
        for name, found in ratios.items():
            table = pd.DataFrame(found)
            show(
                f"{n:,}",
                name,
                *(f"{mean:.2f} ± {error:.2f}" for mean, error in zip(table.mean(), table.sem(), strict=True)),
            )


if __name__ == "__main__":
    main()
