"""A run's output files: written whole or not at all, and never over a file that is not picv's own."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from picv._version import __version__
from picv.errors import InputError, require, some
from picv.io.text import InputFile, StrPath

FORMAT_VERSION = 1  # of OUT.json and the tables beside it
ORIGIN = "picv"  # the key under which a result's DataFrame holds its record, as JSON, in `attrs`
_LOCK = "picv.lock"


def read_record(path: Path) -> dict[str, Any] | None:
    """An OUT.json, or None if the file is missing or is something else."""
    try:
        record = json.loads(path.read_bytes())
    except OSError, ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) and record.get("program") == "picv" else None


def record_beside(file: InputFile) -> dict[str, Any] | None:
    """The record of the run that wrote OUT.tsv or OUT.pairs, if it is still beside it."""
    path = file.path.with_suffix("") if file.path.suffix == ".gz" else file.path
    return read_record(path.with_suffix(".json")) if path.name else None


class Outputs:
    """The files `prefix` + each of `suffixes` (which may start with a slash), and the record `prefix`.json that lists them."""

    def __init__(
        self, command: str, prefix: StrPath, suffixes: Sequence[str], inputs: Iterable[InputFile] = ()
    ) -> None:
        self.command, self.prefix, self.suffixes = command, Path(prefix).expanduser(), list(suffixes)
        require(
            self.prefix.name not in ("", "..") and not os.fspath(prefix).endswith(("/", os.sep)),
            f"--out {prefix} names a folder. Add a name for the files, as in {Path(prefix, 'results')}.",
        )
        self.work = self.path(".picv-work")
        self.inputs: list[InputFile] = []
        self.protect(inputs)

    def path(self, suffix: str) -> Path:
        return Path(f"{self.prefix}{suffix}")

    def staged(self, suffix: str) -> Path:
        """Where to write a file until `commit`."""
        path = self.work / f"new{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _earlier(self) -> list[Path]:
        """The files that an earlier run with this prefix says it wrote."""
        listed = (read_record(self.path(".json")) or {}).get("outputs")
        names = [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
        own = (
            re.escape(self.prefix.name) + r"(\.[^/\\]*|(/\w[^/\\]*)*)"
        )  # beside the prefix, or in a folder of its name
        return [self.prefix.parent / name for name in names if re.fullmatch(own, name)]

    def protect(self, inputs: Iterable[InputFile]) -> None:
        """Refuse to go on if writing would replace or remove an input, or a file that picv did not write, or would only remove another command's."""
        self.inputs += inputs
        earlier = self._earlier()
        targets = [self.path(suffix) for suffix in [*self.suffixes, ".json"]]
        for target in [*targets, *earlier]:
            if os.path.lexists(target):
                for file in self.inputs:
                    same = target.exists() and file.path.exists() and target.samefile(file.path)
                    require(not same, f"--out {self.prefix} would overwrite the input {file}. Choose another --out.")
                require(
                    target in earlier and not target.is_dir(),
                    f"--out {self.prefix} would overwrite {target}, which no earlier picv run lists as its own. "
                    "Choose another --out, or move that file.",
                )
        lost = [path.name for path in earlier if path not in targets and path.exists()]
        maker = (read_record(self.path(".json")) or {}).get("command")
        require(
            not lost or maker == self.command,
            f"--out {self.prefix} holds the results of picv {maker}, and this run would remove {some(lost)}. Choose another --out.",
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold a private working folder. It is removed at the end, unless it has blocks to resume from."""
        from filelock import FileLock, Timeout

        try:
            self.prefix.parent.mkdir(parents=True, exist_ok=True)
            self.work.mkdir(mode=0o700, exist_ok=True)
            ours = (self.work / _LOCK).exists() or all(path.name == "blocks" for path in self.work.iterdir())
            require(ours, f"{self.work} is in the way, and is not picv's. Choose another --out.")
            lock = FileLock(self.work / _LOCK, timeout=0, thread_local=False)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to --out {self.prefix}. Wait for it, or choose another."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to --out {self.prefix}: {error.strerror} ({error.filename}).") from None
        try:
            yield
        finally:
            for path in self.work.glob("new*"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            lock.release()
            if not any(self.work.glob("blocks/*.npz")):
                shutil.rmtree(self.work, ignore_errors=True)

    def commit(self, record: dict[str, Any]) -> dict[str, Any]:
        """Put the staged files in place, and return the record as written.

        Old files go first and the new record comes next, so that a crash in between never leaves
        files of two runs side by side, or a file that no record lists.
        """
        names = [self.prefix.name + suffix for suffix in [*self.suffixes, ".json"]]
        record = {**new_record(), **record, "outputs": names}
        self.staged(".json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        self.protect([])
        for suffix in self.suffixes:
            self.path(suffix).parent.mkdir(parents=True, exist_ok=True)
        for path in self._earlier():
            if path != self.path(".json"):
                path.unlink(missing_ok=True)
        for suffix in [".json", *self.suffixes]:
            self.staged(suffix).replace(self.path(suffix))
        shutil.rmtree(self.work / "blocks", ignore_errors=True)
        return record


def new_record() -> dict[str, Any]:
    return {"program": "picv", "format_version": FORMAT_VERSION, "version": __version__}
