"""Show how far a long step has come: a bar on a terminal, else a line now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

LINE_SECONDS = 15


@contextmanager
def progress(label: str, total: int, unit: str, done: int = 0) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each amount finished."""
    if sys.stderr is not None and sys.stderr.isatty():
        with tqdm(
            desc=label, total=total, initial=done, unit=f" {unit}", unit_scale=True, leave=False, delay=0.3
        ) as bar:
            yield bar.update
        return
    start = said = time.monotonic()
    count = 0

    def advance(amount: int) -> None:
        nonlocal count, said
        count += amount
        if count and (now := time.monotonic()) - said >= LINE_SECONDS:
            said, rate = now, count / (now - start)
            left = tqdm.format_interval((total - done - count) / rate)
            logging.getLogger("picv").info(
                f"{label}: {done + count:,} of {total:,} {unit}, {rate:,.0f} {unit}/s, {left} left"
            )

    yield advance
