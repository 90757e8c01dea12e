"""The PICV paper's comparison of PICV with random splits, on picv's own splitter and fits."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits, options
from picv.analysis.cross_validate import NUMBERS, Plan, repeats_table
from picv.analysis.record import log_text, start_record
from picv.analysis.settings import output_files
from picv.analysis.splitting import Splitting
from picv.io.schema import EXPERIMENT_COLUMNS, FITS, MEASURES
from picv.io.text import StrPath
from picv.parallel import Threads
from picv.progress import progress
from picv.report.experiment import ExperimentPage, paper_tables
from picv.report.text import columns_text, summary
from picv.result import Result, deliver, writing
from picv.simulation.models import TwoLocusModel, draw_pure_model
from picv.simulation.paper import HERITABILITY, SCENARIOS
from picv.simulation.people import draw_people
from picv.stats.adjusted import Adjusted
from picv.stats.allocation import as_fraction
from picv.stats.one_pair import OnePair

_SETTINGS = ((2000, 0.5), (10_000, 0.5), (10_000, 0.1), (10_000, 0.02))  # samples and prevalence
_CUTOFF = 0.5


def smaller_p(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The one-sided Kolmogorov-Smirnov p that `first` tends to be smaller, in the paper's large-sample form."""
    if not len(first) or not len(second):
        return np.nan
    values = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(each), values, side="right") / len(each) for each in (first, second)]
    return float(np.exp(-2 * len(first) * len(second) / len(values) * (below[0] - below[1]).max() ** 2))


def compare_gaps(values: NDArray[np.float64]) -> list[dict[str, Any]]:
    """For each fit and measure, |train - test| under the two splitters of `Plan.run`."""
    rows = []
    for (fit, name), measure in product(enumerate(FITS), MEASURES[:4]):
        train, test = (values[:, :, fit, NUMBERS.index(f"{part}_{measure}")] for part in ("train", "test"))
        first, second = (gaps[~np.isnan(gaps)] for gaps in np.abs(train - test).round(12))
        row = {"fit": name, "measure": measure, "p": smaller_p(first, second)}
        for splitter, gaps in (("picv", pd.Series(first)), ("random", pd.Series(second))):
            row |= {f"median_{splitter}": gaps.median(), f"max_{splitter}": gaps.max()}
        rows.append(row)
    return rows


def _stream(seed: int, *keys: float) -> np.random.Generator:
    return np.random.default_rng([seed, *(round(key * 10**6) for key in keys)])


def _model(scenario: int, prevalence: float, seed: int) -> TwoLocusModel:
    printed = SCENARIOS[scenario - 1]
    if prevalence == 0.5:
        return printed
    return draw_pure_model(printed.maf, HERITABILITY, prevalence, _stream(seed, prevalence, scenario))


@options.plain_options
def experiment(
    *,
    n: int | None = None,
    prevalence: float | None = None,
    cv_repeats: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    out: StrPath | None = None,
    no_report: bool = False,
) -> Result:
    """Run the 15 scenarios in the paper's four settings, or in those with the given `n` and `prevalence`.

    `result.table` has a row for each scenario, fit and measure. `result.cv` holds the splits behind the
    paper's Fig. 2: the first setting's last scenario.
    """
    given = dict(locals())
    for name, least in (("cv_repeats", 1), ("seed", 0), *[("n", 20)] * (n is not None)):
        options.check_whole(name, given[name], least)
    if prevalence is not None:
        options.check_share("prevalence", prevalence)
    limits.check(n or 0, limits.SAMPLES, "--n", "Ask for fewer.")
    limits.check(cv_repeats, limits.CV_REPEATS, "--cv-repeats", "The paper has 1,000.")
    outputs = output_files("experiment", given, [".tsv", ".cv.tsv", ".log"], [])
    settings = [each for each in _SETTINGS if n in (None, each[0]) and prevalence in (None, each[1])]
    settings = settings or [(n or 10_000, prevalence or 0.5)]
    runs = [(*setting, scenario) for setting in settings for scenario in range(1, len(SCENARIOS) + 1)]
    plan = Plan(Splitting([], as_fraction(2 / 3), seed), cv_repeats, _CUTOFF)
    models = {run: _model(run[2], run[1], seed) for run in runs}

    def one(_: None, run: tuple[int, float, int]) -> NDArray[np.float64]:
        size = run[0]
        people = draw_people(models[run], size // 2, size - size // 2, [], _stream(seed, *run))
        adjusted = Adjusted.of(people.status.to_numpy(), np.zeros((size, 0)), np.full(size, np.nan), False)
        return plan.run(OnePair(adjusted, people[["g1", "g2"]].to_numpy(np.int8).T, "genotypic", False), (str(run), ""))

    rows, parts = list[dict[str, Any]](), dict[str, Any]()
    with progress("Splitting", len(runs), "scenarios") as advance:

        def note(run: tuple[int, float, int], values: NDArray[np.float64]) -> None:
            rows.extend(dict(zip(EXPERIMENT_COLUMNS, run, strict=False)) | row for row in compare_gaps(values))
            if run == runs[len(SCENARIOS) - 1]:
                parts[".cv.tsv"] = repeats_table([pa.array(["v1"]), pa.array(["v2"])], values[None])
            advance(1)

        Threads(threads).run(one, None, runs, note)

    frame = pd.DataFrame(rows)[list(EXPERIMENT_COLUMNS)]
    record = start_record("experiment", given, []) | {"simulated": True}
    record["models"] = [{"n": run[0], "scenario": run[2], **model.described()} for run, model in models.items()]
    record["rows"] = {".tsv": len(frame), ".cv.tsv": len(parts[".cv.tsv"])}
    tables = paper_tables(frame)
    (title, counts), opening = (
        tables[0],
        f"Simulated data: {cv_repeats:,} PICV and {cv_repeats:,} random splits of each scenario.",
    )
    record |= summary([opening, title], {column[0]: list(column[1:]) for column in zip(*counts, strict=True)})
    parts[".tsv"] = pa.Table.from_pandas(frame, pa.schema(EXPERIMENT_COLUMNS), preserve_index=False)
    parts[".log"] = log_text(record, [opening], *([title, *columns_text(cells)] for title, cells in tables))
    if not no_report:
        parts[".html"] = ExperimentPage(record, tables, parts[".cv.tsv"])
    with writing(outputs):
        return deliver(record, parts, [], outputs)
