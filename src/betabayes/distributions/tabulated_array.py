"""Several tabulated posteriors behind the vectorized interface of an array of Betas."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.validation import FloatArray
from betabayes.distributions.tabulated import TabulatedRate


class TabulatedRates(tuple[TabulatedRate, ...]):
    """A tuple of posteriors, whose methods return arrays with one element for each, along the last axis."""

    __slots__ = ()

    def mean(self) -> FloatArray:
        return self._map_elements(TabulatedRate.mean)

    def std(self) -> FloatArray:
        return self._map_elements(TabulatedRate.std)

    def cdf(self, x: ArrayLike) -> FloatArray:
        return self._map_arguments(TabulatedRate.cdf, x)

    def sf(self, x: ArrayLike) -> FloatArray:
        return self._map_arguments(TabulatedRate.sf, x)

    def prob(self, *, above: float | None = None, below: float | None = None) -> FloatArray:
        return self._map_elements(lambda item: item.prob(above=above, below=below))

    def interval(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        low, high = self._map_elements(lambda item: item.interval(level))
        return low, high

    def hdi(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        low, high = self._map_elements(lambda item: item.hdi(level))
        return low, high

    def _map_elements(self, function: Callable[[TabulatedRate], Any]) -> FloatArray:
        return np.stack(list(map(function, self)), -1)

    def _map_arguments(self, method: Callable[..., Any], x: ArrayLike) -> FloatArray:
        points = np.broadcast_to(x, np.broadcast_shapes(np.shape(x), (len(self),)))
        columns: Iterable[Any] = np.moveaxis(points, -1, 0)
        return np.stack(list(map(method, self, columns)), -1)
