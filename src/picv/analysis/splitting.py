"""One pair's PICV and random splits, which depend on the seed and the pair alone."""

import hashlib
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv import options
from picv.cohort.cohort import Cohort
from picv.errors import require
from picv.io.table import fold
from picv.stats.allocation import Strata, as_fraction, level_codes

_MOST_LEVELS = 20  # a measurement with more values than this must be cut into bins


def stratum_codes(cohort: Cohort, item: str, option: str = "--stratify") -> tuple[NDArray[np.int64], pd.Series]:
    """Each sample's level of a column, or its bin for "name:bins"; and the column."""
    name, _, bins = item.rpartition(":") if ":" in item and not cohort.columns.has(item) else (item, "", "")
    leak = f"Stratifying on the outcome within cells leaks it into the held-out part, so leave it out of {option}."
    require(fold(name) != fold(cohort.outcome_name), f"{name} is the outcome. {leak}")
    values = cohort.values(name, option)
    if bins:
        require(bins.isdecimal() and 2 <= int(bins) <= 1000, f"{option} {item}: after the colon, give 2 to 1000 bins.")
        require(values.dtype != "category", f"{option} {item}: {name} holds categories, which cannot be cut into bins.")
    else:
        few = values.dtype == "category" or values.nunique() <= _MOST_LEVELS
        require(
            few,
            f"{option}: {name} is a measurement with {values.nunique():,} values. Cut it into bins, as in {name}:4.",
        )
    codes = level_codes(values.to_numpy(), int(bins) if bins else None)
    mixed = pd.Series(cohort.outcome).groupby(codes).nunique().max() > 1
    require(mixed, f"{name} gives the outcome away: none of its levels holds both cases and controls. {leak}")
    return codes, values


@dataclass(frozen=True)
class Splitting:
    """How a cohort's samples are split."""

    levels: list[NDArray[np.int64]]  # each sample's stratum within its cell, outermost first
    share: Fraction
    seed: int

    @classmethod
    def of(cls, cohort: Cohort, stratify: options.Names, train_fraction: float, seed: int) -> Splitting:
        options.check_share("train_fraction", train_fraction)
        options.check_whole("seed", seed, 0)
        return cls(
            [stratum_codes(cohort, item)[0] for item in options.names(stratify)], as_fraction(train_fraction), seed
        )

    def splitter(
        self, kind: str, ids: tuple[str, str], samples: NDArray[np.int64], cell: NDArray[np.int64]
    ) -> tuple[Strata, np.random.Generator]:
        """The strata and random stream for a pair, whose `samples` lie in the cells `cell`."""
        levels = [cell, *(level[samples] for level in self.levels)] if kind == "picv" else []
        return Strata.nested(levels, len(samples)), pair_rng(self.seed, kind, ids)


def pair_rng(seed: int, purpose: str, ids: tuple[str, ...]) -> np.random.Generator:
    digest = hashlib.sha256("\n".join([purpose, *sorted(ids)]).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16], "little")])
