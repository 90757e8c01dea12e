"""scikit-learn's classifiers, each scaled and tuned within the data that it is trained on."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from picv.stats.codings import CELLS, cell_codes
from picv.stats.jit import Array

CLASSIFIERS = ("logistic", "linear_svm", "radial_svm", "forest")
_FOLDS = 3
_EXACT_KERNEL = 2000  # samples; with more, the time of an exact radial SVM grows as their square
_PER_TREE = 3000  # samples; leaves hold a share of them, so more would grow the same trees more slowly


def pair_features(name: str) -> Array:
    """(9 cells, features). The radial kernel takes doses. The others need an indicator for each cell: a linear
    model to see any interaction, and a tree to see one without main effects, since it splits on one feature at a time.
    """
    if name == "radial_svm":
        return cell_codes("additive")[0].T
    return np.vstack([cell_codes("genotypic")[0], np.eye(CELLS)]).T


def _forest(features: Array, outcome: Array, seed: int) -> RandomForestClassifier:
    """The forest whose leaf size does best on its out-of-bag samples."""
    drawn = min(len(outcome), _PER_TREE)
    forests = (
        RandomForestClassifier(100, min_samples_leaf=leaf, max_samples=drawn, oob_score=True, random_state=seed)
        for leaf in sorted({max(1, drawn // 100), max(1, drawn // 25)})
    )
    fitted = (forest.fit(features, outcome) for forest in forests)
    return max(fitted, key=lambda forest: roc_auc_score(outcome, forest.oob_decision_function_[:, 1]))


def _candidates(name: str, samples: int, seed: int) -> tuple[list[tuple[str, Any]], dict[str, list[Any]]]:
    linear = LinearSVC(dual=False)
    if name == "logistic":
        return [("model", LogisticRegression(solver="newton-cholesky"))], {"model__alpha": [1000, 30, 1]}
    if name == "linear_svm":
        return [("model", linear)], {"model__C": [0.0001, 0.003, 0.1]}
    if samples <= _EXACT_KERNEL:
        return [("model", SVC(gamma="auto"))], {"model__C": [0.1, 1]}
    return [("kernel", Nystroem(n_components=200, random_state=seed)), ("model", linear)], {"model__C": [0.1, 1]}


def held_out_auc(name: str, features: Array, outcome: Array, trains: Array, seed: int) -> float:
    """NaN if a part has too few cases or controls. With no features it is one half."""
    if np.bincount(outcome[trains], minlength=2).min() < _FOLDS or len(np.unique(outcome[~trains])) < 2:
        return np.nan
    if not features.shape[1]:
        return 0.5
    if name == "forest":
        scores = _forest(features[trains], outcome[trains], seed).predict_proba(features[~trains])[:, 1]
    else:
        steps, grid = _candidates(name, int(trains.sum()), seed)
        folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=seed)
        search = GridSearchCV(Pipeline([("scale", StandardScaler()), *steps]), grid, scoring="roc_auc", cv=folds)
        scores = search.fit(features[trains], outcome[trains]).decision_function(features[~trains])
    return float(roc_auc_score(outcome[~trains], scores))
