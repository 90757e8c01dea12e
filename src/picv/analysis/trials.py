"""The claims of a replication as tests on this cohort, and their power."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.analysis.alleles import Alleles
from picv.analysis.chosen import Chosen, Job
from picv.analysis.gene_claims import GeneClaim, best_pair
from picv.analysis.rows import variant_labels
from picv.analysis.statuses import LOG_P, OK, STATUSES, settle, testable
from picv.analysis.store import Store
from picv.analysis.targets import Targets
from picv.cohort.cohort import Cohort
from picv.io.claims import Claims
from picv.stats import lrt, power
from picv.stats.one_pair import OnePair

type Numbers = NDArray[np.float64]
_ONE_SIDED = ("dominant", "recessive")  # models that change with the allele counted
_BLOCK = 16


@dataclass
class Trials:
    """A row for each claim."""

    pairs: list[Chosen]  # what was tested; for a claim that names genes, its best pair
    genes: dict[int, GeneClaim]
    pairs_tested: Numbers  # NaN unless it names genes
    labels: pa.Table  # of each side
    values: Numbers
    status: NDArray[np.int8]
    sign: Numbers  # by which `beta` turns to the claim's alleles; NaN if unknown
    first: NDArray[np.int64]  # the first claim with the same test

    @property
    def distinct(self) -> NDArray[np.int64]:
        """The claims that count as tests."""
        return np.flatnonzero((self.first == np.arange(len(self.first))) & (self.status == OK))


def _test(store: Store, chosen: Chosen) -> Numbers:
    return chosen.open(store).test()


def _best_of_genes(job: Job, targets: Targets) -> tuple[dict[int, GeneClaim], Numbers]:
    """Find each gene-level claim's best pair, which becomes its slots."""
    genes, tested = {}, np.full(len(targets.slots), np.nan)
    for claim, slots in enumerate(targets.slots.tolist()):
        if targets.names_genes(claim) and min(slots) >= 0:
            a, b = targets.halves(claim)
            genes[claim] = GeneClaim(
                (a.gene or (slots[0],), b.gene or (slots[1],)), (a.name, b.name), targets.models[claim]
            )
    found = job.values("Testing genes", best_pair, list(genes.values()), 1, 3)
    targets.slots[list(genes)], tested[list(genes)] = found[:, :2], found[:, 2]
    return genes, tested


def run_trials(cohort: Cohort, job: Job, targets: Targets) -> Trials:
    genes, pairs_tested = _best_of_genes(job, targets)
    asked, slots, count = targets.asked, targets.slots, len(targets.slots)
    minor = variant_labels(cohort, asked, job.store.tally).to_pylist()
    ids = (
        cohort.genotypes.variants["id"]
        .take(pa.array(asked.variants[asked.slots.clip(0)], mask=asked.slots < 0))
        .to_pylist()
    )
    wanted, unresolved = testable(slots), np.zeros(count, bool)
    pairs, sign, seen, first = [], np.full(count, np.nan), dict[Any, int](), np.arange(count)
    for claim, model in enumerate(targets.models):
        a, b = sides = targets.halves(claim)
        if wanted[claim] and claim not in genes and model != "genotypic":
            for side, label in zip(sides, minor[2 * claim : 2 * claim + 2], strict=True):
                side.orient(Alleles(label["effect_allele"], label["other_allele"], label["freq"] or 0), model)
            unresolved[claim] = model in _ONE_SIDED and not a.sign * b.sign
            sign[claim] = np.nan if a.doubt or b.doubt else 1 if model in _ONE_SIDED else a.sign * b.sign
        major = (model in _ONE_SIDED and a.sign < 0, model in _ONE_SIDED and b.sign < 0)
        pairs.append(Chosen(tuple(slots[claim].tolist()), (ids[2 * claim], ids[2 * claim + 1]), model, major))
        if wanted[claim] and not unresolved[claim]:
            halves = genes[claim].sides if claim in genes else zip(pairs[claim].slots, major, strict=True)
            first[claim] = seen.setdefault((frozenset(halves), model, claim in genes), claim)

    values, own = np.full((count, LOG_P + 1), np.nan), list(seen.values())
    values[own, :LOG_P] = job.values("Testing", _test, [pairs[claim] for claim in own], _BLOCK, LOG_P)
    values = values[first]
    status = settle(slots, values)
    status[unresolved] = STATUSES.index("allele_unresolved")
    labels = variant_labels(cohort, asked, job.store.tally, np.ravel([pair.major for pair in pairs]))
    return Trials(pairs, genes, pairs_tested, labels, values, status, sign, first)


def power_effects(claims: Claims) -> tuple[Numbers, NDArray[np.bool_]]:
    """The effect at which to state each claim's power, and whether that is the published one, which is too large."""
    se = np.where(np.isnan(claims.se), power.se_from_interval(*claims.interval), claims.se)
    se = np.where(np.isnan(se), power.se_from_p(claims.beta, claims.log_p), se)
    return power.cautious_effect(claims.beta, np.nan_to_num(se)), np.isnan(se) & ~np.isnan(claims.beta)


def _power(store: Store, request: tuple[Chosen, float, float, float, float]) -> tuple[float, float]:
    chosen, effect, df, r2, level = request
    pair = chosen.open(store)
    additive = OnePair(pair.adjusted, pair.doses, "additive", pair.on_x) if pair.model != "additive" else pair
    way = -1 if effect < 0 and pair.model not in _ONE_SIDED else 1
    detectable = power.detectable_effect(lambda size: r2 * additive.noncentrality(way * size), 1, level)
    if np.isnan(effect):
        return np.nan, np.exp(detectable)
    true = additive if pair.model == "genotypic" else pair  # a reported effect is then taken as additive
    return power.power(r2 * true.noncentrality(effect), df, level), np.exp(detectable)


def powers(job: Job, trials: Trials, effects: Numbers, r2: Numbers, level: float) -> Numbers:
    """(claims, 2): `power` and `or_detectable`. Without a direction, an effect is taken to count minor alleles."""
    effects = np.where(np.isnan(trials.pairs_tested), effects * np.nan_to_num(trials.sign, nan=1), np.nan)
    levels, tested = level / np.nan_to_num(trials.pairs_tested, nan=1).clip(1), np.flatnonzero(trials.status == OK)
    requests = [(trials.pairs[at], effects[at], trials.values[at, lrt.DF], r2[at], levels[at]) for at in tested]
    found = np.full((len(effects), 2), np.nan)
    found[tested] = job.values("Finding power", _power, requests, _BLOCK, 2)
    return found
