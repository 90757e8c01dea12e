import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, as_flags, needs_shared, refused, run, study
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import picv


def plain_relief(x, y, method, k=10):
    called = ~np.isnan(x)
    both = called[:, None] & called[None]
    differ = (x[:, None] != x[None]) & both
    distance = differ.sum(2) / both.sum(2)
    np.fill_diagonal(distance, np.nan)
    scores = np.zeros(x.shape[1])
    for person, own in enumerate(distance):
        near = own < (np.nanmean(distance) if method == "SURF" else np.nanmean(own) - np.nanstd(own) / 2)
        for kind in (0, 1):
            others = np.flatnonzero(near & (y == kind))
            if method == "ReliefF":
                others = [other for other in np.argsort(own, kind="stable")[:-1] if y[other] == kind][:k]
            mean = differ[person, others].sum(0) / np.maximum(both[person, others].sum(0), 1)
            scores += mean * (1 if kind != y[person] else -1)
    return scores / len(y)


@pytest.mark.parametrize("method", ["MultiSURF", "SURF", "ReliefF"])
@pytest.mark.parametrize(("n", "snps", "missing", "cases"), [(150, 37, 0, 0.5), (67, 530, 0.1, 0.1)])
def test_relief_agrees_with_the_definition(method, n, snps, missing, cases):
    made = study(2, n=n, snps=snps, missing=missing, cases=cases, covariates=0)
    expected = plain_relief(made.doses.to_numpy(), made.status.to_numpy(), method)
    assert getattr(picv, method)().fit(made.doses, made.status).feature_importances_ == pytest.approx(
        expected, abs=1e-12
    )
    table = picv.rank(made.cohort(), method=method.lower(), holdout=0).table
    assert table.set_index("snp").score[made.doses.columns].to_numpy() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_multisurf_equals_skrebate(missing):
    skrebate = pytest.importorskip("skrebate")
    made = study(3, n=120, snps=25, missing=missing, interaction=1)
    x, y = made.doses.to_numpy(), made.status.to_numpy()
    theirs = skrebate.MultiSURF().fit(x.copy(), y).feature_importances_
    assert picv.MultiSURF().fit(x, y).feature_importances_ == pytest.approx(theirs, abs=1e-12)


@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("gametes/*.gz")), ids=lambda path: path.name[:24])
def test_every_method_finds_the_gametes_pair(path):
    cohort, pair = picv.load_cohort(table=path), {"M0P0", "M0P1"}
    for options in ({"method": "relieff"}, {"method": "surf"}, {}, {"turf": True}, {"method": "r2vim"}):
        assert set(picv.rank(cohort, top=2, holdout=0, **options).table.snp[:2]) == pair, options
    best = picv.mbmdr(cohort, all_pairs=True, permutations=99).pairs.nlargest(1, "stat").iloc[0]
    assert ({best.snp1, best.snp2}, best.p_maxt) == (pair, 0.01)


@pytest.mark.parametrize("selector", ["MultiSURF", "SURF", "ReliefF", "TuRF", "R2VIM"])
def test_selectors_in_a_pipeline(selector):
    cohort = picv.simulate(heritability=0.3, prevalence=0.4, maf=0.4, cases=300, controls=300, snps=30).cohort
    x, y = cohort.doses(list(cohort.variants.id)), np.array(["control", "case"])[cohort.outcome]
    chooser = clone(getattr(picv, selector)(2))
    assert set(chooser.fit(x, y).get_feature_names_out()) == {"v1", "v2"}
    assert cross_val_score(make_pipeline(chooser, DecisionTreeClassifier()), x, y, cv=2).min() > 0.65
    with refused("only the genotypes"):
        chooser.fit(x + 0.5, y)


def test_r2vim_selects_the_planted_snps_alone():
    made = study(5, n=1000, snps=200, main=0.9, covariates=0, maf=(0.3, 0.5))
    table = picv.rank(made.cohort(), method="r2vim", holdout=0, threads=1).table
    assert {"rs0", "rs1"} == set(table.snp[:2]) and table.selected[:2].all() and table.selected.sum() <= 4
    pd.testing.assert_frame_equal(table, picv.rank(made.cohort(), method="r2vim", holdout=0, threads=2).table)


def test_a_ranked_list_is_tested_only_on_other_people():
    made = study(1, n=1200, snps=30, interaction=4)
    options = made.write("s")
    done = run("rank", *as_flags(options), "--top", 5, "--out", "r")
    assert done.returncode == 0 and "--keep r.keep" in done.stdout, done.stderr
    spared = Path("r.keep").read_text()
    assert 500 < spared.count("\n") < 700 and "P0" not in Path("r.json").read_text() + Path("r.log").read_text()
    Path("more").write_text(spared + "".join(f"{each} {each}\n" for each in made.doses.index[:20]))
    for command, changes in (
        (picv.screen, {}),
        (picv.screen, {"keep": "more"}),
        (picv.mbmdr, {}),
        (picv.replicate, {}),
    ):
        with refused(r"--keep r\.keep"):
            command(**options | changes, pairs="r.pairs")
    rows = picv.screen(**options, pairs="r.pairs", keep="r.keep", cv_repeats=0).pairs
    assert len(rows) == 10 and rows.p_bonferroni.min() < 0.05
    assert len(picv.screen(study(2, n=1200, snps=30).cohort(), "r.pairs", cv_repeats=0).pairs) == 10

    cohort = picv.load_cohort(**options)
    ranking = picv.rank(cohort, top=5)
    with refused("held_out"):
        picv.screen(cohort, ranking.candidates.head(3))
    with refused("another cohort"):
        picv.screen(cohort, all_pairs=picv.rank(cohort, holdout=0).table.snp[:4])
    assert picv.screen(ranking.held_out, ranking.candidates, cv_repeats=0).pairs.stat.to_numpy() == pytest.approx(
        rows.stat, abs=5e-4
    )


@pytest.mark.parametrize("snps", [6, 14])
def test_p_maxt_allows_for_copies_of_a_snp(snps):
    made = study(1, n=400, snps=snps, maf=(0.3, 0.5), missing=0)
    pairs = [(a, b) for a in made.doses for b in made.doses if a < b]
    made.doses = made.doses.join(made.doses.add_suffix("copy"))
    settings = {"model": "additive", "cv_repeats": 0, "permutations": 999}
    rows = picv.screen(made.cohort(), pairs, **settings).pairs
    doubled = picv.screen(made.cohort(), pairs + [(a + "copy", b) for a, b in pairs], **settings, out="o").pairs
    assert doubled.p_maxt[: len(pairs)].to_numpy() == pytest.approx(rows.p_maxt, abs=0.003)
    assert rows.p_maxt.to_numpy() == pytest.approx(1 - (1 - rows.p) ** len(pairs), abs=0.08)


def test_classify():
    made = study(1, n=800, snps=4, interaction=1.6, maf=(0.35, 0.45), covariates=1, strength=0.8)
    rows = picv.classify(made.cohort(), [("rs0", "rs1"), ("rs2", "rs3"), ("rs2", "x")], cv_repeats=2, out="c").pairs
    assert list(rows.classifier[:4]) == ["logistic", "linear_svm", "radial_svm", "forest"]
    assert rows.auc_gain[:4].min() > 0.015 > rows.auc_gain[4:8].max() and set(rows.status[8:]) == {"not_found"}
    screened = picv.screen(made.cohort(), [("rs0", "rs1")], cv_repeats=2)
    same = screened.cv.query("splitter == 'picv' and fit == 'interaction'").test_auc.mean()
    assert rows.auc_with_pair[0] == pytest.approx(same, abs=0.02)


def test_classify_flags_pairs_picked_on_the_same_people():
    cohort = study(1, n=300, snps=8).cohort()
    best = picv.screen(cohort, all_pairs=True, cv_repeats=0).pairs.nsmallest(1, "p")
    assert picv.classify(cohort, best, classifiers="logistic", cv_repeats=1).pairs["flags"][0] == "selected"


def test_every_classifier_sees_pure_epistasis_beside_covariates():
    made = picv.simulate(cases=700, controls=1400, snps=4, heritability=0.1, covariates="age,sex,site,ancestry")
    rows = picv.classify(made.cohort, snps="v1,v2", cv_repeats=2).pairs
    assert len(rows) == 4 and rows.auc_gain.min() > 0.03


def test_a_screen_imports_none_of_this(files):
    script = f"import sys, picv; picv.screen(**{files}, pairs='pairs.txt', out='o'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not [
        name
        for name in loaded
        if any(word in name for word in ("sklearn", "mbmdr", "relief", "picv.rank", "forest", "classif"))
    ]
