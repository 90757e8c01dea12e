"""Is a small p to be believed? The bootstrap for sparse tables, and refits for three artefacts."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.analysis.chosen import Chosen, Job
from picv.analysis.splitting import pair_rng
from picv.analysis.statuses import LOG_P
from picv.analysis.store import Store
from picv.cohort.cohort import Cohort
from picv.cohort.reader import slabs
from picv.io.schema import ARTEFACT_COLUMNS
from picv.progress import progress
from picv.stats import lrt
from picv.stats.one_pair import OnePair
from picv.stats.pvalues import log_p
from picv.stats.resampling import draws_needed

SPARSE_BELOW = 10  # expected people of the rarer outcome in the smallest occupied cell
NEARBY = 500_000  # bases
_LEAST_CALLED = 0.9  # a third variant with more missing calls would weaken the refit by its losses alone
_EXPLANATIONS = (
    "adjusting for the nearby variant {}",
    "letting each SNP's effect vary with the covariates",
    "freeing the main effects from the model's coding",
)


def is_sparse(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    n, cases = values[:, lrt.N], values[:, lrt.N_CASES]
    return values[:, lrt.MIN_CELL] * np.minimum(cases, n - cases) < SPARSE_BELOW * n


def _bootstrap(seed: int, most: int, store: Store, chosen: Chosen) -> float:
    return chosen.open(store).bootstrap(pair_rng(seed, "bootstrap", chosen.ids), most)


def bootstrap_sparse(
    job: Job, pairs: list[Chosen], values: NDArray[np.float64], level: float, given: int | None, seed: int
) -> NDArray[np.float64]:
    """`p_boot` for the sparse ones of `pairs`, unless their p is too small for the draws to check."""
    most, found = draws_needed(level, given), np.full(len(pairs), np.nan)
    wanted = np.flatnonzero(is_sparse(values) & (np.exp(values[:, LOG_P]) * most >= 1))
    size = int(np.clip(len(wanted) // 64, 1, 64))
    work = partial(_bootstrap, seed, most)
    found[wanted] = job.values("Bootstrapping", work, [pairs[index] for index in wanted], size)[:, 0]
    return found


@dataclass(frozen=True)
class Checks:
    p: NDArray[np.float64]  # of each refit in `ARTEFACT_COLUMNS`; NaN if it does not apply
    failures: list[str]  # in words


def _strongest_nearby(cohort: Cohort, pair: OnePair, rows: NDArray[np.int64]) -> int | None:
    """The variant near `rows` whose dose adds most to the pair's main-effects model, by its score test."""
    near = np.setdiff1d(np.concatenate([cohort.panel.lookup.near(row, NEARBY) for row in rows]), rows)
    near = near[cohort.panel.passes(near)]
    if not len(near):
        return None
    samples, risk = pair.cells[0], pair.null_risk
    root = np.sqrt(risk * (1 - risk))
    basis, sizes, _ = np.linalg.svd(pair.main_design() * root[:, None], full_matrices=False)
    against = np.column_stack([pair.adjusted.outcome[samples] - risk, basis[:, sizes > 1e-6] * root[:, None]])
    against, weight = against.astype(np.float32), (root**2).astype(np.float32)
    reader, scores = cohort.reader(near), np.zeros(len(near))
    for slab in slabs(len(near), reader.genotyped):
        doses = reader.read(slab).take(samples, axis=1)
        called = doses >= 0
        share = called.mean(1)
        mean = (doses * called).sum(1) / np.maximum(share * len(samples), 1)
        centred = (doses - mean[:, None].astype(np.float32)) * called
        sums, total = centred @ against, (centred * centred) @ weight
        left = total - (sums[:, 1:] ** 2).sum(1)
        usable = (share >= _LEAST_CALLED) & (left > 1e-3 * total)
        scores[slab] = usable * sums[:, 0] ** 2 / np.where(usable, left, 1)
    return int(near[scores.argmax()]) if scores.max() > 0 else None


def _check(cohort: Cohort, store: Store, chosen: Chosen, stat: float, level: float) -> Checks:
    pair, refits = chosen.open(store), dict[int, dict[str, Any]]()
    third = _strongest_nearby(cohort, pair, store.reader.variants[list(chosen.slots)])
    if third is not None:
        doses = cohort.reader(np.array([third])).read(slice(None))[0]
        refits[0] = {"extra": np.where(doses < 0, np.nan, doses)}
    if pair.adjusted.k:
        refits[1] = {"crossed": True}
    if chosen.model != "genotypic":
        refits[2] = {"main": "genotypic"}
    checks = Checks(np.full(len(ARTEFACT_COLUMNS), np.nan), [])
    for index, changes in refits.items():
        values = pair.refit(**changes)
        left = values[lrt.STAT] if values[lrt.DF] else 0.0  # with no df, the refit's other terms span the product
        checks.p[index] = np.exp(log_p(np.array(left), np.array(max(values[lrt.DF], 1))))[0]
        if checks.p[index] > level and left < stat / 2:
            change = _EXPLANATIONS[index].format(third is not None and cohort.genotypes.variants["id"][third].as_py())
            checks.failures.append(
                f"{change} cuts the statistic from {stat:.1f} to {left:.1f} ({ARTEFACT_COLUMNS[index]} = {checks.p[index]:.2g})"
            )
    return checks


def check_artefacts(
    cohort: Cohort, job: Job, pairs: list[Chosen], values: NDArray[np.float64], level: Any
) -> list[Checks]:
    """A check fails if its refit misses `level` (one, or one a pair) and also has under half the statistic."""
    found: list[Checks] = []
    levels = np.broadcast_to(level, len(pairs))
    with progress("Checking for artefacts", len(pairs), "pairs") as advance:

        def check(_: None, index: int) -> Checks:
            return _check(cohort, job.store, pairs[index], values[index, lrt.STAT], levels[index])

        def finish(_: int, checks: Checks) -> None:
            found.append(checks)
            advance(1)

        job.workers.local.run(check, None, range(len(pairs)), finish)
    return found
