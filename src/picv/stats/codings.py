"""The four genotype codings, as designs over the nine joint-genotype cells.

Cell 3 * i + j holds the people with i copies of the first SNP's effect allele and j of the second's.
Sets of cells are bit masks.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CELLS = 9
# For each model: the name and the value at 0, 1 and 2 copies of each of a SNP's columns.
CODINGS: dict[str, dict[str, tuple[int, int, int]]] = {
    "genotypic": {"het": (0, 1, 0), "hom": (0, 0, 1)},
    "additive": {"add": (0, 1, 2)},
    "dominant": {"dom": (0, 1, 1)},
    "recessive": {"rec": (0, 0, 1)},
}


class Terms(NamedTuple):
    """Two nested models. Term j is covariate column `columns[j]` times `codes[j, cell]`.

    Column 0 is the intercept. The first `main` terms make the main-effects model.
    """

    codes: NDArray[np.float64]  # (terms, 9)
    columns: NDArray[np.int64]  # (terms,)
    main: int
    rays: NDArray[np.int64]  # (rays, 3): see `_rays`


def joint_cells(doses: NDArray[np.int8], usable: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The usable samples that are called at both of two variants, and the cell of each."""
    samples = np.flatnonzero(usable & (doses >= 0).all(0))
    return samples, 3 * doses[0, samples].astype(np.int64) + doses[1, samples]


def cell_codes(model: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The main effects' and the products' values in each cell: two arrays of (terms, 9)."""
    snp = np.array(list(CODINGS[model].values()), float)
    first, second = np.repeat(snp, 3, axis=1), np.tile(snp, 3)
    return np.vstack([first, second]), (first[:, None] * second).reshape(-1, CELLS)


@cache
def _rays(model: str, main_model: str) -> NDArray[np.int64]:
    """The directions along which a model can send cells to certainty, as (model, up, down).

    Model 0 has main effects only. Every direction in a design's span is a sum of directions of
    minimal support that agree with it in sign, so those few decide exactly which cells separate.
    """
    main, products = cell_codes(main_model)[0], cell_codes(model)[1]
    bits = 1 << np.arange(CELLS)
    found = set()
    for full, codes in enumerate((main, np.vstack([main, products]))):
        design = np.vstack([np.ones(CELLS), codes]).T
        fixed = np.array(list(combinations(range(CELLS), design.shape[1] - 1)))
        _, singular, basis = np.linalg.svd(design[fixed])
        for ray in basis[singular[:, -1] > 1e-9, -1] @ design.T:
            up, down = int(bits @ (ray > 1e-9)), int(bits @ (ray < -1e-9))
            found |= {(full, up, down), (full, down, up)}
    return np.array(sorted(found), np.int64)


def build_terms(
    model: str, covariates: Sequence[int], modifiers: Sequence[int] = (), main_model: str | None = None
) -> Terms:
    """The intercept and `covariates`, main effects, `modifiers` x main effects, then the products."""
    main, products = cell_codes(main_model or model)[0], cell_codes(model)[1]
    shared = [0, *covariates]
    crossed = [0, *modifiers]
    codes = np.vstack([np.ones((len(shared), CELLS)), np.tile(main, (len(crossed), 1)), products])
    columns = np.array([*shared, *np.repeat(crossed, len(main)), *[0] * len(products)], np.int64)
    return Terms(codes, columns, len(codes) - len(products), _rays(model, main_model or model))


def estimable(codes: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each of the 512 sets of cells, a bit mask of the terms that add to the rank there."""
    inside = (np.arange(1 << CELLS)[:, None] >> np.arange(CELLS)) & 1
    masks = np.zeros(1 << CELLS, np.int64)
    basis: list[NDArray[np.float64]] = []
    for term, code in enumerate(codes):
        rest = inside * code
        for earlier in basis:
            rest = rest - earlier * (earlier * rest).sum(1, keepdims=True)
        norm = np.linalg.norm(rest, axis=1, keepdims=True)
        basis.append(rest / np.where(norm > 1e-9, norm, np.inf))
        masks |= (norm[:, 0] > 1e-9) << term
    return masks
