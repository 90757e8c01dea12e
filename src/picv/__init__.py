"""Covariate-adjusted SNP-SNP interaction tests, with proportional instance cross validation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from picv._version import __version__

if TYPE_CHECKING:
    from picv.analysis.classify import classify as classify
    from picv.analysis.demo import demo as demo
    from picv.analysis.experiment import experiment as experiment
    from picv.analysis.fit_pair import fit_pair as fit_pair
    from picv.analysis.inspect import inspect as inspect
    from picv.analysis.mbmdr import mbmdr as mbmdr
    from picv.analysis.meta import meta as meta
    from picv.analysis.rank import rank as rank
    from picv.analysis.replicate import replicate as replicate
    from picv.analysis.screen import screen as screen
    from picv.analysis.simulate import simulate as simulate
    from picv.analysis.split import split as split
    from picv.cohort.cohort import Cohort as Cohort
    from picv.cohort.load import load_cohort as load_cohort
    from picv.errors import InputError as InputError
    from picv.feature_selection import R2VIM as R2VIM
    from picv.feature_selection import SURF as SURF
    from picv.feature_selection import MultiSURF as MultiSURF
    from picv.feature_selection import ReliefF as ReliefF
    from picv.feature_selection import TuRF as TuRF
    from picv.plots import plot_cv as plot_cv
    from picv.plots import plot_forest as plot_forest
    from picv.plots import plot_interaction as plot_interaction
    from picv.plots import plot_qq as plot_qq
    from picv.result import Result as Result
    from picv.result import read_result as read_result
    from picv.splitters import PICVKFold as PICVKFold
    from picv.splitters import PICVShuffleSplit as PICVShuffleSplit

# Each name is imported on first use, so that the command starts quickly.
_HOMES = {
    "Cohort": "cohort.cohort",
    "InputError": "errors",
    "MultiSURF": "feature_selection",
    "PICVKFold": "splitters",
    "PICVShuffleSplit": "splitters",
    "R2VIM": "feature_selection",
    "ReliefF": "feature_selection",
    "Result": "result",
    "SURF": "feature_selection",
    "TuRF": "feature_selection",
    "classify": "analysis.classify",
    "demo": "analysis.demo",
    "experiment": "analysis.experiment",
    "fit_pair": "analysis.fit_pair",
    "inspect": "analysis.inspect",
    "load_cohort": "cohort.load",
    "mbmdr": "analysis.mbmdr",
    "meta": "analysis.meta",
    "plot_cv": "plots",
    "plot_forest": "plots",
    "plot_interaction": "plots",
    "plot_qq": "plots",
    "rank": "analysis.rank",
    "read_result": "result",
    "replicate": "analysis.replicate",
    "screen": "analysis.screen",
    "simulate": "analysis.simulate",
    "split": "analysis.split",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'picv' has no attribute {name!r}")
    return getattr(import_module(f"picv.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
