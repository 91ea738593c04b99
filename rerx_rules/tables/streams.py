"""From a path or standard input to a stream of bytes or text, in one pass, so that pipes work as files do."""

import io
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import chardet
from xopen import xopen

from rerx_rules.language.errors import DataError

STANDARD_INPUT = "-"

_SAMPLE_BYTES = 1 << 20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_PARQUET_STARTS = (b"PAR1\x15", b"PAR1\x19")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """A stream whose `peek` gives a whole sample, even from a slow pipe."""
    with (
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else Path(path).open("rb") as file,
        # Opened by number, a file has no name, and its content alone says whether it is compressed.
        nullcontext(file) if path == STANDARD_INPUT else open(file.fileno(), "rb", closefd=False) as nameless,
    ):
        yield _peekable(nameless)


def is_parquet(stream: io.BufferedReader) -> bool:
    return stream.peek().startswith(_PARQUET_STARTS)


@contextmanager
def seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """The stream or, if it is a pipe, a temporary copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


def text_lines(stream: io.BufferedReader, encoding: str | None) -> Generator[str, None, None]:
    try:
        unpacked = _peekable(xopen(stream, "rb", threads=0))
        sample = unpacked.peek()
        if sample.startswith(_WORKBOOK_STARTS):
            raise DataError("this is a workbook or a zip archive, not delimited text; save it as CSV")
        if sample.startswith(_PARQUET_STARTS):
            raise DataError("this is Parquet inside a compressed file; unpack it first")
        encoding = encoding or chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
        yield from io.TextIOWrapper(unpacked, encoding or "utf-8", newline="")
    except DataError:
        raise
    except UnicodeError:
        raise DataError(f"not all of it is {encoding} text; name its encoding, as in --encoding cp1252") from None
    except Exception as error:  # Each decompressor has an error class of its own.
        raise DataError(f"the file is damaged or cut short ({error})") from None


def _peekable(stream: Any) -> io.BufferedReader:
    return io.BufferedReader(stream, _SAMPLE_BYTES)
