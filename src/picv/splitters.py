"""PICV as scikit-learn splitters."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state, indexable

from picv.errors import InputError, require, some
from picv.stats.allocation import Strata, as_fraction, level_codes

type Split = tuple[NDArray[np.intp], NDArray[np.intp]]


def _leading_genotypes(x: Any) -> pd.DataFrame:
    first = (
        x.iloc[:, :2] if isinstance(x, pd.DataFrame) else x[:, :2].toarray() if hasattr(x, "toarray") else np.asarray(x)
    )
    frame = pd.DataFrame(first).iloc[:, :2]
    require(
        frame.shape[1] == 2 and (frame.isin([0, 1, 2]) | frame.isna()).all(axis=None),
        "PICV needs the two genotypes. Pass groups (samples x columns: both genotypes, then any covariates), "
        "or make them the first two columns of X, holding only 0, 1, 2 or NaN.",
    )
    return frame


class _PICV(BaseCrossValidator):
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}
    n_splits: int
    random_state: Any
    bins: Mapping[Any, int] | None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, Integral | np.random.Generator):
            return np.random.default_rng(self.random_state)  # type: ignore[arg-type]
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))

    def _strata(self, X: Any, y: Any, groups: Any, least_splits: int) -> Strata:
        enough = isinstance(self.n_splits, Integral) and self.n_splits >= least_splits
        require(enough, f"n_splits must be a whole number from {least_splits} up, not {self.n_splits!r}.")
        X, y, groups = indexable(X, y, groups)
        frame = _leading_genotypes(X) if groups is None else pd.DataFrame(groups)
        counts = {}
        for column, count in (self.bins or {}).items():
            by_position = isinstance(column, Integral) and 0 <= int(column) < frame.shape[1]
            require(
                by_position or column in frame.columns,
                f"bins names {column!r}, but groups has {some(frame.columns, 20)}.",
            )
            require(
                isinstance(count, Integral) and count >= 1,
                f"bins[{column!r}] must be a whole number from 1 up, not {count!r}.",
            )
            counts[list(frame.columns).index(column) if column in frame.columns else int(column)] = count
        codes = [level_codes(values.to_numpy(), counts.get(index)) for index, (_, values) in enumerate(frame.items())]
        if y is not None and np.ndim(y) == 1 and (outcome := level_codes(np.asarray(y))).max() > 1:
            for name, level in list(zip(frame.columns, codes, strict=True))[2:]:
                if np.array_equal(level_codes(level), outcome):
                    raise InputError(
                        f"Column {name!r} of groups is the outcome. Stratifying on it within cells leaks it: leave it out."
                    )
        cell = codes[0] * (codes[1].max() + 1) + codes[1] if codes[1:] else codes[0]
        return Strata.nested([cell, *codes[2:]], len(frame))


class PICVShuffleSplit(_PICV):
    """Repeated splits in which each joint-genotype cell gives its share to the training part.

    `groups` is samples x columns: the two genotypes, then any covariates to stratify on within
    cells, outermost first. Without `groups`, the first two columns of `X` are the genotypes.
    `train_size` is a share or a count. `bins` maps a column of `groups` (name or position) to a
    number of quantile bins; other columns are taken as categories. Missing values form a stratum.
    """

    def __init__(
        self,
        n_splits: int = 100,
        *,
        train_size: float = 2 / 3,
        random_state: Any = None,
        bins: Mapping[Any, int] | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.train_size = train_size
        self.random_state = random_state
        self.bins = bins

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        strata, rng = self._strata(X, y, groups, 1), self._rng()
        samples = len(strata.members)
        is_count = isinstance(self.train_size, Integral)
        share = Fraction(int(self.train_size), samples) if is_count else as_fraction(self.train_size)
        require(
            1 <= share * samples <= samples - 1,
            f"train_size={self.train_size!r} would leave a part of {samples} samples empty.",
        )
        for _ in range(self.n_splits):
            trains = strata.training(share, rng, 1)[0]
            yield np.flatnonzero(trains), np.flatnonzero(~trains)


class PICVKFold(_PICV):
    """Folds that share out each joint-genotype cell evenly. `groups` and `bins` are as in `PICVShuffleSplit`."""

    def __init__(self, n_splits: int = 5, *, random_state: Any = None, bins: Mapping[Any, int] | None = None) -> None:
        self.n_splits = n_splits
        self.random_state = random_state
        self.bins = bins

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        strata = self._strata(X, y, groups, 2)
        require(
            self.n_splits <= len(strata.members),
            f"n_splits={self.n_splits} is more than the {len(strata.members)} samples.",
        )
        folds = strata.folds(self.n_splits, self._rng())
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
