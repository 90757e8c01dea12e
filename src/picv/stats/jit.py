"""How picv's kernels are compiled, and where the compiled code is kept."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import event
from numpy.typing import NDArray

type Array = NDArray[Any]

# Kernels allocate nothing, so they need no reference counting: callers pass scratch space in.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str | None:
    """A private, writable folder named after the kernels' source, or None if there is none.

    numba only notices edits to a cached function's own file, so the name covers all of them.
    """
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    name = hashlib.sha256(source + numba.__version__.encode()).hexdigest()[:16]
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = Path(os.environ.get("PICV_CACHE_DIR") or platformdirs.user_cache_dir("picv"))
    for root in (home, Path(tempfile.gettempdir(), f"picv-{user}")):
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if root.lstat().st_uid != user:  # the cache holds code: never load another user's
                continue
            (root / name).mkdir(mode=0o700, exist_ok=True)
            tempfile.TemporaryFile(dir=root / name).close()
        except OSError:
            continue
        return str(root / name)
    return None


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder = _cache_folder()
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return numba.njit(nogil=True, cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = theirs


class _CompileNotice(event.Listener):
    """Explains the wait on a first run."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("picv."):
            self.said = True
            logging.getLogger("picv").warning("Compiling picv's kernels for this processor (first run only).")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def scratch(shape: int | tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, as `simd.vectors` requires."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned(array: Array) -> Array:
    """`array` on a cache line: itself if it is, else a copy (pickling loses alignment)."""
    if array.ctypes.data % 64 == 0 and array.flags.c_contiguous and array.flags.writeable:
        return array
    copy = scratch(array.shape, array.dtype)
    copy[...] = array
    return copy


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step
