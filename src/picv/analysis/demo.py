"""A simulated study, screened from start to finish."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from picv import options
from picv.analysis.screen import screen
from picv.io.text import StrPath
from picv.result import Result
from picv.simulation.people import TwoLocusModel
from picv.simulation.study import write_study

# About as common as open-angle glaucoma. Risk rises only in carriers of both minor alleles.
_MODEL = TwoLocusModel((0.35, 0.4), np.array([[0.021, 0.016, 0.012], [0.016, 0.021, 0.027], [0.011, 0.026, 0.056]]))
_COVARIATES = ["age", "sex", "site", "ancestry"]


def demo(*, out: StrPath = "picv-demo", seed: int = 0) -> Result:
    """Write a simulated glaucoma-like study to the folder `out`, and screen it into `out`/demo.*."""
    options.check_whole("seed", seed, 0)
    study = Path(out, "study")
    write_study(study, _MODEL, 1000, 1200, 200, 500, 0.005, _COVARIATES, seed)
    arguments: dict[str, Any] = {
        "bfile": str(study),
        "pheno": f"{study}.pheno.tsv",
        "pheno_name": "status",
        "covar_name": ",".join(_COVARIATES),
        "stratify": "sex,age:3",
        "pairs": f"{study}.pairs.tsv",
        "out": str(Path(out, "demo")),
    }
    return screen(**arguments)


def command_line(result: Result) -> str:
    """The `picv screen` line that gives a demo's result."""
    given = result.record["options"]
    names = ("bfile", "pheno", "pheno_name", "covar_name", "stratify", "pairs", "out")
    return shlex.join(["picv", "screen", *(word for name in names for word in (options.flag(name), given[name]))])
