"""Judge reported interactions in a new cohort."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv import options
from picv.analysis import follow_up
from picv.analysis.asking import check_found
from picv.analysis.chosen import Job
from picv.analysis.cross_validate import cross_validate
from picv.analysis.gene_claims import gene_log_p
from picv.analysis.origin import check_not_ranked_here, picked_here
from picv.analysis.pair_set import as_input
from picv.analysis.proxies import read_reference
from picv.analysis.record import cohort_record, given_options, log_text, model_lines
from picv.analysis.rows import partial_names, result_columns, with_carried
from picv.analysis.settings import Settings, adjust, digest, output_files, started
from picv.analysis.statuses import LOG_P, STATUSES, tally
from picv.analysis.summary import SHOWN, opening_lines, samples_text, untested_text
from picv.analysis.targets import Targets, find_targets
from picv.analysis.trials import Trials, power_effects, powers, run_trials
from picv.analysis.verdicts import VERDICTS, Evidence, judge
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.errors import InputError, require
from picv.io.genotypes import flat
from picv.io.numbers import to_numbers
from picv.io.schema import ARTEFACT_COLUMNS, CLAIM_COLUMNS, typed_columns
from picv.io.text import StrPath
from picv.report.content import LISTED, PICTURED, Page, Portrait, qq_points
from picv.report.text import cells_of, summary
from picv.result import Result, deliver
from picv.stats import lrt
from picv.stats.pvalues import Corrections
from picv.stats.resampling import draws_needed
from picv.stats.tester import Tester

_SAME_PEOPLE = (
    "These claims came from a screen of the same genotypes and people, so testing them again is no replication. "
    "Use another cohort, or screen one part of this one and replicate in the rest, with --keep and --remove."
)


@options.plain_options
def replicate(
    cohort: Cohort | None = None,
    pairs: Any = None,
    *,
    pair_columns: Any = None,
    variant_map: StrPath | None = None,
    genes: StrPath | None = None,
    window: float = 0,
    ld_ref: Any = None,
    proxy_r2: float = 0.8,
    model: str | None = None,
    covar_interactions: bool = False,
    cv_repeats: int = 100,
    cv_top: int | str = "all",
    train_fraction: float = 2 / 3,
    cutoff: float | None = None,
    stratify: options.Names = None,
    bootstrap: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    max_p: float = 1.0,
    threads: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    resume: bool = False,
    out: StrPath | None = None,
    no_report: bool = False,
    **cohort_options: Any,
) -> Result:
    """Give each reported interaction a verdict, with its reason.

    `pairs` holds the claims: a file, a DataFrame, a sequence of (snp1, snp2), or the `Result` of a
    screen in another cohort. The other arguments are the command's options, as for `screen`.
    """
    given = given_options(locals())
    require(pairs is not None, "Name the reported findings with --pairs.")
    options.check_share("proxy_r2", proxy_r2, one=True)
    options.check_share("max_p", max_p, one=True)
    settings = Settings.of(given)
    pairs = as_input(pairs)
    outputs = output_files(
        "replicate", given, [".tsv", ".cv.tsv", ".log"], [pairs, *map(as_input, (variant_map, genes))]
    )

    cohort = given_or_loaded(cohort, cohort_options, outputs, threads)
    plan, reference = settings.plan(cohort), None if ld_ref is None else read_reference(ld_ref)
    check_not_ranked_here(cohort, pairs)
    require(not picked_here(cohort, pairs), _SAME_PEOPLE)
    targets = find_targets(
        cohort.panel, (pairs, pair_columns, variant_map, genes, window), (reference, proxy_r2), model
    )
    asked = targets.asked
    check_found(cohort, asked, " For SNPs that were not genotyped, add --ld-ref." * (reference is None))
    if outputs:
        outputs.protect(asked.files)
    tester = Tester(adjust(cohort, covar_interactions), "additive")
    effects, optimistic = power_effects(targets.claims)
    decisive = settings, targets.sides, targets.models, digest(effects, *plan.splitting.levels)

    with started(cohort, asked, tester, outputs, given, *decisive) as job:
        trials = run_trials(cohort, job, targets)
        statuses, distinct = tally(np.bincount(trials.status)), trials.distinct
        if not len(distinct) or _repeats_itself(targets, trials):
            job.blocks.discard()
            require(not len(distinct), _SAME_PEOPLE)
            raise InputError(f"{asked.source}: no pair could be tested ({untested_text(statuses)}).")
        columns, significant = _weigh(cohort, job, settings, targets, trials, effects)
        columns["power_optimistic"] = optimistic & ~np.isnan(columns["power"])

        ranked = distinct[np.argsort(trials.values[distinct, LOG_P], kind="stable")]
        checked = ranked[: settings.validated(len(ranked))]
        names = [asked.names.take(2 * checked + side) for side in (0, 1)]
        validation = cross_validate(job, plan, [trials.pairs[claim] for claim in checked], names)
        for column in ("p_train", "p_test"):
            columns[column] = _spread(trials, checked, validation.median(column))
        picked = (len(checked) < len(ranked)) | (trials.pairs_tested[checked] > 1)
        columns["selected"] = _spread(trials, checked, picked)
        p = np.exp(trials.values[ranked, LOG_P])
        table = _table(cohort, targets, trials, Corrections.over(p, len(p)), columns)

        record = cohort_record("replicate", cohort, given, asked.files, asked.variants, job.store.digest)
        verdicts = Counter(columns["verdict"])
        record["tests"] = {
            "requested": len(table),
            "distinct": len(distinct),
            "tested": len(distinct),
            "significant": significant,
            "status": statuses,
            "models": list(dict.fromkeys(targets.models[claim] for claim in distinct)),
            "strata": options.names(stratify),
            "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS if verdicts[verdict]},
            "qq": qq_points(p, len(p), trials.values[ranked, LOG_P]),
        }
        written = table if max_p == 1 else table.filter(np.exp(trials.values[:, LOG_P]) <= max_p)
        record["rows"] = {".tsv": len(written), ".cv.tsv": 4 * cv_repeats * len(validation)}
        order = np.concatenate([ranked, np.setdiff1d(np.arange(len(table)), ranked)])[:LISTED]
        record |= _summary(record, table.take(order[:SHOWN]))
        formulas = model_lines(cohort, record["tests"]["models"], covar_interactions, bool(job.store.reader.on_x.any()))
        parts: dict[str, Any] = {".tsv": written}
        if outputs:
            validation.write(outputs.staged(".cv.tsv"))
        else:
            parts[".cv.tsv"] = validation.table()
        parts[".log"] = log_text(record, cohort.log, formulas, asked.log, [record["summary"]])
        if not no_report:
            portraits = [
                Portrait.of(
                    at, trials.pairs[claim].open(job.store), validation.of_pair(at) if at < len(checked) else None
                )
                for at, claim in enumerate(ranked[:PICTURED])
            ]
            parts[".html"] = Page(record, table.take(order), formulas, portraits)
        return deliver(record, parts, [*cohort.files, *asked.files], outputs)


def _repeats_itself(targets: Targets, trials: Trials) -> bool:
    """Whether the claims are rows of a screen, parted from its record, whose counts are this cohort's exactly."""
    others, tested = targets.asked.others, trials.distinct
    ours = {"n": trials.values[:, lrt.N], "n_cases": trials.values[:, lrt.N_CASES], "stat": trials.values[:, lrt.STAT]}
    if not {*ours, "freq1"} <= set(others.column_names):
        return False
    ours["freq1"] = flat(trials.labels["freq"]).to_numpy(zero_copy_only=False)[::2]
    close = {
        name: np.isclose(to_numbers(flat(others[name]), ";", "")[tested], own[tested], 1e-6, 1e-3 * (name == "stat"))
        for name, own in ours.items()
    }
    return bool(np.all(list(close.values())))


def _spread(trials: Trials, claims: NDArray[np.int64], values: Any) -> NDArray[np.float64]:
    """A column from the values of some distinct claims, repeated for their duplicates."""
    column = np.full(len(trials.first), np.nan)
    column[claims] = values
    return column[trials.first]


def _weigh(
    cohort: Cohort, job: Job, settings: Settings, targets: Targets, trials: Trials, effects: NDArray[np.float64]
) -> tuple[dict[str, Any], int]:
    """The columns that lead to a verdict, and the number of significant tests. A gene pair's p replaces its best."""
    distinct, values = trials.distinct, trials.values
    level, by_gene = settings.alpha / len(distinct), trials.pairs_tested[distinct] > 1
    snps, genes = distinct[~by_gene], distinct[by_gene]
    pairs = [trials.pairs[claim] for claim in snps]
    drawn = follow_up.bootstrap_sparse(job, pairs, values[snps], level, settings.bootstrap, settings.seed)
    columns: dict[str, Any] = {
        "p_boot": _spread(trials, snps, drawn),
        "p_best": np.where(np.isnan(trials.pairs_tested), np.nan, np.exp(values[:, LOG_P])),
    }
    requests = [(trials.genes[claim], values[claim, LOG_P], trials.pairs_tested[claim]) for claim in genes]
    work = partial(gene_log_p, settings.seed, draws_needed(level, settings.bootstrap))
    values[genes, LOG_P] = job.values("Resampling genes", work, requests, 1)[:, 0]
    values[:, LOG_P] = values[trials.first, LOG_P]

    p = np.where(np.isnan(columns["p_boot"]), np.exp(values[:, LOG_P]), columns["p_boot"])
    hits = distinct[p[distinct] <= level]
    # A gene pair's best SNPs had to pass a stricter level, and so do their refits.
    levels = level / np.nan_to_num(trials.pairs_tested[hits], nan=1)
    checks = follow_up.check_artefacts(cohort, job, [trials.pairs[claim] for claim in hits], values[hits], levels)
    failures = {claim: found.failures for claim, found in zip(hits, checks, strict=True)}
    for index, name in enumerate(ARTEFACT_COLUMNS):
        columns[name] = _spread(trials, hits, [found.p[index] for found in checks])
    columns["artefact"] = _spread(trials, hits, [bool(found.failures) for found in checks])

    r2 = np.array([side.proxy.r**2 if side.proxy else np.nan for side in targets.sides]).reshape(-1, 2)
    power, detectable = powers(job, trials, effects, np.nanprod(r2, 1), level).T
    aligned = values[:, lrt.BETA] * trials.sign
    judged = [
        judge(
            Evidence(
                sides=targets.halves(claim),
                tested=pair.ids,
                status=STATUSES[trials.status[claim]],
                model=pair.model,
                p=p[claim],
                bootstrapped=not np.isnan(columns["p_boot"][claim]),
                level=level,
                pairs=trials.pairs_tested[claim],
                reported=targets.claims.beta[claim],
                aligned=aligned[claim],
                effect=effects[claim],
                power=power[claim],
                detectable=detectable[claim],
                failures=failures.get(trials.first[claim], []),
            )
        )
        for claim, pair in enumerate(trials.pairs)
    ]
    columns |= {"proxy_r2_1": r2[:, 0], "proxy_r2_2": r2[:, 1], "proxy": ~np.isnan(r2).all(1), "beta_aligned": aligned}
    columns |= {"power": power, "or_detectable": detectable}
    columns["verdict"], columns["reason"] = map(list, zip(*judged, strict=True))
    return columns, len(hits)


def _table(
    cohort: Cohort, targets: Targets, trials: Trials, corrections: Corrections, columns: dict[str, Any]
) -> pa.Table:
    asked, claims = targets.asked, np.arange(len(targets.models))
    columns = columns | {
        "model": targets.models,
        "partial": partial_names(cohort, asked).reshape(-1, 2).any(1),
        "duplicate": trials.first != claims,
        "pairs_tested": trials.pairs_tested,
        "gene": ~np.isnan(trials.pairs_tested),
    }
    for side in (0, 1):
        labels = trials.labels.take(2 * claims + side)
        columns |= {f"{name}{side + 1}": labels[name] for name in labels.column_names}
        columns[f"snp{side + 1}"] = asked.names.take(2 * claims + side)
        columns[f"tested{side + 1}"] = [pair.ids[side] for pair in trials.pairs]
    own = typed_columns(CLAIM_COLUMNS, result_columns(trials.values, trials.status, corrections, columns), len(claims))
    return pa.table([*own, *asked.others.columns], with_carried(CLAIM_COLUMNS, asked.others.column_names))


def _summary(record: dict[str, Any], best: pa.Table) -> dict[str, Any]:
    tests = record["tests"]
    lines = opening_lines(record, f"{samples_text(record)}; {tests['distinct']:,} distinct claims tested.")
    lines.append(f"Verdicts: {untested_text(tests['verdicts'])}.")
    names = ["snp1", "snp2", "verdict", "model", "p", "p_boot", "beta_aligned", "power", "or_detectable"]
    reasons = [
        f"{row['snp1']} x {row['snp2']}: {row['reason']}" for row in best.select(["snp1", "snp2", "reason"]).to_pylist()
    ]
    return summary(lines, cells_of(best, names) | {"flags": best["flags"].to_pylist()}, reasons)
