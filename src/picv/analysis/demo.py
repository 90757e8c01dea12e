"""A simulated study, screened from start to finish."""

from pathlib import Path

from picv.analysis.screen import screen
from picv.analysis.simulate import simulate
from picv.io.text import StrPath
from picv.options import command_line
from picv.result import Result

# About as common as open-angle glaucoma. Risk rises only in carriers of both minor alleles.
_PENETRANCE = ((0.021, 0.016, 0.012), (0.016, 0.021, 0.027), (0.009, 0.026, 0.064))


def demo(*, out: StrPath = "picv-demo", seed: int = 0) -> Result:
    """Write a simulated glaucoma-like study to the folder `out`, and screen it into `out`/demo.*."""
    study = simulate(
        maf=(0.35, 0.4),
        penetrance=_PENETRANCE,
        controls=1200,
        snps=200,
        missing_rate=0.005,
        covariates="age,sex,site,ancestry",
        seed=seed,
        out=Path(out, "study"),
    )
    return screen(**study.options, stratify="sex,age:3", out=str(Path(out, "demo")))


def screen_line(result: Result) -> str:
    """The `picv screen` line that gives a demo's result."""
    names = ("bfile", "pheno", "pheno_name", "covar_name", "stratify", "pairs", "out")
    return command_line("screen", {name: result.record["options"][name] for name in names})
