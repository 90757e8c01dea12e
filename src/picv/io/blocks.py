"""Finished blocks of a run, in memory or on disk where `--resume` finds them."""

import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.errors import require

type Block = dict[str, NDArray[Any]]


class Blocks:
    """Named sets of arrays, held in memory."""

    def __init__(self) -> None:
        self._held: dict[str, Block] = {}

    def get(self, name: str) -> Block | None:
        return self._held.get(name)

    def put(self, name: str, block: Block) -> None:
        self._held[name] = block

    def discard(self) -> None:
        self._held.clear()


class SavedBlocks(Blocks):
    """The same in a folder. `fingerprint` stands for everything that the blocks depend on."""

    def __init__(self, folder: Path, fingerprint: dict[str, str], resume: bool) -> None:
        self.folder = folder
        stamp, lines = folder / "fingerprint", [f"{what}: {digest}" for what, digest in fingerprint.items()]
        if resume and stamp.exists() and any(folder.glob("*.npz")):
            earlier = stamp.read_text(errors="replace").splitlines()
            changed = [line.partition(":")[0] for line in lines if line not in earlier]
            require(
                not changed,
                f"--resume: the blocks saved in {folder.parent} were made with other {' and '.join(changed)}. "
                "Run with the same ones, or leave out --resume to start afresh.",
            )
        else:
            self.discard()
            folder.mkdir()
            stamp.write_text("\n".join(lines))

    def get(self, name: str) -> Block | None:
        """The block, or None if it is absent or fails its checksum."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as file, np.load(file) as saved:
                return dict(saved)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return None

    def put(self, name: str, block: Block) -> None:
        partial = self.folder / f"{name}.part"
        with partial.open("wb") as file:
            np.savez(file, **block)  # type: ignore[arg-type]
        partial.replace(partial.with_suffix(".npz"))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
