from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import MODELS, as_flags, clinic, refused, run, study
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import picv


@pytest.mark.parametrize("cutoff", [None, 0.5])
@pytest.mark.parametrize("covariates", [0, 3])
@pytest.mark.parametrize("model", MODELS)
def test_a_repeat_matches_plain_fits_on_the_parts_of_split(model, covariates, cutoff):
    made = study(1, n=1501, maf=(0.35, 0.45), interaction=0.7, main=0.3, covariates=covariates)
    parts = picv.split(made.cohort(), ["rs0", "rs1"], seed=5)
    cv = picv.screen(made.cohort(), [("rs0", "rs1")], model=model, cv_repeats=2, seed=5, cutoff=cutoff).cv
    rows = cv.query("splitter == 'picv' and repeat == 1").set_index("fit")
    data = {}
    for name, part in parts._asdict().items():
        chosen = made.doses.index.isin(part.iid)
        a, b, y, x = (
            made.doses.rs0[chosen].to_numpy(),
            made.doses.rs1[chosen].to_numpy(),
            made.status[chosen].to_numpy(),
            made.matrix()[chosen],
        )
        main, product = reference.designs(a, b, x, model)
        data[name] = {"main": main, "interaction": np.hstack([main, product]), "y": y}
        expected = reference.interaction_test(a, b, y, x, model)
        assert rows[f"p_{name}"].to_numpy() == pytest.approx(stats.chi2.sf(expected.stat, expected.df), rel=1e-3)
        assert (rows[f"n_{name}"] == len(y)).all()
    for fit, row in rows.iterrows():
        x, y = data["train"][fit], data["train"]["y"]
        beta = np.linalg.lstsq(x, reference.fit(x, y)[1], rcond=None)[0]
        for name, part in data.items():
            risk, truth = expit(part[fit] @ beta).round(9), part["y"] == 1
            called = risk > (cutoff or y.mean())
            expected = [
                called[truth].mean(),
                1 - called[~truth].mean(),
                truth[called].mean(),
                1 - truth[~called].mean(),
            ]
            found = row[[f"{name}_{measure}" for measure in ("sensitivity", "specificity", "ppv", "npv", "auc")]]
            assert found.tolist() == pytest.approx([*expected, roc_auc_score(truth, risk)], abs=1e-4)


def test_held_out_auc_is_a_half_on_noise():
    aucs = []
    for seed in range(12):
        made = study(seed, n=400, snps=40, strength=0, covariates=1)
        pairs = list(zip(made.doses.columns[::2], made.doses.columns[1::2], strict=True))
        cv = picv.screen(made.cohort(), pairs, cv_repeats=10, stratify="x1:3").cv
        aucs.append(cv.query("fit == 'interaction' and splitter == 'picv'")[["train_auc", "test_auc"]].mean())
    means = pd.DataFrame(aucs).mean()
    assert means.test_auc == pytest.approx(0.5, abs=0.012)
    assert means.train_auc > 0.56


def test_a_cell_unseen_in_training_is_predicted_by_the_main_effects():
    """Without it the dominant interaction model is the main-effects model, so both must score alike."""
    made = study(2, missing=0)
    both = (made.doses.rs0 > 0) & (made.doses.rs1 > 0)
    made.doses.loc[both[both].index[1:], "rs1"] = 0
    cv = picv.screen(made.cohort(), [("rs0", "rs1")], model="dominant", cv_repeats=30).cv
    unseen = cv[cv.p_train.isna()]
    assert 0 < len(unseen) < len(cv)
    assert unseen.test_auc[unseen.fit == "main"].tolist() == pytest.approx(
        unseen.test_auc[unseen.fit != "main"].tolist(), abs=1e-3
    )


def test_an_undefined_measure_is_missing_not_zero():
    cv = picv.screen(
        study(3, cases=0.05, strength=0.1).cohort(), [("rs0", "rs1")], model="additive", cutoff=0.9, cv_repeats=5
    ).cv
    assert cv.train_ppv.isna().all()
    assert (cv.train_sensitivity == 0).all()


def test_splits_depend_on_the_seed_and_the_pair_alone():
    cohort = clinic().cohort()

    def rows(pairs, **options):
        cv = picv.screen(cohort, pairs, stratify="sex,age:3", **{"cv_repeats": 4, **options}).cv
        return (
            cv[cv.snp1.isin(["rs0", "rs1"]) & cv.snp2.isin(["rs0", "rs1"]) & (cv.repeat <= 4)]
            .iloc[:, 2:]
            .reset_index(drop=True)
        )

    alone = rows([("rs0", "rs1")], threads=1)
    assert alone.equals(rows([("rs5", "rs2"), ("rs1", "rs0"), ("rs0", "rs7")], threads=3, cv_repeats=9))
    assert not alone.equals(rows([("rs0", "rs1")], seed=1))


def test_only_the_best_are_validated_and_flagged_as_selected():
    result = picv.screen(clinic().cohort(), all_pairs=True, cv_repeats=5, cv_top=3)
    best = result.pairs.nsmallest(3, "p")
    assert (
        result.cv[["snp1", "snp2"]].drop_duplicates().to_numpy().tolist() == best[["snp1", "snp2"]].to_numpy().tolist()
    )
    assert set(result.pairs.index[result.pairs["flags"].str.contains("selected")]) == set(best.index)
    medians = result.cv.query("splitter == 'picv'").groupby(["snp1", "snp2"], sort=False).p_test.median()
    assert best.p_test.tolist() == pytest.approx(medians.tolist())
    assert result.pairs.p_test.notna().sum() == 3
    assert "flatter" in result.summary
    assert "selected" not in "".join(
        picv.screen(clinic().cohort(), all_pairs=True, cv_repeats=1, cv_top="all").pairs["flags"]
    )


def test_stratify_refuses_the_outcome_its_copies_and_uncut_measurements(people):
    people.covariates["diagnosis"] = np.where(people.status, "POAG", "none")
    cohort = picv.load_cohort(**people.write("s") | {"covar_name": "age"})
    for stratify, message in (
        ("STATUS", "is the outcome"),
        ("diagnosis", "gives the outcome away"),
        ("age", "age:4"),
        ("site:3", "categories"),
    ):
        with refused(message):
            picv.screen(cohort, all_pairs=True, stratify=stratify)


def test_split_writes_keep_files(files, people):
    done = run("split", *as_flags(files), "--snps", "rs0,rs1", "--stratify", "sex", "--out", "parts")
    assert done.returncode == 0, done.stderr
    train, test = (
        [line.split()[1] for line in Path(f"parts.{part}").read_text().splitlines()] for part in ("train", "test")
    )
    called = people.doses[["rs0", "rs1"]].dropna().assign(sex=people.covariates.sex)
    assert sorted(train + test) == sorted(called.index)
    strata = called.assign(trains=called.index.isin(train)).groupby(["rs0", "rs1", "sex"]).trains
    assert (abs(3 * strata.sum() - 2 * strata.size()) < 3).all()
