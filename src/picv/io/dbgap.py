"""A dbGaP download: its phenotype tables, stacked over consent groups, and its filesets."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa

from picv.errors import require, some
from picv.io.dictionary import read_dictionary
from picv.io.filesets import BED, PGEN, natural_order, stem_of
from picv.io.layout import Hints
from picv.io.table import Table, fold, read_table
from picv.io.text import InputFile, StrPath, whole_lines

_TABLE = re.compile(r"(?i)(phs\d+)\.v\d+\.(pht\d+\.v\d+)\.(?:p\d+\.)?(?:c\d+\.)?([^.]*).*\.txt(?:\.gz)?")
_DICTIONARY = re.compile(r"(?i).*(pht\d+)\.v\d+\..*data_dict.*\.xml(?:\.gz)?")
_HEADER = Hints(
    {"dbgapsubjectid", "dbgapsubjid", "dbgapsampleid", "dbgapsampid", "subjid", "subjectid", "sampid", "sampleid"}
)


@dataclass
class StackedTable(Table):
    """One table's rows from every consent group, with columns matched by name."""

    parts: list[Table] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def column(self, index: int) -> pa.Array:
        name = self.columns[index]
        found = [(part, part.columns.index(name) if name in part.columns else part.find(name)) for part in self.parts]
        return pa.concat_arrays([pa.repeat("", len(part)) if own is None else part.column(own) for part, own in found])

    def place(self, row: int) -> str:
        for part in self.parts:
            if row < len(part):
                return part.place(row)
            row -= len(part)
        raise IndexError(row)


@dataclass(frozen=True)
class Download:
    tables: list[Table]
    files: list[InputFile]
    bfiles: list[str]
    pfiles: list[str]


def _walk(folder: Path) -> list[Path]:
    """Every file, through links too, but each folder only once."""
    seen, files = set(), []
    for here, below, names in os.walk(folder, followlinks=True):
        if (real := Path(here).resolve()) in seen:
            below.clear()
        else:
            seen.add(real)
            files += [Path(here, name) for name in names if not name.startswith(".")]
    return sorted(files, key=natural_order)


def _is_blank(path: Path) -> bool:
    file = InputFile(path)
    lines = (line for text in whole_lines(file.read_bytes(), file) for line in text.split("\n"))
    rows = list(islice((line for line in lines if line.strip() and not line.startswith("#")), 20))
    return len(rows) < 2 or not any("\t" in row.strip() for row in rows)


def _stack(name: str, files: list[InputFile], dictionary: InputFile | None) -> Table:
    parts = [read_table(file, _HEADER, separator="\t", quotes=False).load() for file in files]
    for part in parts:
        require(part.has_header, f"{part.name} has no header line.")
    columns = list({fold(column): column for part in parts for column in part.columns if column}.values())
    labels = {fold(variable): codes for variable, codes in (read_dictionary(dictionary) if dictionary else {}).items()}
    return StackedTable(name, columns, True, "\t", [], labels=labels, parts=parts)


def _filesets(paths: list[Path], suffixes: tuple[str, ...]) -> list[str]:
    """Subject-level filesets if there are any, since they hold each person once."""
    stems = list(dict.fromkeys(stem for path in paths if (stem := stem_of(path, suffixes[:1])) != str(path)))
    stems = [stem for stem in stems if any(Path(stem).parent.glob(f"*.{suffixes[2]}*"))]  # not a BED file of ranges
    return [stem for stem in stems if is_subject_level(stem)] or stems


def is_subject_level(name: str) -> bool:
    return bool(re.search(r"(?i)subject[-_ .]?level", "/".join(Path(name).parts[-3:])))


def read_download(folder: StrPath) -> Download:
    root = Path(folder).expanduser()
    require(root.is_dir(), f"--dbgap: {root} is not a folder.")
    paths = _walk(root)
    dictionaries = {match[1].lower(): InputFile(path) for path in paths if (match := _DICTIONARY.fullmatch(path.name))}
    found: dict[tuple[str, ...], dict[str, Path]] = defaultdict(dict)
    for path in paths:
        if match := _TABLE.fullmatch(path.name):  # a table that spans the groups comes in every folder
            found[match.groups()].setdefault(path.name.removesuffix(".gz"), path)
    locked = " Its files are still encrypted (.ncbi_enc)." if any(path.suffix == ".ncbi_enc" for path in paths) else ""
    require(
        found, f"--dbgap: {root} holds no table named like phs000308.v1.pht002086.v1.p1.c1.NAME.CONSENT.txt.gz.{locked}"
    )
    studies, accessions = {key[0] for key in found}, [key[1].partition(".")[0].lower() for key in found]
    require(
        len(studies) == 1, f"--dbgap: {root} holds several studies ({some(sorted(studies))}). Name the folder of one."
    )
    require(
        len(set(accessions)) == len(found),
        f"--dbgap: {root} holds two versions of a table. Keep one release of the study.",
    )
    tables, files = [], []
    for (key, members), accession in zip(found.items(), accessions, strict=True):
        if filled := [InputFile(path) for path in members.values() if not _is_blank(path)]:
            tables.append(_stack(f"{key[2]} ({accession})", filled, dictionaries.get(accession)))
            files += [*filled, *filter(None, [dictionaries.get(accession)])]
    return Download(tables, files, _filesets(paths, BED), _filesets(paths, PGEN))
