"""Text as numbers, in the spellings of spreadsheets and of papers."""

from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.errors import InputError, some
from picv.io.cells import holds
from picv.io.genotypes import true_where

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
MISSING_WORDS: tuple[str, ...] = ("", "na", "nan", "-nan", ".", "n/a", "#n/a", "<na>", "null", "#null!", "?")
MISSING_WORDS += tuple(f".{letter}" for letter in ascii_lowercase)  # Stata's and SAS's
_SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True))


def respelled(text: pa.Array) -> pa.Array:
    """Printed minus signs and powers of ten (1.06 × 10−7) as programs write them."""
    text = pc.replace_substring_regex(text, "[−–‒‐]", "-")
    for raised, digit in _SUPERSCRIPTS.items():
        text = pc.replace_substring(text, raised, digit)
    return pc.replace_substring_regex(text, r"^([-+]?[\d.,]+)[\s\pZ]*[×xX*·][\s\pZ]*10\^?[\s\pZ]*([-+]?\d+)$", r"\1e\2")


def _parsed(text: pa.Array) -> NDArray[np.float64]:
    numbers = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None).cast(pa.float64())
    return np.array(numbers.to_numpy(zero_copy_only=False))


def to_numbers(text: pa.Array, separator: str, where: str) -> NDArray[np.float64]:
    """Finite numbers, and NaN for the cells that are none. `separator` is that of the table."""
    try:
        numbers = np.array(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        if len(text) > 1000 and 2 * len((encoded := text.dictionary_encode()).dictionary) < len(text):
            return np.append(to_numbers(encoded.dictionary, separator, where), np.nan)[encoded.indices.fill_null(-1)]
        numbers = _parsed(text)
        others = np.flatnonzero(np.isnan(numbers))
        odd = text.take(others)
        if not holds(odd, b"0123456789"):  # words and blanks
            return np.where(np.isinf(numbers), np.nan, numbers)
        odd = respelled(odd)
        commas = odd.filter(pc.match_substring_regex(odd, r"^[-+]?\d*,\d+(?:[eE][-+]?\d+)?$"))
        if len(commas) and not pc.any(pc.match_substring_regex(text, r"\.\d")).as_py():
            if separator != ";" and true_where(pc.match_substring_regex(commas, r"^[-+]?[1-9]\d{0,2},\d{3}$")).all():
                raise InputError(
                    f"{where}: the comma in {some(commas.to_pylist(), 2)} could mark decimals or thousands. "
                    "Save the numbers with a decimal point and no thousands separator."
                ) from None
            odd = pc.replace_substring(odd, ",", ".")
        numbers[others] = _parsed(odd)
    numbers[np.isinf(numbers)] = np.nan
    return numbers
