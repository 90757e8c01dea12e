"""The covariates as columns of a regression."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv import limits
from picv.errors import require

_ALIASED = 1e-7  # as in R: a column is dropped if the ones before it leave less than this share of its length


@dataclass(frozen=True)
class Design:
    names: list[str]  # of the columns kept
    basis: NDArray[np.float64]  # (samples, kept): their span, centred and orthogonal, with unit variance
    dropped: list[str]  # columns that are constant, or follow from earlier ones


def design_columns(covariates: pd.DataFrame) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Each measurement, and an indicator for each level but the first."""
    for name, values in covariates.items():
        if values.dtype != "category":
            yield str(name), values.to_numpy(float)
            continue
        if len(values.cat.categories) == 1:
            yield str(name), np.ones(len(values))
        for number, level in enumerate(values.cat.categories[1:], 1):
            yield f"{name}[{level}]", (values.cat.codes.to_numpy() == number).astype(float)


def _widths(covariates: pd.DataFrame) -> dict[str, int]:
    return {name: len(v.cat.categories) - 1 if v.dtype == "category" else 1 for name, v in covariates.items()}


def check_size(covariates: pd.DataFrame) -> None:
    n, widths = len(covariates), _widths(covariates)
    for name, width in widths.items():
        require(
            width < max(n / 2, 2),
            f"The covariate {name} has {width + 1:,} different values among {n:,} samples, like an ID or a date. "
            "Leave it out with --covar-name.",
        )
    total = sum(widths.values())
    widest = max(widths, key=lambda name: widths[name], default="")
    advice = f"{widest} makes {widths.get(widest, 0):,} of them. Choose fewer with --covar-name."
    limits.check(total, limits.COVARIATE_COLUMNS, "Covariate columns", advice)


def build_design(covariates: pd.DataFrame) -> Design:
    n = len(covariates)
    basis = np.empty((sum(_widths(covariates).values()), n))
    names: list[str] = []
    dropped = []
    for name, values in design_columns(covariates):
        values = values / (np.abs(values).max() or 1)
        rest = values - values.mean()
        length = np.linalg.norm(rest)
        for _ in range(2):  # once is not enough in floating point
            rest -= rest.mean() + (basis[: len(names)] @ rest) @ basis[: len(names)]
        if (left := np.linalg.norm(rest)) > _ALIASED * length and length > 1e-13 * np.sqrt(n):
            basis[len(names)] = rest / left
            names.append(name)
        else:
            dropped.append(name)
    basis *= np.sqrt(n)
    return Design(names, basis[: len(names)].T, dropped)
