"""What an analysis returns, and how it is stored and reopened."""

import json
import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError, require
from picv.io import tsv
from picv.io.numbers import NUMBER
from picv.io.outputs import FORMAT_VERSION, ORIGIN, Outputs, read_record
from picv.io.schema import CV_COLUMNS, TABLES
from picv.io.text import InputFile, StrPath
from picv.report.text import summary_html


def _to_frame(table: pa.Table, own: dict[str, pa.DataType]) -> pd.DataFrame:
    """Missing text is NaN, but no flags is "". A carried column of plain numbers becomes numeric."""
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_string(column.type) and not name.startswith("snp"):
            column = pc.if_else(pc.is_in(column, pa.array(["", "NA"])), None, column)
            if name == "flags":
                column = column.fill_null("")
            elif name not in own and pc.all(pc.match_substring_regex(column, f"^{NUMBER}$")).as_py():
                like_ids = pc.any(pc.match_substring_regex(column, r"^0\d|^\d{16}")).as_py()
                column = column if like_ids else column.cast(pa.float64())
        columns.append(column)
    return pa.Table.from_arrays(columns, table.column_names).to_pandas()


@dataclass(repr=False, eq=False)
class Result:
    """The tables, log and record of one run.

    `pairs` and `cv` are DataFrames with the columns of OUT.tsv and OUT.cv.tsv, `record` is OUT.json,
    and printing a result shows its summary.
    """

    record: dict[str, Any]
    parts: dict[str, Any]  # by suffix: a table, text, a function that gives text, or the stored file's path
    inputs: list[InputFile] = field(default_factory=list)

    def _stored(self, suffix: str) -> Path:
        path: Path = self.parts[suffix]
        record = read_record(path.with_name(path.name.removesuffix(suffix) + ".json"))
        require(record == self.record, f"{path} has been moved or replaced since this result was opened.")
        return path

    def _frame(self, suffix: str) -> pd.DataFrame:
        types = CV_COLUMNS if suffix == ".cv.tsv" else TABLES.get(self.record["command"], {})
        table = self.parts.get(suffix, pa.schema(types).empty_table())
        if isinstance(table, Path):
            table = tsv.read_table(self._stored(suffix), types)
            rows = self.record["rows"][suffix]
            require(len(table) == rows, f"{self.parts[suffix]} has {len(table):,} rows, but was written with {rows:,}.")
        return _to_frame(table, types)

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """So that a later run can tell whether these rows came from its own people."""
        kept = ("command", "seed", "options", "people", "tests")
        frame.attrs[ORIGIN] = json.dumps({key: self.record[key] for key in kept if key in self.record})
        return frame

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._marked(self._frame(".tsv"))

    @property
    def table(self) -> pd.DataFrame:
        """The same as `pairs`, for results whose rows are something else."""
        return self.pairs

    @cached_property
    def cv(self) -> pd.DataFrame:
        return self._frame(".cv.tsv")

    @property
    def log(self) -> str:
        log = self.parts[".log"]
        return self._stored(".log").read_text(encoding="utf-8") if isinstance(log, Path) else str(log)

    @property
    def summary(self) -> str:
        return str(self.record["summary"])

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str | None:
        return summary_html(self.record["shown"]) if "shown" in self.record else None

    def write(self, out: StrPath) -> None:
        """Write the run's files with the prefix `out`, by the same rules as the command's `--out`."""
        outputs = Outputs(self.record["command"], out, list(self.parts), self.inputs)
        with outputs.writing():
            parts = {key: self._stored(key) if isinstance(part, Path) else part for key, part in self.parts.items()}
            deliver(self.record, parts, self.inputs, outputs)


def writing(outputs: Outputs | None) -> AbstractContextManager[None]:
    return outputs.writing() if outputs else nullcontext()


def deliver(record: dict[str, Any], parts: dict[str, Any], inputs: list[InputFile], outputs: Outputs | None) -> Result:
    """A run's result: in memory, or committed with whatever `outputs` has already staged."""
    if outputs is None:
        return Result(record, parts, inputs)
    for suffix, part in parts.items():
        if isinstance(part, Path):
            shutil.copyfile(part, outputs.staged(suffix))
        elif isinstance(part, pa.Table):
            tsv.write_table(part, outputs.staged(suffix))
        else:
            outputs.staged(suffix).write_text(part() if callable(part) else part, encoding="utf-8")
    stored = {suffix: outputs.path(suffix).absolute() for suffix in outputs.suffixes}
    return Result(outputs.commit(record), stored, inputs)


def read_result(out: StrPath) -> Result:
    """Reopen the files of a run, from its `--out` prefix or the name of its .tsv or .json."""
    prefix = Path(out).expanduser()
    if not Path(f"{prefix}.json").exists() and prefix.suffix in (".tsv", ".json"):
        prefix = prefix.with_suffix("")
    record = read_record(Path(f"{prefix}.json"))
    if record is None:
        raise InputError(f"{prefix}.json is missing, or is not the record of a picv run.")
    version = record.get("format_version")
    require(
        version == FORMAT_VERSION,
        f"{prefix}.json has format {version}, from picv {record.get('version')}. Upgrade picv.",
    )
    stem = record["outputs"][-1].removesuffix(".json")  # the files may have been renamed together
    suffixes = [name.removeprefix(stem) for name in record["outputs"][:-1]]
    return Result(record, {suffix: Path(f"{prefix}{suffix}").absolute() for suffix in suffixes})
