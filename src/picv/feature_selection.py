"""The rankers as scikit-learn feature selectors. X is samples x SNPs, with 0, 1, 2 or NaN; y has two classes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from picv import options
from picv.cohort.reader import slabs
from picv.errors import require
from picv.io.genotypes import MISSING_DOSE
from picv.ranking import Ranker
from picv.stats import bits
from picv.stats.jit import Array, scratch


class _Selector(SelectorMixin, BaseEstimator):
    """After `fit`, `feature_importances_` holds the scores and `ranking_` each SNP's rank from 1."""

    n_features_to_select: Any
    n_jobs: int | None

    def _settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype="numeric", ensure_all_finite="allow-nan")
        classes, outcome = np.unique(y, return_inverse=True)
        require(len(classes) == 2, f"y must have two classes, not {len(classes)}.")
        if self.n_features_to_select is not None:
            options.check_whole("n_features_to_select", self.n_features_to_select, 1)
        people = np.argsort(outcome, kind="stable")
        planes = scratch((X.shape[1], 2, bits.word_count(len(X))), np.uint64)
        for slab in slabs(X.shape[1], len(X)):
            values = X[people, slab].T
            known = (values == 0) | (values == 1) | (values == 2)
            require((known | (values != values)).all(), "X must hold only the genotypes 0, 1 and 2, or NaN.")
            bits.pack_minor(np.where(known, values, np.int8(MISSING_DOSE)).astype(np.int8, order="C"), planes[slab])
        ranker = Ranker(**self._settings(), threads=None if self.n_jobs == -1 else self.n_jobs)
        self.feature_importances_, order = ranker.rank(planes, outcome[people], self.n_features_to_select or 1)
        self.ranking_ = np.argsort(order) + 1
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.ranking_ <= (self.n_features_to_select or len(self.ranking_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class MultiSURF(_Selector):
    """Neighbours are nearer than a person's mean distance less half its standard deviation."""

    def __init__(self, n_features_to_select: int = 10, *, n_jobs: int | None = None) -> None:
        self.n_features_to_select, self.n_jobs = n_features_to_select, n_jobs

    def _settings(self) -> dict[str, Any]:
        return {"method": "multisurf"}


class SURF(MultiSURF):
    """Neighbours are nearer than the mean of all distances."""

    def _settings(self) -> dict[str, Any]:
        return {"method": "surf"}


class ReliefF(_Selector):
    """Neighbours are the `n_neighbors` nearest of each class."""

    def __init__(self, n_features_to_select: int = 10, *, n_neighbors: int = 10, n_jobs: int | None = None) -> None:
        self.n_features_to_select, self.n_neighbors, self.n_jobs = n_features_to_select, n_neighbors, n_jobs

    def _settings(self) -> dict[str, Any]:
        return {"method": "relieff", "neighbours": self.n_neighbors}


class TuRF(_Selector):
    """Drops the worst fifth by a Relief `method` and scores the rest again, until the wanted number is left."""

    def __init__(
        self,
        n_features_to_select: int = 10,
        *,
        method: str = "multisurf",
        n_neighbors: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select, self.method = n_features_to_select, method
        self.n_neighbors, self.n_jobs = n_neighbors, n_jobs

    def _settings(self) -> dict[str, Any]:
        return {"method": self.method, "neighbours": self.n_neighbors, "turf": True}


class R2VIM(_Selector):
    """Selects the SNPs whose relative importance reaches `factor` in every forest, or else the best so many."""

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        factor: float = 1,
        n_forests: int = 10,
        n_estimators: int = 500,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select, self.factor, self.n_forests = n_features_to_select, factor, n_forests
        self.n_estimators, self.random_state, self.n_jobs = n_estimators, random_state, n_jobs

    def _settings(self) -> dict[str, Any]:
        seed = int(check_random_state(self.random_state).randint(2**31))
        return {"method": "r2vim", "forests": self.n_forests, "trees": self.n_estimators, "seed": seed}

    def _get_support_mask(self) -> Array:
        best = super()._get_support_mask()
        return best if self.n_features_to_select else self.feature_importances_ >= self.factor
