"""Cholesky factors and solves, for one system of floats or for eight systems, a lane each.

Matrices are flat and row-major with `stride` columns; only the lower triangle is used.
"""

from picv.stats.routines import routine
from picv.stats.simd import Pointer, fms, larger, sqrt


@routine
def factor(matrix: Pointer, inverse: Pointer, floor: Pointer, stride: int, first: int, size: int) -> None:
    """Factor rows `first` to `size` in place, given the rows above; `inverse` gets 1 / the diagonal.

    A pivot is raised to at least `floor`, so a flat direction takes a long but finite step.
    An infinite floor leaves that term out.
    """
    for column in range(size):
        top = column * stride
        if column >= first:
            pivot = matrix[top + column]
            for k in range(column):
                pivot = fms(matrix[top + k], matrix[top + k], pivot)
            inverse[column] = 1.0 / sqrt(larger(floor[column], pivot))
        for row in range(max(first, column + 1), size):
            start = row * stride
            value = matrix[start + column]
            for k in range(column):
                value = fms(matrix[start + k], matrix[top + k], value)
            matrix[start + column] = value * inverse[column]


@routine
def forward(matrix: Pointer, inverse: Pointer, vector: Pointer, stride: int, size: int) -> None:
    """Solve L z = `vector` in place. For a gradient, z squared is each term's score statistic."""
    for column in range(size):
        value = vector[column] * inverse[column]
        vector[column] = value
        for row in range(column + 1, size):
            vector[row] = fms(matrix[row * stride + column], value, vector[row])


@routine
def backward(matrix: Pointer, inverse: Pointer, vector: Pointer, stride: int, size: int) -> None:
    """Solve L' x = `vector` in place."""
    for row in range(size - 1, -1, -1):
        value = vector[row] * inverse[row]
        vector[row] = value
        for column in range(row):
            vector[column] = fms(matrix[row * stride + column], value, vector[column])
