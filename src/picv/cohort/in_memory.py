"""Line up an outcome and covariates that are already in Python with their genotypes."""

from typing import Any

import numpy as np
import pandas as pd

from picv.cohort.join import Joined, Joiner
from picv.errors import require
from picv.io.arrays import has_labels
from picv.io.genotypes import Genotypes
from picv.io.table import table_from_frame

_ID = "sample ID"


def is_pandas(values: Any) -> bool:
    return isinstance(values, pd.Series | pd.DataFrame)


def _as_frame(values: Any, what: str) -> pd.DataFrame:
    if isinstance(values, pd.Series):
        return values.to_frame(what if values.name is None else str(values.name))
    if isinstance(values, pd.DataFrame | dict):
        return pd.DataFrame(values).rename(columns=str)
    array = np.asarray(values)
    require(array.ndim in (1, 2), f"The {what} must have one row a sample, not the shape {array.shape}.")
    frame = pd.DataFrame(array)
    return frame.set_axis([f"{what}{number + 1}" for number in frame.columns] if array.ndim == 2 else [what], axis=1)


def _joins_by_id(given: Any, values: Any) -> bool:
    """Whether both sides have IDs.

    Default row numbers count as IDs only beside the same numbers shuffled, or some of them in an unnamed index.
    """
    if not is_pandas(values) or not (is_pandas(given) or hasattr(given, "iid_count") or hasattr(given, "coords")):
        return False
    if not is_pandas(given):
        return has_labels(values.index)
    if given.index.equals(values.index):
        return False
    plain, other = sorted((given.index, values.index), key=has_labels)
    if has_labels(plain) or not has_labels(other):
        return has_labels(plain)
    return bool(
        other.dtype.kind in "iu" and other.isin(plain).all() and (other.name is None or len(other) == len(plain))
    )


def line_up(genotypes: Genotypes, given: Any, inputs: dict[str, Any]) -> list[Joined]:
    """Join each input to the genotypes (`given`, as the user passed them): by ID if possible, else by position."""
    samples = len(genotypes.samples)
    joined, order = [], None
    for what, values in inputs.items():
        frame, name = _as_frame(values, what), f"the {what} table"
        if any(column.upper() in ("FID", "IID") for column in frame.columns):
            joined.append(Joiner(genotypes).join(table_from_frame(frame, name)))
        elif _joins_by_id(given, values):
            frame = frame.rename_axis(["FID", "IID"] if frame.index.nlevels == 2 else _ID)
            joined.append(Joiner(genotypes).join(table_from_frame(frame, name), _ID))
        else:
            require(
                len(frame) == samples,
                f"The {what} table has {len(frame):,} rows, and the genotypes {samples:,} samples.",
            )
            if is_pandas(values):
                order = frame.index if order is None else order
                require(
                    frame.index.equals(order),
                    "The status and the covariates have different indexes, and the genotypes have no IDs to join them on. "
                    "Pass the genotypes as a DataFrame indexed by sample, or give the others one index.",
                )
            joined.append(Joined(table_from_frame(frame.reset_index(drop=True), name), np.arange(samples), (), ""))
    return joined
