"""One pair's two models as statsmodels results, for a closer look."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.cohort.cohort import Cohort
from picv.cohort.design import build_design, design_columns
from picv.errors import require
from picv.stats.codings import CODINGS, cell_codes
from picv.stats.pvalues import log_p


@dataclass(frozen=True)
class PairFit:
    """`main` and `interaction` are statsmodels results. `counts[i, j]` is the controls and the cases
    with i copies of the first SNP's effect allele and j of the second's."""

    main: Any
    interaction: Any
    counts: NDArray[np.int64]
    stat: float
    df: int
    p: float

    def __repr__(self) -> str:
        return f"<PairFit: n = {self.counts.sum():,}, stat = {self.stat:.4f}, df = {self.df}, p = {self.p:.3g}>"


def fit_pair(
    cohort: Cohort, snp1: str, snp2: str, *, model: str = "genotypic", covar_interactions: bool = False
) -> PairFit:
    """Fit the models that `screen` compares. Terms that add nothing to the rank are left out."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    require(model in CODINGS, f"model must be one of {', '.join(CODINGS)}, not {model!r}.")
    pair = cohort.pair(snp1, snp2)
    shared = {name: values[pair.samples] for name, values in design_columns(cohort.covariates)}
    modifiers = dict(shared) if covar_interactions else {}
    if pair.on_x:
        shared["is_male"] = modifiers["is_male"] = cohort.male[pair.samples]
    first, second = (
        [f"{snp}[{name}]" if model == "genotypic" else str(snp) for name in CODINGS[model]] for snp in (snp1, snp2)
    )
    codes, products = (values[:, pair.cell] for values in cell_codes(model))
    main = dict(zip(first + second, codes, strict=True))
    main |= {f"{name}:{snp}": values * code for name, values in modifiers.items() for snp, code in main.items()}
    crossed = dict(zip((f"{a}:{b}" for a in first for b in second), products, strict=True))
    frame = pd.DataFrame(shared | main | crossed)
    design = build_design(frame)
    frame = frame[design.names]
    frame.insert(0, "Intercept", 1.0)
    outcome = pd.Series(cohort.outcome[pair.samples], name=cohort.outcome_name)
    fits = []
    for columns in ([name for name in frame.columns if name not in crossed], frame.columns):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # separation is ordinary here
            fits.append(GLM(outcome, frame[columns], family=Binomial()).fit(tol=1e-9, maxiter=200, wls_method="qr"))
    stat, df = max(0.0, fits[0].deviance - fits[1].deviance), len(fits[1].params) - len(fits[0].params)
    counts = np.bincount(2 * pair.cell + outcome, minlength=18).reshape(3, 3, 2)
    return PairFit(
        fits[0],
        fits[1],
        counts,
        float(stat) if df else np.nan,
        df,
        float(np.exp(log_p(np.array(stat), np.array(df)))[0]),
    )
