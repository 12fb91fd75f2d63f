"""Streams a transcript's lines and decodes each one. A bad line costs only itself."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeVar

import msgspec

MAX_LINE_BYTES = 64 << 20
_BUFFER_BYTES = 1 << 20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BOM = b"\xef\xbb\xbf"
_MAX_UNKNOWN_TYPES = 20

T = TypeVar("T")
NULL = msgspec.Raw(b"null")


class Tally:
    """What reading one file met on the way."""

    def __init__(self) -> None:
        self.records = 0
        self.bad_lines = 0
        self.unknown_types: Counter[str] = Counter()

    def unknown(self, record_type: object) -> None:
        self.bad_lines += 1
        if len(self.unknown_types) < _MAX_UNKNOWN_TYPES:
            self.unknown_types[str(record_type)[:60]] += 1


@contextmanager
def open_bytes(path: str) -> Iterator[IO[bytes]]:
    """A local file or an fsspec URL, decompressed when its first bytes say so."""
    with ExitStack() as stack:
        if "://" in path:
            import fsspec

            file = io.BufferedReader(stack.enter_context(fsspec.open(path, "rb")), _BUFFER_BYTES)
        else:
            file = stack.enter_context(open(path, "rb", _BUFFER_BYTES))  # type: ignore[arg-type]
        if file.peek(4).startswith(_ZSTD_MAGIC):
            import zstandard

            frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            file = io.BufferedReader(frames, _BUFFER_BYTES)
        if file.peek(3).startswith(_BOM):
            file.read(3)
        yield file


def split_lines(file: IO[bytes], tally: Tally) -> Iterator[bytes]:
    """Lines that are not blank. One past the limit is passed over without being held in memory."""
    while line := file.readline(MAX_LINE_BYTES):
        if len(line) == MAX_LINE_BYTES:
            tally.bad_lines += 1
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER_BYTES)
        elif not line.isspace():
            yield line


def decode(data: bytes | str | msgspec.Raw, decoder: msgspec.json.Decoder[T]) -> T | None:
    """None when the data is not JSON of the decoder's shape, or is nested past the interpreter's limit."""
    try:
        return decoder.decode(data)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        pass
    # msgspec refuses lone surrogates and broken UTF-8, both of which clients write.
    try:
        value = json.loads(data if isinstance(data, str) else bytes(data).decode("utf-8-sig", "replace"), strict=False)
        return decoder.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def records(lines: Iterator[bytes], decoder: msgspec.json.Decoder[T], tally: Tally) -> Iterator[T]:
    for line in lines:
        if (record := decode(line, decoder)) is None:
            tally.bad_lines += 1
        else:
            tally.records += 1
            yield record
