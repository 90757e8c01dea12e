"""A file's bytes and text, in bounded pieces."""

import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import webencodings

from picv import limits
from picv.errors import InputError

type StrPath = str | os.PathLike[str]
PIECE_BYTES = 1 << 22
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


@dataclass
class InputFile:
    """An input as the run record lists it. Size and checksum are of the content, once uncompressed."""

    path: Path
    size: int = 0
    sha256: str = ""

    @classmethod
    def at(cls, path: StrPath) -> InputFile:
        return cls(Path(path).expanduser())

    def __str__(self) -> str:
        return str(self.path)

    def read_bytes(self) -> Iterator[bytes]:
        """The content, uncompressed if need be. Reading it to the end sets `size` and `sha256`."""
        digest, self.size = hashlib.sha256(), 0
        try:
            with self.path.open("rb") as raw:
                start = raw.peek(4)[:4]
                zipped = start.startswith((_GZIP, _ZSTANDARD))
                most = max(limits.EXPANDED_BYTES, limits.EXPANSION * os.fstat(raw.fileno()).st_size)
                stream: Any = gzip.GzipFile(fileobj=raw) if zipped else raw
                if start == _ZSTANDARD:
                    stream = pa.CompressedInputStream(raw, "zstd")
                while piece := stream.read(PIECE_BYTES):
                    self.size += len(piece)
                    if zipped:
                        limits.check(self.size, most, f"{self}, bytes once uncompressed", "Unzip it first.")
                    digest.update(piece)
                    yield piece
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self}: the gzip file is damaged or cut short ({error}). Copy it again.") from None
        except OSError as error:
            raise InputError(f"{self}: cannot read it: {error.strerror or error}.") from None
        self.sha256 = digest.hexdigest()


def whole_lines(pieces: Iterator[bytes], name: object) -> Iterator[str]:
    """Text in runs of whole lines, joined by "\\n" and with none at the end.

    Text is UTF-8 unless a byte-order mark says otherwise. Other bytes become escapes such as \\xfc,
    so values that differ stay different.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    for text in webencodings.iter_decode(pieces, "utf-8", errors="backslashreplace")[0]:
        if "\0" in text:
            raise InputError(f"{name} is not a text file: it holds NUL bytes. Save it as UTF-8 text or as xlsx.")
        lines, end, tail = newlines.decode(text).rpartition("\n")
        length = len(rest) + (len(tail) if not end else max(lines.find("\n"), 0))
        limits.check(length, limits.LINE_CHARACTERS, f"{name}, characters in one line", "Is it the right file?")
        if end:
            yield rest + lines
            rest = ""
        rest += tail
    if rest:
        yield rest
