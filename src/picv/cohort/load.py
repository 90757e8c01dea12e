"""Read a cohort from files."""

from dataclasses import replace
from typing import Any

import numpy as np

from picv import options
from picv.cohort.assemble import Coding, assemble
from picv.cohort.cohort import Cohort
from picv.cohort.columns import Column, Columns
from picv.cohort.join import Joined, Joiner
from picv.errors import InputError, require
from picv.io import plink
from picv.io.genotypes import Genotypes
from picv.io.outputs import Outputs
from picv.io.table import Table, fold, table_from_frame
from picv.io.text import StrPath


def _name_headless(joined: Joined, stem: str) -> Joined:
    """Give a table with no header PLINK's names: PHENO1, COVAR1 or, for principal components, PC1."""
    table = joined.table
    if table.has_header:
        return joined
    values = [index for index in range(len(table.columns)) if index not in joined.id_columns]
    suffixes = [suffix.lower() for suffix in table.file.path.suffixes] if table.file else []
    if ".evec" in suffixes:  # smartpca ends each row with a label
        values = values[:-1]
    stem = "PC" if {".eigenvec", ".evec"} & set(suffixes) else stem
    names = {index: f"{stem}{number}" for number, index in enumerate(values, 1)}
    return replace(joined, table=replace(table, columns=[names.get(index, "") for index in range(len(table.columns))]))


def _fam_column(genotypes: Genotypes, field: str, name: str) -> Column:
    table: Table = table_from_frame(genotypes.samples.select([field]).to_pandas(), genotypes.name)
    return Column(name, table, table.column(0), np.arange(len(table)))


def _outcome_column(columns: Columns, pheno: Joined | None, name: str | None) -> Column | None:
    """None stands for column 6 of the .fam."""
    if name is not None:
        return columns.get(name, "--pheno-name")
    if pheno is None:
        return None
    if len(values := pheno.value_columns()) != 1:
        raise InputError(f"Name the outcome with --pheno-name. {pheno.table.describe_columns()}.")
    return columns.of(pheno, values[0])


def _covariate(genotypes: Genotypes, columns: Columns, name: str) -> Column:
    if fold(name) == "sex" and not columns.has(name):
        return replace(_fam_column(genotypes, "sex", name), missing_codes=["0"])
    return columns.get(name, "--covar-name")


def load_cohort(
    *,
    bfile: StrPath | None = None,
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
    max_sample_loss: float = 0.2,
) -> Cohort:
    """Join genotypes, an outcome and covariates by sample ID.

    Each argument is the command's option of the same name. `pheno` and `covar` may be DataFrames, and
    `covar` a list. Raises `InputError` if anything is wrong or ambiguous.
    """
    given = {name: options.recordable(value) for name, value in locals().items() if value is not None}
    if bfile is None:
        raise InputError("Name the genotypes with --bfile.")
    genotypes = plink.read_bfile(*plink.fileset(bfile))
    joiner, named = Joiner(genotypes), options.names(covar_name)
    wanted = [*named, *filter(None, [pheno_name, id_column])]

    def join(source: Any, what: str, stem: str) -> Joined:
        return _name_headless(joiner.join(joiner.read(source, what, wanted), id_column), stem)

    pheno_table = None if pheno is None else join(pheno, "phenotype", "PHENO")
    covar_tables = [
        pheno_table
        if pheno_table and isinstance(source, str) and source == pheno
        else join(source, "covariate", "COVAR")
        for source in options.several(covar)
    ]
    tables = [*filter(None, [pheno_table]), *(joined for joined in covar_tables if joined is not pheno_table)]
    columns = Columns(tables, options.names(missing))
    status = _outcome_column(columns, pheno_table, pheno_name)

    if named:
        named = columns.expand(named)
    else:
        named = [joined.table.columns[index] for joined in covar_tables for index in joined.value_columns()]
        named = [name for name in named if status is None or fold(name) != fold(status.name)]
        require(named or not covar_tables, "--covar: the table has no columns but the IDs and the outcome.")
    chosen = [_covariate(genotypes, columns, name) for name in named]
    coding = Coding.of(case, control, categorical, numeric, max_sample_loss)
    coding.plink_rule = status is None
    status = status or _fam_column(genotypes, "phenotype", "6")
    return Cohort(**assemble(genotypes, columns, status, chosen, coding), given=given)


def given_or_loaded(cohort: Cohort | None, cohort_options: dict[str, Any], outputs: Outputs | None = None) -> Cohort:
    """The cohort of an analysis, which takes either one or `load_cohort`'s options. Its files are protected from `outputs`."""
    if cohort is None:
        cohort = load_cohort(**cohort_options)
    elif not isinstance(cohort, Cohort):
        raise TypeError(f"cohort must come from load_cohort or Cohort.from_arrays, not be a {type(cohort).__name__}")
    elif cohort_options:
        raise TypeError(f"unexpected keyword arguments beside a cohort: {', '.join(cohort_options)}")
    if outputs:
        outputs.protect(cohort.files)
    return cohort
