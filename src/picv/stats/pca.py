"""Principal components of genotypes that arrive a slab at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from picv.stats.jit import Array, kernel
from picv.stats.simd import LANES, popcount, splat, total, vectors

WINDOW, MOST_R2 = 100, 0.2  # a variant is pruned if a kept one within this many before it has a larger r2
_KRYLOV_PASSES = 12


def standardised(doses: Array) -> Array:
    """(variants, samples) float32, centred and scaled by the allele frequency; 0 where missing."""
    called = doses >= 0
    values = np.maximum(doses, 0).astype(np.float32)
    mean = (values.sum(1, dtype=float) / np.maximum(np.count_nonzero(called, axis=1), 1))[:, None]
    values -= mean.astype(np.float32)
    values *= (np.maximum(mean * (1 - mean / 2), 1e-9) ** -0.5).astype(np.float32)
    values *= called
    return values


class Pruner:
    """Greedy LD pruning, in the order given."""

    def __init__(self, samples: int) -> None:
        self.recent, self.chrom, self.kept = np.zeros((0, samples), np.float32), np.zeros(0, int), np.zeros(0, bool)

    def keeps(self, values: Array, chrom: Array) -> Array:
        """Which rows of `standardised` values to keep."""
        start = len(self.recent)
        unit = np.vstack([self.recent, values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)])
        chrom, kept = np.append(self.chrom, chrom), np.append(self.kept, np.ones(len(values), bool))
        for first in range(start, len(unit), WINDOW):
            back = max(0, first - WINDOW)
            rows, earlier = np.nonzero((unit[first : first + WINDOW] @ unit[back : first + WINDOW].T) ** 2 > MOST_R2)
            rows, earlier = rows + first, earlier + back
            near = (earlier < rows) & (earlier >= rows - WINDOW) & (chrom[rows] == chrom[earlier])
            for row, other in zip(rows[near].tolist(), earlier[near].tolist(), strict=True):
                kept[row] &= not kept[other]
        self.recent, self.chrom, self.kept = unit[-WINDOW:], chrom[-WINDOW:], kept[-WINDOW:]
        return kept[start:]


@kernel
def _per_shared_variant(matrix: Array, missing: Array, variants: int) -> None:
    """Divide the lower triangle by the number of variants called in both samples, and mirror it."""
    words = missing.shape[1]
    for first in range(0, len(matrix), 32):
        for j in range(min(first + 32, len(matrix))):
            b = vectors(missing, j * words)
            for i in range(max(first, j), min(first + 32, len(matrix))):
                a = vectors(missing, i * words)
                absent = splat(a[0], 0)
                for v in range(words // LANES):
                    absent += popcount(a[v] | b[v])
                matrix[i, j] = matrix[j, i] = matrix[i, j] / max(variants - np.int64(total(absent)), 1)


def _signed(axes: Array) -> Array:
    return axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])


def exact_components(
    slabs: Iterable[Array], samples: int, count: int, missing: Callable[[], tuple[Array, int]]
) -> Array:
    """Eigenvectors of the relationship matrix, as `plink2 --pca` defines it.

    `missing` is called after the slabs, for each sample's mask of missing calls and the number of variants.
    """
    from scipy.linalg import blas
    from scipy.sparse.linalg import LinearOperator, eigsh

    matrix = np.zeros((samples, samples), np.float32, order="F")
    for values in slabs:
        blas.ssyrk(1.0, values.T, 1.0, matrix, overwrite_c=True)
    _per_shared_variant(matrix.T, *missing())
    product = LinearOperator(matrix.shape, lambda vector: blas.ssymv(1.0, matrix, vector), dtype=float)
    start = np.random.default_rng(0).normal(size=samples)
    return _signed(eigsh(product, count, which="LA", v0=start, tol=1e-7, ncv=min(samples, 4 * count + 60))[1][:, ::-1])


def approximate_components(slabs: Callable[[], Iterator[Array]], samples: int, count: int) -> Array:
    """The same by block Krylov iteration, in memory proportional to the samples. Missing calls count as the mean."""
    block = np.random.default_rng(0).normal(size=(samples, count + 10))
    basis, images = np.zeros((samples, 0), np.float32), []
    for _ in range(_KRYLOV_PASSES):
        for _again in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block.astype(np.float32)))[0].astype(np.float32)
        basis, image = np.hstack([basis, block]), np.zeros(block.shape)
        for values in slabs():
            image += values.T @ (values @ block)
        images.append(basis.T @ image.astype(np.float32))
        block = image
    small = np.zeros((basis.shape[1],) * 2)
    for index, column in enumerate(images):
        small[: len(column), index * column.shape[1] : (index + 1) * column.shape[1]] = column
    return _signed((basis @ np.linalg.eigh(small, UPLO="U")[1][:, : -count - 1 : -1].astype(np.float32)).astype(float))
