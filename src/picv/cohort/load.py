"""Read a cohort from files."""

import os
from dataclasses import fields, replace
from inspect import signature
from typing import Any

import numpy as np

from picv import options
from picv.cohort.assemble import Coding, assemble
from picv.cohort.cohort import Cohort
from picv.cohort.columns import Column
from picv.cohort.selection import Selection
from picv.cohort.sources import Sources, open_sources
from picv.errors import InputError, require
from picv.io.outputs import Outputs
from picv.io.table import fold, table_from_frame
from picv.io.text import StrPath


def fam_column(sources: Sources, field: str, name: str) -> Column:
    table = table_from_frame(sources.genotypes.samples.select([field]).to_pandas(), sources.genotypes.name)
    return Column(name, table, table.column(0), np.arange(len(table)))


def outcome_column(sources: Sources) -> Column | None:
    """None stands for column 6 of the .fam."""
    if sources.pheno_name is not None:
        return sources.columns.get(sources.pheno_name, "--pheno-name")
    if sources.pheno is None:
        return None
    if len(values := sources.pheno.value_columns()) != 1:
        raise InputError(f"Name the outcome with --pheno-name. {sources.pheno.table.describe_columns()}.")
    return sources.columns.of(sources.pheno, values[0])


def _covariate_columns(sources: Sources, named: list[str], status: Column | None) -> list[Column]:
    if named:
        named = sources.columns.expand(named)
    else:
        named = [joined.table.columns[index] for joined in sources.covar for index in joined.value_columns()]
        named = [name for name in named if status is None or fold(name) != fold(status.name)]
        require(named or not sources.covar, "--covar: the table has no columns but the IDs and the outcome.")
    return [
        replace(fam_column(sources, "sex", name), missing_codes=["0"])
        if fold(name) == "sex" and not sources.columns.has(name)
        else sources.columns.get(name, "--covar-name")
        for name in named
    ]


def _save_components(cohort: Cohort, outputs: Outputs) -> None:
    names = [f"PC{number + 1}" for number in range(cohort.given["pcs"])]
    ids = cohort.samples.iloc[cohort.kept, :2].set_axis(["#FID", "IID"], axis=1).reset_index(drop=True)
    outputs.protect(cohort.files)
    with outputs.writing():
        ids.join(cohort.covariates[names]).to_csv(outputs.staged(""), sep="\t", index=False, lineterminator="\n")
        outputs.staged("").chmod(0o600)
        used = cohort.genotypes.variants["id"].take(cohort.pc_variants).to_pylist()
        outputs.staged(".variants").write_text("".join(f"{name}\n" for name in used), encoding="utf-8")
        outputs.commit({"command": "pcs", "options": cohort.given})


@options.plain_options
def load_cohort(
    *,
    bfile: Any = None,
    pfile: Any = None,
    table: StrPath | None = None,
    dbgap: StrPath | None = None,
    hard_call_threshold: float = 0.5,
    min_info: float | None = None,
    pheno: Any = None,
    pheno_name: str | None = None,
    case: Any = None,
    control: Any = None,
    covar: Any = None,
    covar_name: options.Names = None,
    categorical: options.Names = None,
    numeric: options.Names = None,
    missing: options.Names = None,
    id_column: str | None = None,
    sample_map: Any = None,
    pcs: int = 0,
    save_pcs: StrPath | None = None,
    keep: Any = None,
    remove: Any = None,
    keep_if: Any = None,
    keep_cases_if: Any = None,
    maf: float | None = None,
    geno: float | None = None,
    mind: float | None = None,
    hwe: float | None = None,
    king_cutoff: float | None = None,
    max_sample_loss: float = 0.2,
    threads: int | None = None,
) -> Cohort:
    """Join genotypes, an outcome and covariates by sample ID.

    Each argument is the command's option of the same name, and a repeatable one takes a list. Tables
    and the lists `keep` and `remove` may be DataFrames, and those lists also Series or arrays. Raises `InputError` if anything is wrong or ambiguous.
    """
    arguments = dict(locals())
    selection = Selection(**{field.name: arguments[field.name] for field in fields(Selection)})
    coding = Coding.of(case, control, categorical, numeric, max_sample_loss)
    require(pcs or save_pcs is None, "--save-pcs needs --pcs.")
    saved = None if save_pcs is None else Outputs("pcs", os.fspath(save_pcs), ["", ".variants"])
    sources = open_sources(**{name: arguments[name] for name in signature(open_sources).parameters})
    status = outcome_column(sources)
    chosen, coding.plink_rule = _covariate_columns(sources, options.names(covar_name), status), status is None
    given = {name: options.recordable(value) for name, value in arguments.items() if value is not None}
    cohort = Cohort(
        **assemble(sources, status or fam_column(sources, "phenotype", "6"), chosen, coding, selection), given=given
    )
    if saved:
        _save_components(cohort, saved)
    return cohort


def given_or_loaded(
    cohort: Cohort | None, cohort_options: dict[str, Any], outputs: Outputs | None = None, threads: int | None = None
) -> Cohort:
    """An analysis takes either a cohort or `load_cohort`'s options. Its files are protected from `outputs`."""
    if cohort is None:
        cohort = load_cohort(**cohort_options, threads=threads)
    elif not isinstance(cohort, Cohort):
        raise TypeError(f"cohort must come from load_cohort or Cohort.from_arrays, not be a {type(cohort).__name__}")
    elif cohort_options:
        raise TypeError(f"unexpected keyword arguments beside a cohort: {', '.join(cohort_options)}")
    if outputs:
        outputs.protect(cohort.files)
    return cohort
