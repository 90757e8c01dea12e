"""Find PLINK filesets from names and patterns."""

import glob
import re
from pathlib import Path

from picv.errors import require
from picv.io.text import InputFile, StrPath

BED, PGEN = ("bed", "bim", "fam"), ("pgen", "pvar", "psam")


def natural_order(path: object) -> list[object]:
    """A key that sorts chr2 before chr10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _member(stem: str, suffix: str) -> Path:
    """The plain file if it exists, else a compressed one."""
    names = [Path(f"{stem}.{suffix}{packing}") for packing in ("", ".gz", ".zst")]
    return next((name for name in names if name.is_file()), names[0])


def stem_of(name: StrPath, suffixes: tuple[str, ...]) -> str:
    return re.sub(rf"\.({'|'.join(suffixes)})(\.gz|\.zst)?$", "", str(name))


def find_filesets(name: StrPath, suffixes: tuple[str, ...]) -> list[list[InputFile]]:
    """The files of each fileset that a prefix, a member's name or a pattern stands for."""
    name = str(Path(name).expanduser())
    stems = [name if _member(name, suffixes[0]).exists() else stem_of(name, suffixes)]
    if re.search(r"[*?\[]", name) and not _member(stems[0], suffixes[0]).exists():
        found = [path for ending in ("", ".gz") for path in glob.glob(f"{stems[0]}.{suffixes[0]}{ending}")]  # noqa: PTH207
        require(found, f"No .{suffixes[0]} file matches {name}.")
        stems = sorted({stem_of(path, suffixes) for path in found}, key=natural_order)
    return [[InputFile(_member(stem, suffix)) for suffix in suffixes] for stem in stems]
