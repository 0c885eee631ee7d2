"""Reject pandas and xarray arguments whose labels disagree, because arrays are matched by position.

Neither library is imported here: an argument can have labels only if the caller has imported pandas.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from inspect import signature
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

_UNLABELED_TYPES = frozenset({float, int, bool, str, type(None), np.ndarray, np.float64})
_MAX_LISTED_LABELS = 6
_MAX_DIMENSIONS = 64


class LabeledAxis(NamedTuple):
    """One axis of the named `argument`: its xarray `dimension` and its pandas index, either may be None."""

    argument: str
    dimension: Hashable
    labels: Any


# The trailing axes of an array, which is how NumPy broadcasts. None stands for an axis without labels.
type AxisLabels = tuple[LabeledAxis | None, ...]


def align_labels(**arguments: Any) -> AxisLabels:
    """Return the labels of the broadcast arguments. Raise `ValueError` if two disagree along an axis.

    An argument is an array, a list of arrays, or a distribution with a `_labels` attribute.
    """
    merged: AxisLabels = ()
    if "pandas" in sys.modules:
        for name, value in arguments.items():
            if type(value) not in _UNLABELED_TYPES and (labels := _get_labels(name, value)):
                merged = merge_labels(merged, labels)
    return merged


def merge_labels(first: AxisLabels, second: AxisLabels) -> AxisLabels:
    """Return the labels of two broadcast arrays. Raise `ValueError` if they disagree along an axis."""
    if not first or not second:
        return first or second
    return tuple(_merge_axes(*pair) for pair in zip_longest(first[::-1], second[::-1]))[::-1]


def append_axis(labels: AxisLabels) -> AxisLabels:
    """Return the labels of `array[..., np.newaxis]`."""
    return (*labels, None) if labels else ()


def slice_labels(labels: AxisLabels, dimension_count: int, index: Any) -> AxisLabels:
    """Return the labels of `array[index]`. Only an index into the first axis alone preserves any."""
    if isinstance(index, tuple) or index is None or index is Ellipsis or np.ndim(index) > 1:
        return ()
    if len(labels) < dimension_count or (first := labels[0]) is None:
        return labels[1:] if len(labels) == dimension_count else labels
    if not isinstance(index, slice):
        positions = np.asarray(index)
        if positions.dtype == bool:
            merge_labels((first,), align_labels(index=index))
        if not positions.ndim:
            return labels[1:]
        index = positions if positions.size else slice(0)
    return (first if first.labels is None else first._replace(labels=first.labels[index]), *labels[1:])


def attach_labels[T](distribution: T, labels: AxisLabels) -> T:
    """Store `labels` in a newly constructed distribution, and return it."""
    if labels:
        object.__setattr__(distribution, "_labels", labels)
    return distribution


def require_alignment[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Apply `align_labels` to all arguments of `function`, and attach the labels to a returned distribution.

    To avoid the wrapper's overhead, the fastest scalar functions call `align_labels` instead.
    """

    @wraps(function)
    def call_aligned(*args: P.args, **kwargs: P.kwargs) -> T:
        if "pandas" not in sys.modules or not any(map(_may_have_labels, chain(args, kwargs.values()))):
            return function(*args, **kwargs)
        arguments = dict(zip(signature(function).parameters, args, strict=False)) | kwargs
        labels = align_labels(**arguments)
        result = function(*args, **kwargs)
        return attach_labels(result, labels) if hasattr(type(result), "_labels") else result

    return call_aligned


def contains_instance(values: Sequence[Any], is_match: Callable[[type], bool]) -> bool:
    """Return whether nested lists or tuples hold an element whose type satisfies `is_match`."""
    for _ in range(_MAX_DIMENSIONS):
        types = set(map(type, values))
        if any(map(is_match, types)):
            return True
        if types.isdisjoint((list, tuple)):
            break
        values = list(chain.from_iterable(value for value in values if isinstance(value, list | tuple)))
    return False


def _is_labeled_type(cls: type) -> bool:
    return hasattr(cls, "_labels") or hasattr(cls, "axes") or hasattr(cls, "indexes")


def _may_have_labels(value: Any) -> bool:
    if type(value) in _UNLABELED_TYPES or isinstance(value, type):
        return False
    return bool(value._labels) if hasattr(type(value), "_labels") else True


def _get_labels(name: str, value: Any) -> AxisLabels:
    if hasattr(type(value), "_labels"):
        name = "distribution" if name == "self" else name
        return value._labels and tuple(axis and axis._replace(argument=name) for axis in value._labels)
    if isinstance(value, list | tuple):
        if not contains_instance(value, _is_labeled_type):
            return ()
        return align_labels(**{f"{name}[{index}]": element for index, element in enumerate(value)})
    pandas, xarray = sys.modules["pandas"], sys.modules.get("xarray")
    if isinstance(value, pandas.Series):
        return (LabeledAxis(name, None, value.index),)
    if isinstance(value, pandas.DataFrame):
        # A single column broadcasts, and its name identifies the variable, not an element.
        columns = LabeledAxis(name, None, value.columns) if value.shape[1] != 1 else None
        return LabeledAxis(name, None, value.index), columns
    if xarray and isinstance(value, xarray.DataArray):
        return tuple(LabeledAxis(name, dimension, value.indexes.get(dimension)) for dimension in value.dims)
    return ()


def _merge_axes(first: LabeledAxis | None, second: LabeledAxis | None) -> LabeledAxis | None:
    if first is None or second is None:
        return first or second
    if None not in (first.dimension, second.dimension) and first.dimension != second.dimension:
        raise ValueError(
            f"arrays are matched by position, but {first.argument} has dimension {first.dimension!r} where "
            f"{second.argument} has {second.dimension!r}; use xarray.broadcast to give them the same "
            "dimensions in the same order"
        )
    if first.labels is not None and second.labels is not None and not first.labels.equals(second.labels):
        raise ValueError(_describe_mismatch(first, second))
    merged = second if first.labels is None else first
    return merged._replace(dimension=second.dimension if first.dimension is None else first.dimension)


def _describe_mismatch(first: LabeledAxis, second: LabeledAxis) -> str:
    pairs = zip_longest(map(repr, first.labels), map(repr, second.labels))
    mismatch = next((index for index, (left, right) in enumerate(pairs) if left != right), 0)
    start = 0 if mismatch < _MAX_LISTED_LABELS else mismatch

    def format_labels(axis: LabeledAxis) -> str:
        end = start + _MAX_LISTED_LABELS
        texts = [f"{label!r:.60}" for label in axis.labels[start:end]]
        return f"[{', '.join(['...'] * (start > 0) + texts + ['...'] * (end < len(axis.labels)))}]"

    return (
        f"arrays are matched by position, but the labels of {first.argument}, {format_labels(first)}, and of "
        f"{second.argument}, {format_labels(second)}, differ at index {mismatch}; align them with "
        ".reindex_like(), or pass .to_numpy() to ignore the labels"
    )
