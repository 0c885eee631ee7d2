"""Type variables and aliases from which type checkers infer float or array results."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

type Scalar = float | np.integer[Any] | np.floating[Any]
type SampleSize = int | tuple[int, ...]
type Region = list[tuple[float, float]]

if TYPE_CHECKING:
    # The type of a statistic: `float` for one distribution, and `FloatArray` for an array of them.
    ValueT = TypeVar("ValueT", covariant=True, default=Any)
    # A subclass's own type with array statistics, and with statistics of unknown dimension.
    ArraySelfT = TypeVar("ArraySelfT", covariant=True, default=Any)
    AnySelfT = TypeVar("AnySelfT", covariant=True, default=Any)
else:  # Python 3.12 has no `default` parameter
    ValueT, ArraySelfT, AnySelfT = map(TypeVar, ("ValueT", "ArraySelfT", "AnySelfT"))
