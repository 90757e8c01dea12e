"""What a run says of itself, in OUT.json and OUT.log. Neither holds a sample's ID or genotype."""

import os
import platform
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from picv import options
from picv.analysis.overlap import sketch
from picv.cohort.cohort import Cohort
from picv.io.genotypes import Rows
from picv.io.outputs import new_record
from picv.io.text import InputFile
from picv.stats.codings import CODINGS

_PACKAGES = ("numpy", "numba", "llvmlite", "pandas", "pyarrow", "dask", "bed_reader", "scipy", "sklearn", "pgenlib")


def _version(package: str) -> str:
    from importlib import metadata

    return str(getattr(sys.modules[package], "__version__", None) or metadata.version(package))


def given_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """A function's `locals()` as its options. A list in memory is not copied into the record."""
    given = {name: value for name, value in arguments.items() if name not in ("cohort", "cohort_options")}
    for name in {"pairs", "all_pairs", "extract"} & set(given):
        given[name] = given[name] if isinstance(given[name], str | os.PathLike | bool | None) else "<in memory>"
    return given


def start_record(command: str, given: dict[str, Any], files: Iterable[InputFile]) -> dict[str, Any]:
    return {
        **new_record(),
        "command": command,
        "created": datetime.now(UTC).isoformat(),
        "versions": {
            "python": platform.python_version(),
            **{name: _version(name) for name in _PACKAGES if name in sys.modules},
        },
        "options": options.recordable(given),
        "seed": options.recordable(given.get("seed")),
        "inputs": [{"path": str(file), "bytes": file.size, "sha256": file.sha256} for file in files],
    }


def cohort_record(
    command: str, cohort: Cohort, given: dict[str, Any], files: list[InputFile], variants: Rows, calls: str
) -> dict[str, Any]:
    """`calls` is the checksum of the genotypes of the `variants` used, which stands for that of a whole genotype file."""
    record = start_record(command, cohort.given | given, [*cohort.files, *files])
    for entry in record["inputs"]:
        if not entry["sha256"]:
            entry |= {"sha256": calls, "sha256_of": "the calls used"}
    record["cohort"] = {
        "n": cohort.n,
        "n_cases": cohort.n_cases,
        "outcome": cohort.outcome_name,
        "covariates": list(cohort.covariates.columns),
        "flow": [{"step": step, "dropped": lost, "left": left} for step, lost, left in cohort.flow.steps],
        "calls_sha256": calls,
    }
    record["people"] = [sketch(cohort, variants)]
    return record


def log_text(record: dict[str, Any], *sections: list[str]) -> str:
    given = [
        f"  {options.flag(name)} {'' if item is True else item}".rstrip()
        for name, value in record["options"].items()
        for item in options.several(value)
        if item is not False
    ]
    head = [f"picv {record['version']} {record['command']}, {record['created'][:19]} UTC", "Options:", *given]
    return "\n\n".join("\n".join(lines) for lines in (head, *sections) if lines) + "\n"


def model_lines(cohort: Cohort, models: Iterable[str], covar_interactions: bool, on_x: bool) -> list[str]:
    covariates = list(cohort.covariates.columns)
    terms = [*covariates, "snp1", "snp2"]
    if covar_interactions and covariates:
        terms.append(f"({' + '.join(covariates)}):(snp1 + snp2)")
    outcome = "status" if cohort.coding.plink_rule else cohort.outcome_name
    codings = {model: "; ".join(f"{name} = {values}" for name, values in CODINGS[model].items()) for model in models}
    return [
        *(
            f"Model: logistic, {model} coding. At 0, 1 and 2 copies of the effect allele, {coding}."
            for model, coding in codings.items()
        ),
        f"  Main effects: {outcome} ~ {' + '.join(terms)}",
        f"  Interaction:  {outcome} ~ {' + '.join(terms)} + snp1:snp2",
        *["  With a SNP on X, males count 0 or 2, and both models gain sex + sex:(snp1 + snp2)."] * on_x,
        "The likelihood-ratio test assumes that the people are unrelated.",
    ]
