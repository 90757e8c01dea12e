"""Each sample's sex, which pairs on X need."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.cohort.columns import Columns
from picv.io.genotypes import Genotypes, positions_in
from picv.io.layout import plain

_KIND = "(?:(?:self)?reported|genetic|inferred|biological|subj(?:ect)?|participant|patient|sample|code|label|atbirth)?"
_NAME = re.compile(f"{_KIND}(?:sex|gender){_KIND}")  # the person's own, unlike spouse_sex
_MALE, _FEMALE = ["m", "male", "males", "man", "men"], ["f", "female", "females", "woman", "women"]
SEXES = dict.fromkeys(_MALE, "male") | dict.fromkeys(_FEMALE, "female")


def find_male(genotypes: Genotypes, columns: Columns) -> NDArray[np.float64]:
    """1, 0 or NaN: from the .fam, else from a column of words. Bare numbers in a table could mean either.

    A person's sex is unknown if two columns disagree on it.
    """
    found = positions_in(genotypes.samples["sex"], pa.array(["1", "M", "m", "2", "F", "f"]))
    male = np.where(found < 0, np.nan, found < 3)
    said = []
    for joined in columns.tables if np.isnan(male).any() else ():
        for index in joined.value_columns():
            if _NAME.fullmatch(plain(joined.table.columns[index])):
                column = columns.of(joined, index)
                said.append(
                    column.by_sample(np.select([column.is_any(_MALE), column.is_any(_FEMALE)], [1, 0], np.nan), np.nan)
                )
    least, most = (pick.reduce([np.full(len(male), np.nan), *said]) for pick in (np.fmin, np.fmax))
    return np.where(np.isnan(male) & (least == most), least, male)
