"""`look_up` is the one vector operation whose code depends on the processor."""

import os
import subprocess
import sys

import pytest

CHECK = """
import numba, numpy as np
from picv.stats.jit import aligned
from picv.stats.simd import look_up, vectors

@numba.njit
def run(table, index, out):
    for v in range(len(index) // 16):
        vectors(out, 0)[v] = look_up(vectors(table, 0)[0], vectors(index, 0)[v])

rng = np.random.default_rng(0)
table, index = aligned(rng.random(16, np.float32)), aligned(rng.integers(-2**31, 2**31, 1600, np.int32))
out = aligned(np.zeros(1600, np.float32))
run(table, index, out)
assert (out == table[index % 16]).all()
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this", "generic"])
def test_look_up(processor):
    done = subprocess.run([sys.executable, "-c", CHECK], env=os.environ | processor, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
