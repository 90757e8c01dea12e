"""A gzipped .bed, read in place: no uncompressed copy of the genotypes ever touches the disk."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.errors import InputError, require
from picv.io.genotypes import MISSING_DOSE, Rows

# The four calls in each possible byte, as one word.
_CALLS = (
    np.array([2, MISSING_DOSE, 1, 0], np.int8)[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    .copy()
    .view(np.int32)[:, 0]
)


@dataclass
class GzippedBed:
    path: Path
    samples: int
    variants: int
    _file: Any = None  # keeps the seek points that it has found
    _lock: Any = field(default_factory=threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return GzippedBed, (self.path, self.samples, self.variants)

    def _bytes(self, spans: list[tuple[int, int]]) -> bytes:
        from indexed_gzip import IndexedGzipFile

        try:
            with self._lock:
                self._file = self._file or IndexedGzipFile(str(self.path), spacing=1 << 20, buffer_size=1 << 20)
                return b"".join(self._file.pread(length, start) for start, length in spans)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: cannot read it as a gzip file ({error}).") from None

    def start_and_size(self, expected: int) -> tuple[bytes, int]:
        """The first three bytes and the uncompressed size, looking no further than just past `expected`."""
        start, size = self._bytes([(0, 3)]), 0
        while size <= expected and (piece := self._bytes([(size, 1 << 22)])):
            size += len(piece)
        require(start[2:] != b"\0", f"{self.path} is sample-major, which cannot be read gzipped. Unzip it.")
        return start, size

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        width = -(-self.samples // 4)
        runs = np.split(variants, np.flatnonzero(np.diff(variants) != 1) + 1)
        content = self._bytes([(3 + int(run[0]) * width, len(run) * width) for run in runs if len(run)])
        require(len(content) == len(variants) * width, f"{self.path} is cut short.")
        doses = _CALLS[np.frombuffer(content, np.uint8).reshape(len(variants), width)].view(np.int8)
        return doses[:, : self.samples] if samples is None else doses.take(samples, axis=1)
