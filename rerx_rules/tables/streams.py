"""From a path or standard input to a stream of text, in one pass, so that pipes work as files do."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from rerx_rules.language.errors import DataError

STANDARD_INPUT = "-"

_SAMPLE_BYTES = 1 << 20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_OTHER_FORMATS = {
    b"PAR1\x15": "Parquet",
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
}


@contextmanager
def open_text(path: str, encoding: str | None) -> Iterator[IO[str]]:
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else Path(path).open("rb") as raw:
        try:
            sample, stream = _peek(raw)
            for signature, unpack in _UNPACKERS.items():
                if sample.startswith(signature):
                    sample, stream = _peek(unpack(stream))
            for signature, kind in _OTHER_FORMATS.items():
                if sample.startswith(signature):
                    raise DataError(f"this is {kind}, not delimited text; save it as CSV")
            encoding = encoding or _encoding_of(sample)
            yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeError:
            raise DataError(f"not all of it is {encoding} text; name its encoding, as in --encoding cp1252") from None
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"the compressed file is damaged or cut short ({error})") from None


def _encoding_of(sample: bytes) -> str:
    if len(sample) == _SAMPLE_BYTES and (end := sample.rfind(b"\n")) > 0:
        sample = sample[: end + end % 2]  # Whole characters only, in UTF-16 too.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="ascii")
    return "utf-8" if encoding == "ascii" else encoding.replace("_", "-")


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The first bytes of a stream, and a stream that still starts with them."""
    sample = stream.read(_SAMPLE_BYTES)
    return sample, io.BufferedReader(_Rewound(sample, stream))


class _Rewound(io.RawIOBase):
    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start = io.BytesIO(start)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
