"""What `screen` and `replicate` share: their options, and the start of their work."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from picv import limits, options, parallel
from picv.analysis.chosen import Job
from picv.analysis.cross_validate import Plan
from picv.analysis.pair_set import PairSet
from picv.analysis.splitting import Splitting
from picv.analysis.store import Store
from picv.cohort.cohort import Cohort
from picv.errors import require, some
from picv.io.blocks import Blocks, SavedBlocks
from picv.io.outputs import Outputs, new_record
from picv.io.text import InputFile
from picv.stats.adjusted import Adjusted
from picv.stats.codings import CODINGS
from picv.stats.tester import Tester


def check_model(model: str) -> None:
    require(model in CODINGS, f"--model must be one of {', '.join(CODINGS)}, not {model!r}.")


@dataclass(frozen=True)
class Settings:
    """The options that decide a run's results, besides the cohort and the pairs."""

    model: str | None
    covar_interactions: bool
    cv_repeats: int
    cv_top: int | str
    train_fraction: float
    cutoff: float | None
    stratify: options.Names
    bootstrap: int | None
    alpha: float
    seed: int

    @classmethod
    def of(cls, given: dict[str, Any]) -> Settings:
        require(
            given["out"] is not None or not given["resume"], "--resume needs --out, beside which the blocks are saved."
        )
        return cls(**{field.name: given[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.model is not None:
            check_model(self.model)
        options.check_whole("cv_repeats", self.cv_repeats, 0)
        limits.check(self.cv_repeats, limits.CV_REPEATS, "--cv-repeats", "A hundred are usually enough.")
        if self.cv_top != "all":
            options.check_whole("cv_top", self.cv_top, 0)
        if self.cutoff is not None:
            options.check_share("cutoff", self.cutoff)
        if self.bootstrap is not None:
            options.check_draws("bootstrap", self.bootstrap)
        options.check_share("alpha", self.alpha)

    def plan(self, cohort: Cohort) -> Plan:
        return Plan(Splitting.of(cohort, self.stratify, self.train_fraction, self.seed), self.cv_repeats, self.cutoff)

    def validated(self, pairs: int) -> int:
        """How many of so many pairs are cross-validated."""
        return 0 if not self.cv_repeats else pairs if self.cv_top == "all" else min(pairs, int(self.cv_top))


def output_files(command: str, given: dict[str, Any], suffixes: list[str], inputs: list[Any]) -> Outputs | None:
    """The files that a run will write. Those of `inputs` that are files are protected from them."""
    if given["out"] is None:
        return None
    files = [file for file in inputs if isinstance(file, InputFile)]
    return Outputs(command, given["out"], suffixes + [".html"] * (not given.get("no_report", True)), files)


def adjust(cohort: Cohort, covar_interactions: bool = False) -> Adjusted:
    adjusted = Adjusted.of(cohort.outcome, cohort.design.basis, cohort.male, covar_interactions)
    require(
        not adjusted.explained,
        f"The covariates ({some(cohort.covariates.columns, 10)}) predict the outcome perfectly, which leaves nothing to test. "
        "One may be a copy of the outcome: choose others with --covar-name.",
    )
    return adjusted


def digest(*arrays: Any) -> str:
    found = hashlib.sha256()
    for array in arrays:
        found.update(np.ascontiguousarray(array).data)
    return found.hexdigest()


def _fingerprint(cohort: Cohort, asked: PairSet, calls: str, settings: str) -> dict[str, str]:
    covariates = pd.util.hash_pandas_object(cohort.covariates.assign(outcome_=cohort.outcome), index=False)
    labels = cohort.genotypes.variants.select(["id", "chrom"]).take(asked.variants).to_pandas()
    return {
        "picv version": new_record()["version"],
        "options": settings,
        "phenotypes or covariates": digest(covariates, cohort.male, cohort.kept),
        "pairs": asked.digest(),
        "genotypes": calls + digest(pd.util.hash_pandas_object(labels, index=False, categorize=False)),
    }


@contextmanager
def started(
    cohort: Cohort, asked: PairSet, tester: Tester, outputs: Outputs | None, given: dict[str, Any], *decisive: object
) -> Iterator[Job]:
    """Hold the outputs and the workers, and read the variants. Saved blocks must have had the same `decisive` things."""
    with ExitStack() as stack:
        if outputs:
            stack.enter_context(outputs.writing())
        workers = stack.enter_context(parallel.runner(given["threads"], given["scheduler"], given["client"]))
        store = Store(cohort.reader(asked.variants), tester)
        store.survey(workers.local)
        blocks = Blocks()
        if outputs:
            fingerprint = _fingerprint(cohort, asked, store.digest, digest(repr(decisive)))
            blocks = SavedBlocks(outputs.work / "blocks", fingerprint, given["resume"])
        yield Job(store, blocks, workers)
