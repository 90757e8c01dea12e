"""Each sample's sex, which pairs on X need."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.cohort.columns import Columns
from picv.io.genotypes import Genotypes, positions_in

_MALE, _FEMALE = ["m", "male", "males", "man", "men"], ["f", "female", "females", "woman", "women"]


def find_male(genotypes: Genotypes, columns: Columns) -> NDArray[np.float64]:
    """1, 0 or NaN: from the .fam, else from a column of words. Bare numbers in a table could mean either."""
    found = positions_in(genotypes.samples["sex"], pa.array(["1", "M", "m", "2", "F", "f"]))
    male = np.where(found < 0, np.nan, found < 3)
    for joined in columns.tables if np.isnan(male).any() else ():
        for index in joined.value_columns():
            if any(word in joined.table.columns[index].lower() for word in ("sex", "gender")):
                column = columns.of(joined, index)
                said = np.select([column.is_any(_MALE), column.is_any(_FEMALE)], [1.0, 0.0], np.nan)
                male = np.where(np.isnan(male), column.by_sample(said, np.nan), male)
    return male
