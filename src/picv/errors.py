"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Something is wrong with the files or options. The message says what, where, and what to do."""


def some(values: Iterable[object], most: int = 5) -> str:
    """A few values for a message, quoted and cut short."""
    first = [str(value) for value in islice(values, most + 1)]
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in first[:most]]
    return ", ".join(shown + ["..."] * (len(first) > most))


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
