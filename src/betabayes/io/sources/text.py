"""Read a text file, in any supported compression and encoding, as blocks of whole UTF-8 lines."""

import codecs
import io
import math
from collections.abc import Iterator
from typing import IO, Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zlib
lazy from compression import zstd

lazy from charset_normalizer import from_bytes

from betabayes.core.errors import Message, Option, OptionError
from betabayes.io.progress import Progress

# Python parses this many bytes in the time that Polars takes to import.
FIRST_BLOCK_SIZE = 1 << 19
BLOCK_SIZE = 1 << 22
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_REMEDY = Message("save it as CSV in UTF-8, or give ", Option("encoding"))


class TextReader:
    """Yields blocks with LF line endings. Each ends at a line boundary, unless a line exceeds a block."""

    def __init__(self, file: IO[bytes], encoding: str | None, progress: Progress) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            message = f" must be a name like utf-8 or cp1250, not {encoding!r}"
            raise OptionError(Option("encoding"), message) from None
        self._file, self._encoding, self._progress = file, encoding, progress
        self.notes: list[str] = []
        # Whether the file is one block, which is known once that block is read.
        self.is_small = False

    def iterate_blocks(self) -> Iterator[bytes]:
        """Read the file from its start. Only one iterator can be in use at a time."""
        remainder = b""
        for chunk in self._iterate_utf8_chunks():
            end = 0 if self.is_small else chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -2) + 1
            if end or len(remainder) > BLOCK_SIZE:
                yield _normalize_newlines(b"".join((remainder, memoryview(chunk)[:end])))
                remainder = b""
            remainder += chunk[end:]
        if remainder := remainder.removesuffix(b"\x1a"):  # DOS programs end a file with Ctrl-Z
            yield _normalize_newlines(remainder if remainder.endswith(b"\n") else remainder + b"\n")

    def _iterate_utf8_chunks(self) -> Iterator[bytes]:
        decoder = None
        for chunk in self._iterate_raw_chunks():
            # ASCII is valid in every detected encoding but UTF-16, so detection waits for other bytes.
            if decoder is None and (self._encoding or not chunk.isascii()):
                self._encoding = self._encoding or self._detect_encoding(chunk)
                decoder = codecs.getincrementaldecoder(self._encoding)()
            try:
                # Concatenated files keep a byte order mark each.
                yield decoder.decode(chunk, not chunk).replace("\ufeff", "").encode() if decoder else chunk
            except UnicodeError as error:
                message = f"the text is not all in the encoding {self._encoding}; "
                raise OptionError(message, ENCODING_REMEDY) from error

    def _iterate_raw_chunks(self) -> Iterator[bytes]:
        """Yield the decompressed bytes, and then an empty chunk."""
        file_size = self._file.seek(0, io.SEEK_END)
        stream, error_types = _open_decompressor(self._file)
        size, chunk = FIRST_BLOCK_SIZE, None
        while chunk != b"":
            try:
                chunk = stream.read(size)
            except error_types as error:
                raise ValueError("the compressed data are damaged or cut short") from error
            if size == FIRST_BLOCK_SIZE:
                self.is_small = len(chunk) < size
            size, self._progress.fraction = BLOCK_SIZE, self._file.tell() / max(file_size, 1)
            yield chunk

    def _detect_encoding(self, chunk: bytes) -> str:
        end = len(chunk)
        while end > max(FIRST_BLOCK_SIZE, len(chunk)) - 1000 and chunk[end - 1] >= 0x80:
            end -= 2  # the chunk may end inside a character
        # Take the first encoding that fits: by score, a lone euro sign in UTF-8 passes for Windows-1252.
        matches = from_bytes(
            chunk[:end], cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        if not matches:
            raise OptionError("is not text in a known encoding, a workbook or Parquet; ", ENCODING_REMEDY)
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
        if encoding == "cp1252":
            assumption = "the text is not Unicode, so Windows-1252 was assumed; if labels look wrong, give "
            self.notes.append(Message(assumption, Option("encoding"), " with a name like cp1250."))
        return encoding


def _open_decompressor(file: IO[bytes]) -> tuple[Any, tuple[type[Exception], ...]]:
    """Return a stream of the decompressed contents from the start, and the errors that damage raises."""
    file.seek(0)
    signature = file.read(10)
    file.seek(0)
    if signature.startswith(b"\x1f\x8b"):
        return gzip.open(file), (EOFError, OSError, zlib.error)
    if signature.startswith(b"\x28\xb5\x2f\xfd"):
        return zstd.open(file), (EOFError, zstd.ZstdError)
    if signature.startswith(b"\xfd7zXZ"):
        return lzma.open(file), (EOFError, lzma.LZMAError)
    if signature.startswith(b"BZh") and signature.endswith(b"1AY&SY"):
        return bz2.open(file), (EOFError, OSError)
    return file, ()


def _normalize_newlines(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
