import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import refused
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

import picv


def draw_groups(seed, n=None):
    rng = np.random.default_rng(seed)
    n = n or int(rng.integers(8, 400))
    genotypes = rng.binomial(2, rng.uniform(0.03, 0.5, 2), (n, 2)).astype(float)
    genotypes[rng.random((n, 2)) < 0.02] = np.nan
    frame = pd.DataFrame(genotypes, columns=["a", "b"])
    return frame.assign(sex=rng.choice(["F", "M"], n), site=rng.integers(0, 5, n))


def by_level(groups, values):
    """Each stratum's sum and size, at every level of nesting and for the whole."""
    yield np.array([values.sum()]), np.array([len(values)])
    for depth in range(2, groups.shape[1] + 1):
        grouped = groups.assign(value=values).groupby(list(groups.columns[:depth]), dropna=False).value
        yield grouped.sum().to_numpy(), grouped.size().to_numpy()


@pytest.mark.parametrize("seed", range(12))
def test_every_stratum_gives_the_floor_or_ceiling_of_its_share(seed):
    groups, (top, bottom) = draw_groups(seed), [(2, 3), (1, 2), (7, 10), (1, 7)][seed % 4]
    for train, test in picv.PICVShuffleSplit(6, train_size=top / bottom, random_state=seed).split(
        groups, groups=groups
    ):
        assert sorted([*train, *test]) == list(range(len(groups)))
        for chosen, size in by_level(groups, np.isin(np.arange(len(groups)), train)):
            assert (abs(chosen * bottom - size * top) < bottom).all()


@pytest.mark.parametrize("seed", range(12))
def test_folds_share_every_stratum_evenly(seed):
    groups, k = draw_groups(seed), 2 + seed % 6
    folds = [test for _, test in picv.PICVKFold(k, random_state=seed).split(groups, groups=groups)]
    assert sorted(np.concatenate(folds)) == list(range(len(groups)))
    for test in folds:
        for chosen, size in by_level(groups, np.isin(np.arange(len(groups)), test)):
            assert (abs(chosen * k - size) < k).all()


def test_every_sample_is_equally_likely_to_train():
    groups, repeats = draw_groups(1, 41), 4000
    trained = np.concatenate(
        [train for train, _ in picv.PICVShuffleSplit(repeats, random_state=0).split(groups, groups=groups)]
    )
    assert abs(np.bincount(trained) / repeats - 2 / 3).max() < 4 * (2 / 9 / repeats) ** 0.5


def test_bins_cut_only_the_named_column():
    groups = draw_groups(2, 600)[["a", "b"]].assign(age=np.random.default_rng(0).normal(size=600))
    binned = groups.assign(age=pd.qcut(groups.age, 3, labels=False))
    for bins, given in (({"age": 3}, groups), ({2: 3}, groups.to_numpy())):
        train, _ = next(picv.PICVShuffleSplit(random_state=0, bins=bins).split(groups, groups=given))
        for chosen, size in by_level(binned, np.isin(np.arange(600), train)):
            assert (abs(3 * chosen - 2 * size) < 3).all()


def test_genotypes_come_from_x_only_if_they_look_like_genotypes():
    groups = draw_groups(3, 90)
    splitter = picv.PICVShuffleSplit(1, random_state=0)
    assert np.array_equal(next(splitter.split(groups))[0], next(splitter.split(groups, groups=groups[["a", "b"]]))[0])
    with refused("first two columns"):
        next(splitter.split(groups[["site", "a"]].to_numpy()))


def test_the_outcome_is_refused_as_a_stratum():
    groups = draw_groups(4, 90)
    with refused("leaks"):
        next(picv.PICVKFold().split(groups, groups.sex == "F", groups))


@pytest.mark.parametrize(
    "splitter", [picv.PICVShuffleSplit(0), picv.PICVShuffleSplit(train_size=1.0), picv.PICVKFold(91)]
)
def test_impossible_settings(splitter):
    with refused("n_splits|train_size"):
        next(splitter.split(draw_groups(5, 90)))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("make", [picv.PICVShuffleSplit, picv.PICVKFold])
def test_in_scikit_learn_and_nested(make, routing):
    groups, rng = draw_groups(6, 240).fillna(0), np.random.default_rng(0)
    x, y = rng.normal(size=(240, 3)), rng.integers(0, 2, 240)  # x holds no genotypes, so groups must arrive
    search = GridSearchCV(LogisticRegression(), {"alpha": [10, 1]}, cv=make(3, random_state=1), error_score="raise")
    passed = {"params": {"groups": groups}} | ({} if routing else {"groups": groups})
    with sklearn.config_context(enable_metadata_routing=routing):
        assert search.fit(x, y, groups=groups).n_splits_ == 3
        scores = cross_validate(
            search, x, y, cv=make(4, random_state=0), return_indices=True, error_score="raise", **passed
        )
    expected = [test for _, test in make(4, random_state=0).split(x, y, groups)]
    assert all(map(np.array_equal, scores["indices"]["test"], expected, strict=True))
    assert np.isfinite(scores["test_score"]).all()
