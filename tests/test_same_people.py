"""Nothing that was picked on some people may be confirmed on them, however their files have changed since."""

import json
from pathlib import Path

import pytest
from helpers import Study, refused, study

import picv

QUICK = {"model": "additive", "cv_repeats": 0, "no_report": True}
PAIRS = [(f"rs{index}", f"rs{index + 1}") for index in range(100, 130, 2)]


def written(name, seed=1, people=slice(None), snps=slice(None)):
    """Every seed gives the same IDs."""
    made = study(seed, n=900, snps=300)
    return Study(made.doses.iloc[people, snps], made.status[people], made.covariates[people]).write(name)


@pytest.mark.parametrize(
    "change",
    [
        {"snps": slice(0, 299)},
        {"snps": slice(100, 130)},
        {"people": slice(0, 500)},
        {"people": slice(50, None), "snps": slice(90, 200)},
    ],
    ids=["a variant lost", "cut to the list", "half of the people", "both"],
)
def test_the_same_people_are_recognised(change):
    picv.screen(**written("first"), pairs=PAIRS, out="hits", **QUICK)
    same, others = written("same", **change) | {"covar_name": None}, written("others", 2, **change)
    with refused("same genotypes and people"):
        picv.replicate(**same, pairs="hits.tsv", **QUICK)
    with refused("same people"):
        picv.meta("hits.tsv", picv.screen(**same, pairs=PAIRS, **QUICK))
    assert len(picv.replicate(**others, pairs="hits.tsv", **QUICK).pairs) == len(PAIRS)
    assert (picv.meta("hits.tsv", picv.screen(**others, pairs=PAIRS, **QUICK)).pairs.cohorts == 2).all()


def test_without_a_record_equal_frequencies_tell():
    options = written("first")
    for name, covariates in (("a", options["covar_name"]), ("b", None)):
        picv.screen(**options | {"covar_name": covariates}, pairs=PAIRS, out=name, **QUICK)
        Path(f"{name}.json").unlink()
    with refused("same people"):
        picv.meta("a.tsv", "b.tsv")


def test_a_meta_analysis_remembers_its_cohorts():
    cohorts = [written(f"c{seed}", seed) for seed in range(3)]
    results = [picv.screen(**options, pairs=PAIRS, **QUICK) for options in cohorts]
    both = picv.meta(results[:2], out="both", no_report=True)
    with refused("same people"):
        picv.meta("both.tsv", results[1])
    with refused("same genotypes and people"):
        picv.replicate(**cohorts[0], pairs=both, **QUICK)
    assert list(picv.meta(both, results[2]).pairs.p) == pytest.approx(list(picv.meta(results).pairs.p))


def test_a_picked_list_gets_no_family_wise_p():
    options = written("first", snps=slice(0, 20))
    picv.screen(**options, all_pairs=True, max_p=0.05, out="hits", **QUICK)
    with refused("best of 190"):
        picv.screen(**options, pairs="hits.tsv", permutations=19, **QUICK)
    checked = picv.mbmdr(**options, pairs="hits.tsv", permutations=19)
    assert checked.pairs.stat.notna().all() and checked.pairs.p_maxt.isna().all() and "best of 190" in checked.summary
    others = written("others", 2, snps=slice(0, 20))
    assert picv.mbmdr(**others, pairs="hits.tsv", permutations=19).pairs.p_maxt.notna().all()


def test_too_few_variants_leave_no_sketch():
    picv.screen(**written("few", snps=slice(0, 3)), all_pairs=True, out="out", **QUICK)
    assert json.loads(Path("out.json").read_text())["people"] == [[]]
