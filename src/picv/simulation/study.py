"""Write a whole simulated study: genotypes, a table of people, a pair list and the true model."""

from typing import Any

import numpy as np
import pandas as pd

from picv.io.outputs import Outputs
from picv.io.text import StrPath
from picv.simulation.fileset import draw_doses, variant_table, write_fileset
from picv.simulation.people import EFFECTS, TwoLocusModel, draw_people


def draw_pairs(variants: int, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The causal pair, then other distinct pairs at random."""
    every = variants * (variants - 1) // 2
    rank = np.append(0, 1 + rng.choice(every - 1, min(count, every) - 1, replace=False))
    second = ((1 + np.sqrt(1 + 8.0 * rank)) // 2).astype(np.int64)
    return "v" + pd.DataFrame({"snp1": rank - second * (second - 1) // 2 + 1, "snp2": second + 1}).astype(str)


def write_study(
    out: StrPath,
    model: TwoLocusModel,
    cases: int,
    controls: int,
    snps: int,
    pairs: int,
    missing_rate: float,
    covariates: list[str],
    seed: int,
) -> dict[str, Any]:
    outputs, rng = Outputs(out, (".bed", ".bim", ".fam", ".pheno.tsv", ".pairs.tsv")), np.random.default_rng(seed)
    people = draw_people(model, cases, controls, covariates, rng)
    ids = [f"sim{number}" for number in range(1, len(people) + 1)]
    people, variants = people.assign(FID=ids, IID=ids, phenotype=people.status + 1), variant_table(snps)
    table = people.assign(
        status=np.where(people.status, "case", "control"), sex=np.where(people.sex == 1, "male", "female")
    )
    with outputs.writing():
        slabs = draw_doses(people, variants, "ancestry" in covariates, missing_rate, rng)
        write_fileset(outputs.staged(".bed"), outputs.staged(".bim"), outputs.staged(".fam"), people, variants, slabs)
        for suffix, frame in (
            (".pheno.tsv", table[["FID", "IID", "status", *covariates]]),
            (".pairs.tsv", draw_pairs(snps, pairs, rng)),
        ):
            frame.to_csv(outputs.staged(suffix), sep="\t", index=False, lineterminator="\n")
        truth = {
            "snps": ["v1", "v2"],
            "maf": list(model.maf),
            "penetrance": model.penetrance.tolist(),
            "prevalence": model.prevalence,
            "heritability": model.heritability,
            "covariate_log_odds_ratios": {name: EFFECTS[name] for name in covariates},
        }
        return outputs.commit({"command": "simulate", "simulated": True, "seed": seed, "model": truth})
