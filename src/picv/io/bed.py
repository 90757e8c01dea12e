"""The calls of a PLINK .bed. A gzipped one is read in place, so no plain copy ever touches the disk."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.errors import InputError, require
from picv.io.genotypes import MISSING_DOSE, Rows

_BY_SAMPLE, BY_VARIANT = b"\x6c\x1b\x00", b"\x6c\x1b\x01"
# The four calls in each possible byte, as one word. Looking them up is ten times as fast as
# bed-reader's decoder, and releases the GIL.
_DOSES = np.array([2, MISSING_DOSE, 1, 0], np.int8)
_CALLS = _DOSES[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3].copy().view(np.int32)[:, 0]


def encode(doses: NDArray[np.int8]) -> bytes:
    """(variants, samples) doses as records."""
    codes = np.zeros((len(doses), -(-doses.shape[1] // 4) * 4), np.int8)
    codes[:, : doses.shape[1]] = 2 * (doses.view(np.uint8) < 2).view(np.int8) + (doses <= 0)
    words = codes.view("<u4")
    return (words * np.uint32(0x01041040) >> 24).astype(np.uint8).tobytes()  # gathers each word's four codes


@dataclass
class Bed:
    path: Path
    samples: int
    variants: int

    def _bytes(self, spans: list[tuple[int, int]]) -> bytes:
        try:
            with self.path.open("rb") as file:
                return b"".join(file.read(length) for start, length in spans if file.seek(start) == start)
        except OSError as error:
            raise InputError(f"{self.path}: cannot read it: {error.strerror}.") from None

    def _size(self, expected: int) -> int:
        return self.path.stat().st_size

    def check(self) -> None:
        start = self._bytes([(0, 3)])
        records, length = (self.samples, self.variants) if start == _BY_SAMPLE else (self.variants, self.samples)
        expected = 3 + records * -(-length // 4)
        size = self._size(expected)
        sizes = f"{size:,} bytes, and {self.variants:,} variants x {self.samples:,} samples need {expected:,}"
        require(
            start in (_BY_SAMPLE, BY_VARIANT),
            f"{self.path} is not a PLINK .bed file: its magic number is {start.hex(' ') or 'missing'}, not 6c 1b 01. "
            f"It has {sizes}.",
        )
        require(size == expected, f"{self.path} has {sizes}. It is truncated, or the .bim or .fam is not its own.")

    def _decode(self, variants: Rows, samples: Rows | None) -> NDArray[np.int8]:
        width = -(-self.samples // 4)
        firsts = np.flatnonzero(np.diff(variants, prepend=-2) != 1)
        starts, lengths = 3 + variants[firsts] * width, np.diff(firsts, append=len(variants)) * width
        content = self._bytes(list(zip(starts.tolist(), lengths.tolist(), strict=True)))
        require(len(content) == len(variants) * width, f"{self.path} is cut short.")
        doses = _CALLS.take(np.frombuffer(content, np.uint8).reshape(len(variants), width)).view(np.int8)
        return doses[:, : self.samples] if samples is None else doses.take(samples, axis=1)

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        self.check()  # this may be a worker, whose view of the file can differ
        if self._bytes([(0, 3)]) == BY_VARIANT:
            return self._decode(variants, samples)
        from bed_reader import open_bed

        if not len(variants) or (samples is not None and not len(samples)):
            return np.zeros((len(variants), self.samples if samples is None else len(samples)), np.int8)
        bed = open_bed(self.path, iid_count=self.samples, sid_count=self.variants, num_threads=1)
        return np.asarray(bed.read((samples, variants), dtype="int8", order="F", num_threads=1).T)


@dataclass
class GzippedBed(Bed):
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

    def _size(self, expected: int) -> int:
        """Once uncompressed, looking no further than just past `expected`."""
        size = 0
        while size <= expected and (piece := self._bytes([(size, 1 << 22)])):
            size += len(piece)
        return size

    def check(self) -> None:
        by_sample = self._bytes([(0, 3)]) == _BY_SAMPLE
        require(not by_sample, f"{self.path} is sample-major, which cannot be read gzipped. Unzip it.")
        super().check()

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        return self._decode(variants, samples)
