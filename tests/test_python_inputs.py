"""What people pass from pandas and NumPy means what they expect, or is refused."""

import numpy as np
import pandas as pd
import pytest
from helpers import refused

import picv


def paired(cohort):
    return cohort.doses(["rs0"]).assign(status=cohort.outcome, age=cohort.covariates.age)


@pytest.mark.parametrize("genotypes", ["rows", "from 1", "named", "default"])
@pytest.mark.parametrize("others", ["same", "default"])
def test_default_row_numbers_are_no_ids(people, genotypes, others):
    chosen = (people.covariates.age > people.covariates.age.median()).to_numpy()
    doses, status, age = (
        each.reset_index(drop=True)[chosen] for each in (people.doses, people.status, people.covariates[["age"]])
    )
    expected = paired(picv.Cohort.from_arrays(doses, status.to_numpy(), {"age": age.age.to_numpy()}))
    count = len(doses)
    index = {
        "rows": doses.index,
        "from 1": pd.RangeIndex(1, count + 1),
        "named": pd.Index(range(1, count + 1), name="id"),
    }
    doses = doses.set_axis(index.get(genotypes, pd.RangeIndex(count)))
    status, age = (each.set_axis(doses.index if others == "same" else range(count)) for each in (status, age))
    pd.testing.assert_frame_equal(paired(picv.Cohort.from_arrays(doses, status, age)), expected)


def test_row_numbers_still_align_shuffled_or_thinned_rows(people):
    doses, status = people.doses.reset_index(drop=True), people.status.reset_index(drop=True)
    assert picv.Cohort.from_arrays(doses, status.sample(frac=1, random_state=0)).outcome.tolist() == status.tolist()
    assert picv.Cohort.from_arrays(doses, status[::2]).outcome.tolist() == status[::2].tolist()
    assert picv.Cohort.from_arrays(doses[5::2], status).outcome.tolist() == status[5::2].tolist()
    with refused("rows"):
        picv.Cohort.from_arrays(doses[:200].set_axis(pd.Index(range(1, 201), name="id")), status)


def test_a_subset_follows_the_index(files):
    cohort = picv.load_cohort(**files)
    age = cohort.covariates.age
    older = cohort.subset(age.sort_values() > age.median())
    assert older.covariates.age.tolist() == age[age > age.median()].tolist()
    assert older.covariates.index.equals(older.doses(["rs0"]).index)
    with refused("index"):
        cohort.subset((age > age.median()).set_axis(range(1, len(age) + 1)))


def test_options_in_other_containers(people, files):
    ids, age = people.doses.index, people.covariates.age
    cohort = picv.load_cohort(
        **files | {"covar_name": (name for name in ["age"]), "bfile": iter([files["bfile"]])},
        missing={"age": age.iloc[0]},
        keep=ids[:200].to_series(),
        remove=ids[100:110].to_numpy(),
    )
    assert list(cohort.covariates) == ["age"]
    assert cohort.kept.tolist() == [row for row in range(200) if not 100 <= row < 110 and age.iloc[row] != age.iloc[0]]
    result = picv.screen(cohort, [("rs0", "rs1")], cv_repeats=np.int64(2), covar_interactions=np.True_, out="out")
    assert len(result.cv) == 8 and result.record["options"]["covar_interactions"] is True


def test_ids_in_an_unnamed_index(people, files):
    shuffled = people.table().drop(columns=["FID", "IID"]).sample(frac=1, random_state=0)
    for pheno in (shuffled, shuffled.status):
        assert (
            picv.load_cohort(bfile=files["bfile"], pheno=pheno, pheno_name="status").outcome.tolist()
            == people.status.tolist()
        )
