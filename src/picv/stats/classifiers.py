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


def pair_features(name: str) -> Array:
    """(9 cells, features). A linear model needs an indicator for each cell to see an interaction; the others take doses."""
    if name in ("logistic", "linear_svm"):
        return np.vstack([cell_codes("genotypic")[0], np.eye(CELLS)]).T
    return cell_codes("additive")[0].T


def _candidates(name: str, samples: int, seed: int) -> tuple[list[tuple[str, Any]], dict[str, list[Any]]]:
    linear = LinearSVC(dual=False)
    if name == "logistic":
        return [("model", LogisticRegression(solver="newton-cholesky"))], {"model__C": [0.001, 0.03, 1]}
    if name == "linear_svm":
        return [("model", linear)], {"model__C": [0.0001, 0.003, 0.1]}
    if name == "forest":
        leaves = sorted({max(1, samples // 100), max(1, samples // 25)})
        return [("model", RandomForestClassifier(100, max_features=0.7, random_state=seed))], {
            "model__min_samples_leaf": leaves
        }
    if samples <= _EXACT_KERNEL:
        return [("model", SVC(gamma="auto"))], {"model__C": [0.1, 1]}
    return [("kernel", Nystroem(n_components=200, random_state=seed)), ("model", linear)], {"model__C": [0.1, 1]}


def held_out_auc(name: str, features: Array, outcome: Array, trains: Array, seed: int) -> float:
    """NaN if a part has too few cases or controls. With no features it is one half."""
    if np.bincount(outcome[trains], minlength=2).min() < _FOLDS or len(np.unique(outcome[~trains])) < 2:
        return np.nan
    if not features.shape[1]:
        return 0.5
    steps, grid = _candidates(name, int(trains.sum()), seed)
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=seed)
    search = GridSearchCV(Pipeline([("scale", StandardScaler()), *steps]), grid, scoring="roc_auc", cv=folds)
    search.fit(features[trains], outcome[trains])
    held = features[~trains]
    scores = search.predict_proba(held)[:, 1] if name == "forest" else search.decision_function(held)
    return float(roc_auc_score(outcome[~trains], scores))
