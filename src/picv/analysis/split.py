"""One pair's PICV parts, for use in other programs."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from picv import options
from picv.analysis.record import cohort_record, log_text
from picv.analysis.splitting import Splitting
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.errors import require
from picv.io.outputs import Outputs
from picv.io.plink import keep_text
from picv.io.text import StrPath


class Parts(NamedTuple):
    """The samples of each part, as `fid` and `iid`."""

    train: pd.DataFrame
    test: pd.DataFrame


@options.plain_options
def split(
    cohort: Cohort | None = None,
    snps: options.Names = None,
    *,
    stratify: options.Names = None,
    train_fraction: float = 2 / 3,
    seed: int = 0,
    out: StrPath | None = None,
    **cohort_options: Any,
) -> Parts:
    """Split the samples called at both `snps` as the first PICV repeat of `screen` does.

    With `out`, the parts are written as PLINK --keep files, `out`.train and `out`.test.
    """
    snps = options.names(snps)
    given = {"snps": snps, "stratify": stratify, "train_fraction": train_fraction, "seed": seed, "out": out}
    require(len(snps) == 2, "--snps takes two variants, as in --snps rs1,rs2.")
    outputs = None if out is None else Outputs("split", out, (".train", ".test", ".log"))
    cohort = given_or_loaded(cohort, cohort_options, outputs)
    splitting, pair = Splitting.of(cohort, stratify, train_fraction, seed), cohort.pair(*snps)
    strata, rng = splitting.splitter("picv", pair.ids, pair.samples, pair.cell)
    trains = strata.training(splitting.share, rng, 1)[0]
    ids = cohort.genotypes.samples.select(["fid", "iid"])
    parts = [ids.take(cohort.kept[pair.samples[chosen]]) for chosen in (trains, ~trains)]
    if outputs:
        record = cohort_record("split", cohort, given, [], np.zeros(0, np.int64), pair.digest())
        record["summary"] = f"{np.count_nonzero(trains):,} samples to train and {np.count_nonzero(~trains):,} to test."
        with outputs.writing():
            texts = [*map(keep_text, parts), log_text(record, cohort.log, [record["summary"]])]
            for suffix, text in zip(outputs.suffixes, texts, strict=True):
                outputs.staged(suffix).write_text(text, encoding="utf-8")
            outputs.commit(record)
    return Parts(*(part.to_pandas() for part in parts))
