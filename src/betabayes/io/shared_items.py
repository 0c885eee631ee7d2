"""Find a column of item labels that the arms share, which makes their outcomes dependent."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from betabayes.core.counts import Counts
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.header import normalize_name
from betabayes.io.sources.files import STANDARD_INPUT, read_column_names
from betabayes.io.tally import tally_files

_ITEM_NAME = re.compile(
    r"(.*\.)?((item|task|question|instance|problem|prompt|doc|example|(test ?)?case|query|sample)"
    r" ?(id|name|index|idx)?|id)"
)
_IDENTIFIER_NAME = re.compile(r".*(id|index|idx|name|key)|subject|patient|user|participant")
_MIN_SHARED_COUNT = 10
# Each candidate costs one more read of the files, so their number and size are limited.
_MAX_CANDIDATES = 3
_MAX_BYTES, _MAX_BYTES_WITHOUT_ITEM_NAME = 200_000_000, 2_000_000


class SharedItems(NamedTuple):
    column: str
    item_count: int


def find_shared_items(paths: Sequence[Path], options: ReadOptions, counts: Counts) -> SharedItems | None:
    """Return a column in which most labels occur in every arm of `counts`, the tally of `paths`."""
    if not paths or any(path == STANDARD_INPUT or not path.is_file() for path in paths):
        return None
    for column in _list_candidates(paths, options, counts)[:_MAX_CANDIDATES]:
        with suppress(ValueError):  # the column is not readable as labels
            by_item = tally_files(paths, replace(options, by=column)).counts
            labels_by_arm_count = Counter(Counter(by_item.names).values())
            shared_count = labels_by_arm_count[len(set(counts.arms or ()))]
            # A segment or a sample index has fewer labels than trials per label.
            if shared_count >= max(_MIN_SHARED_COUNT, labels_by_arm_count.total() / 2, by_item.trials.mean()):
                return SharedItems(column, shared_count)
    return None


def _list_candidates(paths: Sequence[Path], options: ReadOptions, counts: Counts) -> list[str]:
    """Return the columns named like items, then, if the arms have equal trials, other identifiers."""
    if (byte_count := sum(path.stat().st_size for path in paths)) > _MAX_BYTES:
        return []
    used_names = set(map(normalize_name, (*options.count_columns, *options.get_values("arm"))))
    try:
        names = read_column_names(paths[0], sheet=options.sheet, encoding=options.encoding)
    except ValueError:  # the header cannot be found without the other options
        return []
    names = [name for name in names if normalize_name(name) not in used_names]
    candidates = [name for name in names if _ITEM_NAME.fullmatch(normalize_name(name))]
    trials_by_arm = Counter[str]()
    for arm, trials in zip(counts.arms or (), counts.trials.tolist(), strict=True):
        trials_by_arm[arm] += trials
    if len(set(trials_by_arm.values())) == 1 and byte_count <= _MAX_BYTES_WITHOUT_ITEM_NAME:
        candidates += [name for name in names if _IDENTIFIER_NAME.fullmatch(normalize_name(name))]
    return list(dict.fromkeys(candidates))
