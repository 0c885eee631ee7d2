"""Standard streams that discard output when they are closed, so that the exit status stays the command's."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast


class _GuardedStream:
    """A text stream on which a broken pipe or a closed file descriptor is not an error."""

    buffer = None  # click would otherwise bypass `write` on a stream with an ASCII encoding

    def __init__(self, stream: TextIO, null_device: TextIO) -> None:
        self._stream, self._null_device = stream, null_device

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._call_guarded(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._call_guarded(self._stream.flush)

    def _call_guarded(self, method: Callable[..., object], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            # Otherwise the interpreter's final flush fails too, and sets the exit status to 120.
            os.dup2(self._null_device.fileno(), self._stream.fileno())
            if error.errno not in (errno.EPIPE, errno.EBADF):
                raise


@contextmanager
def guard_standard_streams() -> Iterator[None]:
    """Guard `sys.stdout` and `sys.stderr`. Each is None if its file descriptor was closed at startup."""
    with Path(os.devnull).open("w", encoding="utf-8") as null_device:
        stdout, stderr = (
            cast("TextIO", _GuardedStream(stream or null_device, null_device))
            for stream in (sys.stdout, sys.stderr)
        )
        with redirect_stdout(stdout), redirect_stderr(stderr):
            yield
