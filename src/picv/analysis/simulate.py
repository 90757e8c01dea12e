"""A simulated case-control study with a known two-locus model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from picv import limits, options
from picv.analysis.record import start_record
from picv.cohort.cohort import Cohort
from picv.cohort.load import load_cohort
from picv.errors import InputError, require, some
from picv.io.outputs import Outputs
from picv.io.penetrance import read_penetrance
from picv.io.text import InputFile, StrPath
from picv.simulation import download
from picv.simulation.fileset import draw_doses, variant_table, write_filesets
from picv.simulation.models import TwoLocusModel, draw_pure_model
from picv.simulation.paper import SCENARIOS
from picv.simulation.people import EFFECTS, draw_people


@dataclass(repr=False)
class Study:
    """A simulated study. `v1` and `v2` interact through `model`; `pairs` lists them first, then others at random."""

    model: TwoLocusModel
    pairs: pd.DataFrame
    options: dict[str, Any]  # of `screen`, to read its files; empty if none were written
    _load: Callable[[], Cohort]

    @cached_property
    def cohort(self) -> Cohort:
        return self._load()

    def __repr__(self) -> str:
        model = self.model
        lines = [
            f"Simulated: v1 and v2 interact, with MAF {model.maf[0]:g} and {model.maf[1]:g}, prevalence "
            f"{model.prevalence:.4g} and heritability {model.heritability:.4g}.",
            "Penetrance (rows: 0, 1 and 2 copies at v1; columns: at v2):",
            *("  " + "  ".join(f"{value:.4f}" for value in row) for row in model.penetrance),
        ]
        return "\n".join(lines + ["", options.command_line("screen", self.options)] * bool(self.options))


def _frequencies(maf: Any) -> tuple[float, float]:
    try:
        values = [float(value) for value in options.names(0.3 if maf is None else maf)]
    except ValueError:
        values = []
    valid = len(values) in (1, 2) and all(0.001 <= value <= 0.5 for value in values)
    require(valid, f"--maf takes one or two frequencies from 0.001 to 0.5, as in 0.2,0.3, not {maf!r}.")
    return values[0], values[-1]


def _choose_model(given: dict[str, Any], rng: np.random.Generator) -> tuple[TwoLocusModel, list[InputFile]]:
    def alone(name: str, *others: str) -> None:
        clash = [options.flag(other) for other in others if given[other] is not None]
        require(not clash, f"{options.flag(name)} already settles {' and '.join(clash)}. Give one or the other.")

    if given["scenario"] is not None:
        alone("scenario", "maf", "heritability", "prevalence", "penetrance")
        require(given["scenario"] in range(1, len(SCENARIOS) + 1), f"--scenario runs from 1 to {len(SCENARIOS)}.")
        return SCENARIOS[int(given["scenario"]) - 1], []
    maf = _frequencies(given["maf"])
    if given["penetrance"] is not None:
        alone("penetrance", "heritability", "prevalence")
        table, files = read_penetrance(given["penetrance"])
        return TwoLocusModel(maf, table), files
    wanted = {
        name: default if given[name] is None else given[name]
        for name, default in (("heritability", 0.02), ("prevalence", 0.1))
    }
    options.check_share("heritability", wanted["heritability"], zero=True, one=True)
    options.check_share("prevalence", wanted["prevalence"])
    return draw_pure_model(maf, **wanted, rng=rng), []


def _draw_pairs(variants: int, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The causal pair, then other distinct pairs at random."""
    every = variants * (variants - 1) // 2
    rank = np.append(0, 1 + rng.choice(every - 1, min(count, every) - 1, replace=False))
    second = ((1 + np.sqrt(1 + 8.0 * rank)) // 2).astype(np.int64)
    return "v" + pd.DataFrame({"snp1": rank - second * (second - 1) // 2 + 1, "snp2": second + 1}).astype(str)


def _check_sizes(given: dict[str, Any]) -> None:
    for name, least in (("cases", 1), ("controls", 1), ("snps", 2), ("n_pairs", 1), ("seed", 0)):
        options.check_whole(name, given[name], least)
    options.check_share("missing_rate", given["missing_rate"], zero=True)
    people = given["cases"] + given["controls"]
    limits.check(people, limits.SAMPLES, "Samples", "Ask for fewer.")
    limits.check(max(given["snps"], given["n_pairs"]), limits.SIMULATED_ROWS, "--snps or --n-pairs", "Ask for fewer.")
    if given["out"] is None:
        limits.check(people * given["snps"], limits.CALLS_IN_MEMORY, "Calls in memory", "Write files, with out=.")


@options.plain_options
def simulate(
    *,
    maf: Any = None,
    heritability: float | None = None,
    prevalence: float | None = None,
    penetrance: Any = None,
    scenario: int | None = None,
    cases: int = 1000,
    controls: int = 1000,
    snps: int = 100,
    n_pairs: int = 500,
    missing_rate: float = 0,
    covariates: options.Names = None,
    dbgap_layout: bool = False,
    seed: int = 0,
    out: StrPath | None = None,
) -> Study:
    """Draw a study, in memory or as files with the prefix `out`.

    The model is `penetrance` (3 x 3 numbers, or a file), or the paper's `scenario`, or else a purely
    epistatic table drawn for `maf` (default 0.3), `heritability` (0.02) and `prevalence` (0.1).
    """
    given = dict(locals())
    _check_sizes(given)
    chosen = list(dict.fromkeys(name.lower() for name in options.names(covariates)))
    if unknown := set(chosen) - set(EFFECTS):
        raise InputError(f"--covariates takes any of {', '.join(EFFECTS)}, not {some(sorted(unknown))}.")
    require(out is not None or not dbgap_layout, "--dbgap-layout needs --out.")
    rng = np.random.default_rng(seed)
    model, files = _choose_model(given, rng)
    people, variants = draw_people(model, cases, controls, chosen, rng), variant_table(snps)
    pairs = _draw_pairs(snps, n_pairs, rng)
    slabs = draw_doses(people, snps, "ancestry" in chosen, missing_rate, rng)
    ids = pd.Index([f"sim{number}" for number in range(1, len(people) + 1)])
    table = people.assign(
        status=np.where(people.status, "case", "control"), sex=np.where(people.sex == 1, "male", "female")
    )
    table = table.set_axis(ids)[["status", *chosen]]
    if out is None:
        doses = pd.DataFrame(np.vstack(list(slabs)).T, ids, variants.id, copy=False)
        return Study(
            model, pairs, {}, lambda: Cohort.from_arrays(doses, table.status, table[chosen] if chosen else None)
        )

    outputs = Outputs(
        "simulate",
        out,
        [*(download.SUFFIXES if dbgap_layout else (".bed", ".bim", ".fam", ".pheno.tsv")), ".pairs.tsv"],
        files,
    )
    prefix = str(outputs.prefix)
    reading = {"dbgap": prefix} if dbgap_layout else {"bfile": prefix, "pheno": f"{prefix}.pheno.tsv"}
    reading |= {"pheno_name": "status"} | ({"covar_name": ",".join(chosen)} if chosen else {})
    truth = {
        "snps": ["v1", "v2"],
        **model.described(),
        "covariate_log_odds_ratios": {name: EFFECTS[name] for name in chosen},
    }
    with outputs.writing():
        if dbgap_layout:
            download.write_download(outputs, people, chosen, variants, slabs)
        else:
            _write_plain(outputs, people, table, variants, slabs)
        _write_table(pairs, outputs.staged(".pairs.tsv"))
        given["penetrance"] = None if penetrance is None else model.penetrance.tolist()
        outputs.commit(start_record("simulate", given, files) | {"simulated": True, "model": truth})
    return Study(model, pairs, reading | {"pairs": f"{prefix}.pairs.tsv"}, lambda: load_cohort(**reading))  # type: ignore[arg-type]


def _write_table(frame: pd.DataFrame, path: Path) -> None:
    frame.to_csv(path, sep="\t", index=False, lineterminator="\n")


def _write_plain(
    outputs: Outputs, people: pd.DataFrame, table: pd.DataFrame, variants: pd.DataFrame, slabs: Iterator[Any]
) -> None:
    people = people.assign(FID=table.index, IID=table.index, phenotype=people.status + 1)
    write_filesets([(list(map(outputs.staged, (".bed", ".bim", ".fam"))), slice(None))], people, variants, slabs)
    _write_table(people[["FID", "IID"]].join(table.reset_index(drop=True)), outputs.staged(".pheno.tsv"))
