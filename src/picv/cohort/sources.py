"""Open the genotypes and every table, and join them. Nothing is coded or dropped yet."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from picv import options
from picv.cohort.columns import Columns
from picv.cohort.join import Joined, Joiner
from picv.cohort.subjects import SAMPLE, SUBJECT, Subjects, find_subjects, id_columns
from picv.errors import require
from picv.io import dbgap as downloads
from picv.io.filesets import BED, PGEN, find_filesets
from picv.io.genotype_table import read_genotype_table
from picv.io.genotypes import Genotypes, positions_in
from picv.io.merge import merge
from picv.io.pgen import read_pfile
from picv.io.plink import read_bfile
from picv.io.table import Table
from picv.io.text import InputFile, StrPath


@dataclass
class Sources:
    genotypes: Genotypes
    joiner: Joiner
    columns: Columns
    pheno: Joined | None = None
    pheno_name: str | None = None
    covar: list[Joined] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)  # besides those of the genotypes and of single tables

    def join_log(self) -> list[str]:
        subjects = [self.joiner.subjects.log] if self.joiner.subjects else []
        return subjects + [joined.log for joined in self.columns.tables if joined.log]


def read_filesets(bfile: Any, pfile: Any, hard_call_threshold: float = 0.5, shared_controls: bool = False) -> Genotypes:
    require(
        0 <= hard_call_threshold <= 0.5, f"--hard-call-threshold must lie between 0 and 0.5, not {hard_call_threshold}."
    )
    parts = [read_bfile(*files) for name in options.several(bfile) for files in find_filesets(name, BED)]
    parts += [
        read_pfile(a, b, c, hard_call_threshold)
        for name in options.several(pfile)
        for a, b, c in find_filesets(name, PGEN)
    ]
    return merge(parts, shared_controls)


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


def _join_download(table: Table, subjects: Subjects) -> Joined | None:
    """Join on the first kind of ID that the table shares with the map: the sample's, dbGaP's, then the study's."""
    columns = id_columns(table)
    kinds = sorted(
        set(columns) & set(subjects.ids), key=lambda kind: ("amp" not in kind.lower(), kind in (SAMPLE, SUBJECT))
    )
    if not kinds:
        return None
    keys = table.column(columns[kinds[0]])
    rows = positions_in(subjects.of_samples(kinds[0]), keys)
    log = f"{table.name}: {len(table):,} rows, joined on {table.columns[columns[kinds[0]]]}; {(rows >= 0).sum():,} of {len(rows):,} samples have a row."
    return Joined(table, rows, tuple(columns.values()), log, keys)


def open_sources(
    *,
    bfile: Any = None,
    pfile: Any = None,
    table: StrPath | None = None,
    dbgap: StrPath | None = None,
    hard_call_threshold: float = 0.5,
    pheno: Any = None,
    pheno_name: str | None = None,
    covar: Any = None,
    covar_name: options.Names = None,
    missing: options.Names = None,
    id_column: str | None = None,
    sample_map: Any = None,
) -> Sources:
    download = None if dbgap is None else downloads.read_download(dbgap)
    named, tables = options.names(covar_name), []
    if table is not None:
        require(not (bfile or pfile), "Give --table or PLINK filesets, not both.")
        genotypes, rest, own_outcome = read_genotype_table(InputFile.at(table), pheno_name, named)
        tables.append(Joined(rest, np.arange(len(rest)), (), ""))
        pheno_name = pheno_name if pheno is not None else own_outcome
    else:
        if download and not (bfile or pfile):
            bfile, pfile = download.bfiles, None if download.bfiles else download.pfiles
            require(
                bfile or pfile,
                f"--dbgap: {dbgap} holds no PLINK fileset. Unpack its .tar files, or name one with --bfile.",
            )
        require(bfile or pfile, "Name the genotypes with --bfile, --pfile, --table or --dbgap.")
        genotypes = read_filesets(bfile, pfile, hard_call_threshold, download is not None)

    joiner, files = Joiner(genotypes), list(download.files) if download else []
    wanted = [*named, *filter(None, [pheno_name, id_column])]
    if download or sample_map is not None:
        given_map = None if sample_map is None else joiner.read(sample_map, "sample map", wanted)
        files += [given_map.file] if given_map is not None and given_map.file else []
        level = downloads.is_subject_level(str(genotypes.files[0]))
        ids = joiner.iid if joiner.unique_iid else joiner.fid
        joiner.subjects = find_subjects(
            download.tables if download else [], given_map, ids, genotypes.name, id_column, level
        )
        tables += filter(
            None, (_join_download(each, joiner.subjects) for each in (download.tables if download else ()))
        )
        id_column = None if download else id_column  # there it names the genotypes' kind of ID

    def join(source: Any, what: str, stem: str) -> Joined:
        return _name_headless(joiner.join(joiner.read(source, what, wanted), id_column), stem)

    own = None if pheno is None else join(pheno, "phenotype", "PHENO")
    covar_tables = [
        own
        if own and isinstance(source, str | os.PathLike) and str(source) == str(pheno)
        else join(source, "covariate", "COVAR")
        for source in options.several(covar)
    ]
    tables = [*filter(None, [own]), *(joined for joined in covar_tables if joined is not own), *tables]
    return Sources(genotypes, joiner, Columns(tables, options.names(missing)), own, pheno_name, covar_tables, files)
