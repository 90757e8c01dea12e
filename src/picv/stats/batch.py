"""The screening kernel's working arrays: eight pairs at a time, one in each vector lane."""

from functools import cache
from typing import NamedTuple

import numpy as np

from picv.stats.baseline import Baseline
from picv.stats.bits import LIST_SLACK
from picv.stats.codings import CELLS, cell_codes, estimable
from picv.stats.jit import Array, round_up, scratch
from picv.stats.simd import LANES, WIDE

TILE = 64 * LANES  # the exact pass takes this many samples, one vector of each plane, through all lanes at a time


class CellModel(NamedTuple):
    """A coding as the kernel uses it. Parameters are the covariate shifts, then these terms."""

    codes: Array  # (terms, 9): the intercept, main effects, products
    main: int  # terms in the main-effects model
    estimable: Array  # (512,) see `codings.estimable`


@cache
def cell_model(model: str) -> CellModel:
    main, products = cell_codes(model)
    codes = np.vstack([np.ones(CELLS), main, products])
    return CellModel(codes, 1 + len(main), estimable(codes))


class Batch(NamedTuple):
    """What defines each lane's two models (axes of length 2: main effects, then full)."""

    pair: Array  # (8, 3): the row of results, and the two variants
    sums: Array  # (9, width, 8): each cell's sum of `Baseline.rows`
    fitted: Array  # (2, 9, 8): 1 for cells that are neither empty nor separated
    curvature: Array  # (2, k + 1, k, 8): their samples' covariate Hessian at the baseline, then its gradient
    gain: Array  # (2, 8): the log-likelihood won by fitting separated cells exactly
    floor: Array  # (2, parameters, 8): see `cholesky.factor`


class State(NamedTuple):
    """The solver's state, for the model in hand."""

    theta: Array  # (parameters, 8)
    gradient: Array  # (k, 8) of the covariate shifts
    step: Array  # (parameters, 8)
    hessian: Array  # (parameters, parameters, 8)
    inverse: Array  # (parameters, 8)
    direction: Array  # (parameters, 8): the last term, less what the others explain, at unit length
    leak: Array  # (k, 8): what each covariate still explains of `direction` under the true weights
    cell: Array  # (4, 9, 8): see `surrogate.OFFSET`
    cross: Array  # (9, k, 8): the Hessian between each cell's offset and the shifts
    measure: Array  # (measures, 8): see `exact_pass.VALUE`
    result: Array  # (2, 3, 8): each model's log-likelihood and two results of its last terms


class Scratch(NamedTuple):
    """Space that holds nothing between uses."""

    counts: Array  # (9, 2)
    mask: Array  # (words,)
    members: Array  # (samples,) int32
    table: Array  # (4, 4, width): row sums by the class at each variant
    outer: Array  # (k + 1, k + 1) padded, float32
    tile: Array  # (3, TILE) float32
    classes: Array  # (TILE,) int32: see `exact_pass._classify`
    shifts: Array  # (8, 2, k) float32: each lane's covariate part of `State.theta`, then of `State.direction`
    by_class: Array  # (8, 2, 16) float32: each lane's t, then the cells' part of `State.direction`


def new_batch(base: Baseline, model: CellModel) -> tuple[Batch, State, Scratch]:
    k, width, words = base.exact.shape[1] - 2, base.rows.shape[1], len(base.everyone)
    size = k + len(model.codes)
    batch = Batch(
        pair=np.zeros((LANES, 3), np.int64),
        sums=scratch((CELLS, len(base.nodes) + 1 + 2 * k, LANES)),
        fitted=scratch((2, CELLS, LANES)),
        curvature=scratch((2, k + 1, k, LANES)),
        gain=scratch((2, LANES)),
        floor=scratch((2, size, LANES)),
    )
    batch.floor[...] = 1e-9
    state = State(
        theta=scratch((size, LANES)),
        gradient=scratch((k, LANES)),
        step=scratch((size, LANES)),
        hessian=scratch((size, size, LANES)),
        inverse=scratch((size, LANES)),
        direction=scratch((size, LANES)),
        leak=scratch((k, LANES)),
        cell=scratch((4, CELLS, LANES)),
        cross=scratch((CELLS, k, LANES)),
        measure=scratch((6, LANES)),
        result=scratch((2, 3, LANES)),
    )
    space = Scratch(
        counts=np.zeros((CELLS, 2), np.int64),
        mask=scratch(words, np.uint64),
        members=np.zeros(64 * words + LIST_SLACK, np.int32),
        table=scratch((4, 4, width)),
        outer=scratch((round_up(k + 1, 4), base.removal.shape[1]), np.float32),
        tile=scratch((3, TILE), np.float32),
        classes=scratch(TILE, np.int32),
        shifts=np.zeros((LANES, 2, k), np.float32),
        by_class=scratch((LANES, 2, WIDE), np.float32),
    )
    return batch, state, space
