"""What a pair adds to the covariates' held-out AUC, by classifiers that assume less than the test does."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits, options
from picv.analysis.asking import ask
from picv.analysis.chosen import Chosen
from picv.analysis.origin import picked_here
from picv.analysis.pair_set import as_input
from picv.analysis.record import cohort_record, given_options, log_text
from picv.analysis.settings import adjust, output_files
from picv.analysis.splitting import Splitting
from picv.analysis.statuses import OK, STATUSES, absences, testable
from picv.analysis.store import Store
from picv.analysis.summary import SHOWN, samples_text
from picv.cohort.cohort import Cohort
from picv.cohort.design import design_columns
from picv.cohort.load import given_or_loaded
from picv.errors import require, some
from picv.io.schema import CLASSIFY_COLUMNS, flag_text, typed_table
from picv.io.text import StrPath
from picv.parallel import Threads
from picv.progress import progress
from picv.report.text import SELECTED, cells_of, summary
from picv.result import Result, deliver, writing
from picv.stats.classifiers import CLASSIFIERS, held_out_auc, pair_features
from picv.stats.tester import Tester


@options.plain_options
def classify(
    cohort: Cohort | None = None,
    pairs: Any = None,
    *,
    snps: options.Names = None,
    pair_columns: Any = None,
    variant_map: StrPath | None = None,
    genes: StrPath | None = None,
    window: float = 0,
    classifiers: options.Names = CLASSIFIERS,
    cv_repeats: int = 5,
    train_fraction: float = 2 / 3,
    stratify: options.Names = None,
    seed: int = 0,
    threads: int | None = None,
    out: StrPath | None = None,
    **cohort_options: Any,
) -> Result:
    """Compare the covariates alone and with each of `pairs` (or the one pair `snps`), on the same PICV splits."""
    given = given_options(locals())
    require((pairs is None) != (snps is None), "Give either --pairs or --snps.")
    require(snps is None or len(options.names(snps)) == 2, "--snps takes two variants, as in --snps rs1,rs2.")
    kinds = list(dict.fromkeys(name.lower() for name in options.names(classifiers)))
    require(
        kinds and set(kinds) <= set(CLASSIFIERS),
        f"--classifiers takes any of {', '.join(CLASSIFIERS)}, not {some(kinds)}.",
    )
    options.check_whole("cv_repeats", cv_repeats, 1)
    outputs = output_files("classify", given, [".tsv", ".log"], list(map(as_input, (pairs, variant_map, genes))))
    cohort, workers = given_or_loaded(cohort, cohort_options, outputs, threads), Threads(threads)
    splitting = Splitting.of(cohort, stratify, train_fraction, seed)
    asked = ask(cohort, pairs if snps is None else [options.names(snps)], None, given)
    limits.check(len(asked) * cv_repeats, limits.CLASSIFIED_SPLITS, "Pairs x --cv-repeats", "Screen the list first.")
    named = asked.named(np.arange(len(asked)))
    slots, ids = asked.slots[named], cohort.genotypes.variants["id"].take(asked.variants).to_pylist()
    store = Store(cohort.reader(asked.variants), Tester(adjust(cohort), "genotypic"))
    store.survey(workers)
    covariates = np.array([values for _, values in design_columns(cohort.covariates)]).reshape(-1, cohort.n).T
    auc, people = np.full((len(asked), len(kinds), cv_repeats, 2), np.nan), np.full(len(asked), np.nan)

    def fit(_: None, task: tuple[int, int, int]) -> list[float]:
        (a, b), kind, repeat = slots[task[0]], kinds[task[1]], task[2]
        pair = Chosen((a, b), (ids[a], ids[b]), "genotypic").open(store)
        samples, cell = pair.cells
        people[task[0]] = len(samples)
        if not len(samples):
            return [np.nan, np.nan]
        strata, rng = splitting.splitter("picv", (ids[a], ids[b]), samples, cell)
        trains = strata.training(splitting.share, rng, repeat + 1)[-1]
        alone = np.column_stack([covariates, *[cohort.male] * pair.on_x])[samples]
        both: list[NDArray[Any]] = [alone, np.hstack([alone, pair_features(kind)[cell]])]
        return [held_out_auc(kind, features, cohort.outcome[samples], trains, seed % 2**32) for features in both]

    tasks = [task for task in np.ndindex(auc.shape[:3]) if testable(slots[[task[0]]])[0]]
    with progress("Classifying", len(tasks), "splits") as advance:
        workers.run(fit, None, tasks, lambda task, found: (auc.__setitem__(task, found), advance(1)))

    alone, paired = (pd.DataFrame(auc[..., side].reshape(-1, cv_repeats)) for side in (0, 1))
    row, gain = np.repeat(np.arange(len(asked)), len(kinds)), paired - alone
    reasons = [*absences(slots), ~testable(slots)]
    status = np.select(reasons, range(1, len(reasons) + 1), OK)[row]
    status[(status == OK) & gain.isna().all(axis=1)] = STATUSES.index("one_class")
    require((status == OK).any(), f"{asked.source}: no pair could be tested ({STATUSES[status[0]]}).")
    selected = picked_here(cohort, as_input(pairs))
    columns = {
        **{f"snp{side + 1}": asked.names.take(named[row, side]) for side in (0, 1)},
        "classifier": kinds * len(asked),
        "n": people[row],
        "auc_covariates": alone.mean(axis=1),
        "auc_with_pair": paired.mean(axis=1),
        "auc_gain": gain.mean(axis=1),
        "auc_gain_sd": gain.std(axis=1),
        "status": pa.array(STATUSES).take(status),
        "flags": flag_text({"selected": selected}, len(row)),
    }
    table = typed_table(CLASSIFY_COLUMNS, columns, len(row))
    record = cohort_record("classify", cohort, given, asked.files, asked.variants, store.digest)
    record["rows"] = {".tsv": len(table)}
    best = table.take(np.argsort(-columns["auc_gain"].to_numpy(), kind="stable")[:SHOWN])
    lines = [f"{samples_text(record)}; held-out AUC, as the mean of {cv_repeats:,} PICV splits."]
    record |= summary(lines, cells_of(best, list(CLASSIFY_COLUMNS)[:-1]), [SELECTED] * selected)
    with writing(outputs):
        parts = {".tsv": table, ".log": log_text(record, cohort.log, asked.log, [record["summary"]])}
        return deliver(record, parts, [*cohort.files, *asked.files], outputs)
