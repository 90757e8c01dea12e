"""The peer for cross-validation: the same splits, fits and measures in statsmodels, on two processes.

statsmodels_loop.py COHORT_PREFIX VARIANTS PAIR_LIST
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from harness import Cohort, reference

REPEATS = 100


def measures(y: np.ndarray, score: np.ndarray, cut: float) -> list[float]:
    called, case = score > cut, y == 1
    auc = np.searchsorted(np.sort(score[~case]), np.sort(score[case])).mean() / (~case).sum()
    return [called[case].mean(), 1 - called[~case].mean(), case[called].mean(), 1 - case[~called].mean(), auc]


def fit(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, float]:
    """Logit is statsmodels' fastest fitter. GLM takes over where a sparse table makes it fail."""
    try:
        result = sm.Logit(y, x, check_rank=False).fit(disp=0)
    except np.linalg.LinAlgError:
        result = sm.GLM(y, x, sm.families.Binomial()).fit()
    return result.params, result.llf


def one_pair(doses: np.ndarray, outcome: np.ndarray, covariates: np.ndarray) -> list[float]:
    warnings.simplefilter("ignore")
    called = ~np.isnan(doses).any(1)
    (a, b), y, rng = doses[called].T, outcome[called], np.random.default_rng(0)
    main, product = reference.designs(a, b, covariates[called], "genotypic")
    full, found = np.hstack([main, product]), []
    for cell in [3 * a + b] * REPEATS + [0 * a] * REPEATS:
        trains = np.empty(len(y), bool)
        trains[np.argsort(cell + rng.random(len(y)))] = (np.arange(len(y)) + rng.integers(3)) % 3 > 0
        for x in (main, full):
            for part in (trains, ~trains):
                used = x[part].any(0)
                params, loglik = fit(y[part], x[part][:, used])
                if part is trains:
                    score, share = x[:, used] @ params, y[trains].mean()
                found += [loglik, *measures(y[part], score[part], np.log(share / (1 - share)))]
    return found


if __name__ == "__main__":
    bed, outcome, covariates = Cohort(Path(sys.argv[1]), int(sys.argv[2])).arrays()
    pairs = pd.read_csv(sys.argv[3], sep="\t").map(lambda snp: int(snp[2:]) - 1000).to_numpy()
    with ProcessPoolExecutor(2) as pool:
        jobs = [pool.submit(one_pair, bed.read(np.s_[:, pair], dtype="float64"), outcome, covariates) for pair in pairs]
        print(sum(len(job.result()) for job in jobs))
