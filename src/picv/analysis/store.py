"""What every block of a screen shares: the model, and the listed variants packed in memory."""

import hashlib
import threading
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.cohort.reader import Reader, slabs
from picv.errors import require
from picv.parallel import Threads
from picv.progress import progress
from picv.stats.cell_sums import Variants
from picv.stats.jit import aligned
from picv.stats.tester import Tester

STORE_BYTES = 384 << 20  # for the packed variants; plus room for
STORE_VARIANTS = 4096  # this many more, which matters only with very many samples


class Store:
    """Each process reads the variants once if they fit its bound, and otherwise block by block.

    It pickles without them, so workers read their own, and check them against the checksums of `survey`.
    """

    def __init__(self, reader: Reader, tester: Tester) -> None:
        self.reader, self.tester = reader, tester
        self.count = len(reader.variants)
        self.resident = self.count <= STORE_BYTES // tester.bytes_per_variant + STORE_VARIANTS
        self.tally = np.zeros((self.count, 4), np.int32)  # calls of 0, 1 and 2 copies of allele 1, and missing
        self.checksums = np.zeros(self.count, np.uint32)
        self.digest = ""  # of all the calls
        self._variants: Variants | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, tester=state["tester"].realigned(), _variants=None, _lock=threading.Lock())

    def _put(self, slots: Any, variants: Variants, first: int) -> tuple[NDArray[Any], list[int], NDArray[Any]]:
        tally = self.tester.put(self.reader.read(slots), variants, first)
        planes = variants.planes[first : first + len(tally)]
        return tally, [zlib.crc32(variant) for variant in planes], planes

    def survey(self, threads: Threads) -> None:
        """Read every variant, for its counts and checksums."""
        digest = hashlib.sha256()
        self._variants = self.tester.new_variants(self.count) if self.resident else None

        def read(_: None, slab: slice) -> Any:
            if self._variants:
                return self._put(slab, self._variants, slab.start)
            return self._put(slab, self.tester.new_variants(slab.stop - slab.start), 0)

        with progress("Reading", self.count, "variants") as advance:

            def note(slab: slice, result: Any) -> None:
                self.tally[slab], self.checksums[slab], planes = result
                digest.update(planes)
                advance(len(planes))

            threads.run(read, None, slabs(self.count, self.reader.genotyped), note)
        digest.update(self.tally.data)
        self.digest = digest.hexdigest()

    def load(self, slots: NDArray[np.int64]) -> Variants:
        variants = self.tester.new_variants(len(slots))
        for slab in slabs(len(slots), self.reader.genotyped):
            tally, checksums, _ = self._put(slots[slab], variants, slab.start)
            same = np.array_equal(tally, self.tally[slots[slab]]) and np.array_equal(
                checksums, self.checksums[slots[slab]]
            )
            require(same, "The genotypes it read differ from those read when the run began.")
        return variants

    def _whole(self) -> Variants:
        with self._lock:
            self._variants = self._variants or self.load(np.arange(self.count))
        return self._variants

    def packed(self, pairs: NDArray[Any]) -> tuple[Variants, NDArray[np.int64]]:
        """The variants of (pairs, 2) slots alone, and the pairs as rows of those."""
        slots, local = np.unique(pairs, return_inverse=True)
        variants = Variants(*(aligned(part[slots]) for part in self._whole())) if self.resident else self.load(slots)
        return variants, local.reshape(-1, 2)

    def test(self, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
        """See `Tester.test`. `pairs` (pairs, 2) are slots."""
        on_x = self.reader.on_x[pairs[:, 0]] | self.reader.on_x[pairs[:, 1]]
        return self.tester.test(*((self._whole(), pairs) if self.resident else self.packed(pairs)), on_x)
