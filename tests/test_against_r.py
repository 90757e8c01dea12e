"""Public data as published, against R's glm(family = binomial) on each pair's complete cases."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import SHARED, needs_shared, quick

import picv

pytestmark = needs_shared
STUDIES = {
    "asthma": {"pheno": "asthma.pheno.tsv", "pheno_name": "casecontrol", "covar_name": "country,gender,age,bmi,smoke"},
    "penncath": {"pheno": "penncath_clinical.csv", "pheno_name": "CAD", "covar_name": "sex,age,tg,hdl,ldl"},
}


def assert_matches_r(cohort, folder):
    for model, expected in pd.read_csv(folder / "expected.tsv", sep="\t").groupby("model"):
        found = quick(cohort, folder / "pairs.tsv", model=model)
        assert np.array_equal(found[["snp1", "snp2"]], expected[["snp1", "snp2"]])
        for row, wanted in zip(found.itertuples(), expected.itertuples(), strict=True):
            assert all(error < 1 for error in reference.errors(row, wanted).values()), (row, wanted)


@pytest.mark.parametrize("name", STUDIES)
def test_every_expected_row(name):
    options = STUDIES[name] | {"bfile": SHARED / name / name, "pheno": SHARED / name / STUDIES[name]["pheno"]}
    assert_matches_r(picv.load_cohort(**options), SHARED / name)
