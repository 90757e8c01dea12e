"""Draw cases and controls from a population in which two SNPs act through a penetrance table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.errors import require
from picv.simulation.models import TwoLocusModel

SITES = ("east", "north", "west")
# Each covariate's log odds ratio: per year of age, for men, for the west site, and per SD of ancestry.
EFFECTS = {"age": 0.04, "sex": 0.3, "site": 0.4, "ancestry": 0.3}


def _population(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "age": rng.normal(64, 10, count).clip(35, 90).round(1),
            "sex": rng.integers(1, 3, count),
            "site": rng.choice(len(SITES), count, p=[0.5, 0.3, 0.2]),
            "ancestry": rng.normal(size=count).round(4),
        }
    )


def _odds_ratios(people: pd.DataFrame, covariates: list[str]) -> NDArray[np.float64]:
    centred = {
        "age": people.age - 64,
        "sex": (people.sex == 1) - 0.5,
        "site": (people.site == 2) - 0.2,
        "ancestry": people.ancestry,
    }
    return np.exp(sum((EFFECTS[name] * centred[name].to_numpy() for name in covariates), np.zeros(len(people))))


def draw_people(
    model: TwoLocusModel, cases: int, controls: int, covariates: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    """`status` (1 for a case), both doses `g1` and `g2`, and age, sex, site and ancestry, in random order.

    The named covariates multiply the table's odds. Each group is drawn from its own distribution of
    cells and then thinned by its covariates, so a rare disease costs no more than a common one.
    """
    groups = []
    for status, wanted in ((1, cases), (0, controls)):
        chance = (model.penetrance if status else 1 - model.penetrance).ravel()
        weights = model.frequencies.ravel() * chance
        require(weights.sum() > 0 or not wanted, f"The penetrance table gives no {'cases' if status else 'controls'}.")
        while wanted > 0:
            count = min(20 * wanted + 100, 10**6) if covariates else wanted
            cell, people = rng.choice(9, count, p=weights / weights.sum()), _population(count, rng)
            ratio = _odds_ratios(people, covariates).clip(1 / 20, 20) ** (1 if status else -1)
            taken = rng.random(count) * (20 if covariates else 1) < ratio / (1 + chance[cell] * (ratio - 1))
            groups.append(people.assign(status=status, g1=cell // 3, g2=cell % 3)[taken][:wanted])
            wanted -= len(groups[-1])
    everyone = pd.concat(groups).sample(frac=1, random_state=rng, ignore_index=True)
    return everyone.assign(site=np.array(SITES)[everyone.site])
