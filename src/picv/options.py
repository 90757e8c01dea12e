"""Options as the command and the API both take them."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from numbers import Integral, Real
from typing import Any

from picv import limits
from picv.errors import require

type Names = str | Iterable[str] | None  # "a,b" or ["a", "b"]


def plain_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Pass NumPy scalars on as Python's, and iterators as lists, since an option may be read more than once."""

    def plain(value: Any) -> Any:
        return (
            list(value)
            if isinstance(value, Iterator)
            else value.item()
            if getattr(value, "shape", None) == ()
            else value
        )

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        given: Any = {name: plain(value) for name, value in keywords.items()}
        return function(*arguments, **given)

    return call


def several(value: Any) -> list[Any]:
    """A repeatable option as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]


def names(value: Any) -> list[str]:
    """A list of names or codes, each of which may itself be comma-separated. A mapping gives NAME=VALUE."""
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, items in value.items() for item in names(items)]
    items = [] if value is None else [value] if isinstance(value, str | Real) else value
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command_line(command: str, given: dict[str, Any]) -> str:
    """The command with these options, quoted for a shell."""
    words = [word for name, value in given.items() for item in several(value) for word in (flag(name), str(item))]
    return shlex.join(["picv", command, *words])


def check_whole(name: str, value: Any, least: int) -> None:
    require(
        isinstance(value, Integral) and int(value) >= least,
        f"{flag(name)} must be a whole number from {least} up, not {value!r}.",
    )


def check_draws(name: str, value: Any) -> None:
    check_whole(name, value, 0)
    limits.check(value, limits.DRAWS, flag(name), "Ask for fewer.")


def check_share(name: str, value: Any, *, zero: bool = False, one: bool = False) -> None:
    """A number between 0 and 1; the keywords allow the ends."""
    inside = isinstance(value, Real) and (0 < float(value) < 1 or (zero and value == 0) or (one and value == 1))
    require(inside, f"{flag(name)} must lie between 0 and 1, not {value!r}.")


def recordable(value: Any) -> Any:
    """An option as the run record holds it. Data passed in memory are named by their type alone."""
    if isinstance(value, dict):
        return {str(key): recordable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recordable(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    return value if value is None or isinstance(value, str | bool) else f"<{type(value).__name__}>"
