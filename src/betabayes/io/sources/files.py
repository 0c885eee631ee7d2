"""Expand patterns to paths, and open files as sources. The first bytes of a file determine its format."""

import glob
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple
lazy import tempfile

from betabayes.core.errors import Message, add_error_prefix
from betabayes.io.options import ReadOptions
from betabayes.io.progress import Progress
from betabayes.io.sources.csv import CsvSource
from betabayes.io.sources.json import is_json, open_json
from betabayes.io.sources.text import TextReader
from betabayes.io.summary import Source
lazy from betabayes.io.sources import excel, local_frames

STANDARD_INPUT = Path("-")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class TableOrigin(NamedTuple):
    """The path of a table and the name of its sheet, if any. `name` identifies the table in messages.

    The function that reads the table appends its notes to `notes`.
    """

    path: Path
    sheet: str | None
    name: str
    notes: list[str]


class PipeCopies(dict[Path, BinaryIO]):
    """By path, a temporary file with the content of a pipe, which lets the pipe be read again."""

    def __del__(self) -> None:
        for file in self.values():
            file.close()


def expand_patterns(patterns: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return the distinct files that `patterns` name. A name is a glob pattern only if no file has it."""
    paths: dict[Path, Path] = {}
    for pattern in patterns:
        path = Path(os.path.expanduser(pattern))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
        if path == STANDARD_INPUT or os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long name)
            matches = [path]
        else:
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            matches = [match for match in matches if not match.is_dir()]
        if not matches:
            raise ValueError(f"there is no file {str(pattern)!r}")
        for match in matches:
            paths.setdefault(match.resolve(), match)
    return list(paths.values())


def get_display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_column_names(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | Sequence[str | int] | None = None,
    encoding: str | None = None,
) -> list[str]:
    """Return the names in a file's first full row."""
    options = ReadOptions(sheet=sheet, encoding=encoding)
    [names, *_], _ = read_tables([Path(path)], options, (), lambda source, _: source.header.names)
    return [name for name in names if name]


def read_tables[T](
    paths: Sequence[Path],
    options: ReadOptions,
    required_names: Sequence[str],
    read_table: Callable[[Source, TableOrigin], T],
    progress: Progress | None = None,
    copies: PipeCopies | None = None,
) -> tuple[list[T], list[str]]:
    """Apply `read_table` to each file or selected sheet, and return the results and all notes.

    Errors are prefixed with the table's name, and so are notes if there are several tables.
    """
    progress, copies = progress or Progress(), PipeCopies() if copies is None else copies
    results, named_notes = [], []
    for path in paths:
        name = progress.name = get_display_name(path)
        try:
            with ExitStack() as stack:
                for sheet, source in _open_sources(path, options, required_names, progress, stack, copies):
                    name = progress.name if sheet is None else f"{progress.name}, sheet {sheet!r}"
                    origin = TableOrigin(path, sheet, name, [])
                    results.append(read_table(source, origin))
                    named_notes += [(name, note) for note in (*source.notes, *origin.notes)]
                    name = progress.name
        except OSError as error:
            raise ValueError(f"{name}: {error.strerror}") from error
        except ValueError as error:
            raise add_error_prefix(f"{name}: ", error) from error
    return results, [Message(f"{name}: ", note) if len(results) > 1 else note for name, note in named_notes]


def _open_sources(
    path: Path,
    options: ReadOptions,
    required_names: Sequence[str],
    progress: Progress,
    stack: ExitStack,
    copies: PipeCopies,
) -> Iterator[tuple[str | None, Source]]:
    if path != STANDARD_INPUT and path.is_dir():
        raise ValueError(f"is a directory; name the files in it with a pattern like '{path / '*.csv'}'")
    if path not in copies:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        if path == STANDARD_INPUT or not file.seekable():
            copies[path] = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(file, copies[path])
    if path in copies:
        file = copies[path]
        file.seek(0)
    signature = file.read(4)
    file.seek(0)
    progress.fraction = 0.0
    if signature in _WORKBOOK_SIGNATURES:
        yield from excel.open_sheets(file, options, required_names)
    elif options.sheet is not None:
        raise ValueError(f"is not a workbook, so it has no sheet {options.sheet!r}")
    elif signature == b"PAR1":
        yield None, local_frames.open_parquet(file)
    elif is_json(reader := TextReader(file, options.encoding, progress)):
        yield None, open_json(reader, options, required_names)
    else:
        yield None, CsvSource(reader, options, required_names)
