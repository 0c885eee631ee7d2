"""Validation of the options of `plot`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_hex

from betabayes.core.validation import as_float, as_probability, as_scalar, as_scalar_level
from betabayes.plotting.density import HighlightOptions
from betabayes.plotting.style import get_color

type DrawFunction = Callable[[Axes], None]


class PlotOptions:
    """The options that are not None. A plot takes each one that it uses, and the rest are errors.

    `owns_figure` is False if the caller passed an Axes.
    """

    def __init__(self, values: Mapping[str, Any], *, owns_figure: bool) -> None:
        self.owns_figure = owns_figure
        self._unused = {name: value for name, value in values.items() if value is not None}

    def __contains__(self, name: str) -> bool:
        return name in self._unused

    def take(self, name: str, default: Any = None) -> Any:
        """Remove the option `name` and return its value, or `default` if it was not passed."""
        return self._unused.pop(name, default)

    def take_kind(self, *choices: str) -> str:
        """Take `kind`, which must be one of `choices` and defaults to the first."""
        kind = self.take("kind", choices[0])
        if not isinstance(kind, str) or kind not in choices:
            valid_kinds = " or ".join(map(repr, dict.fromkeys(choices)))
            raise ValueError(f"kind must be {valid_kinds} for this plot, not {kind!r}")
        return kind

    def take_level(self) -> float:
        return as_scalar_level(self.take("level", 0.95))

    def take_highlight(self, is_rate: bool = True) -> HighlightOptions:
        """Take `level`, `above` and `below`. If `is_rate`, the bounds must be in [0, 1]."""
        above, below = self._take_bound("above", is_rate), self._take_bound("below", is_rate)
        return HighlightOptions(self.take_level(), above, below)

    def take_names(self, default: Sequence[Any]) -> Sequence[Any]:
        """Take `names`, which must have the length of `default`."""
        if "names" not in self:
            return default
        value = self.take("names")
        names = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        if len(names) != len(default):
            raise ValueError(f"names must have length {len(default):,}, not {len(names):,}")
        return names

    def take_colors(self, names: Sequence[Any]) -> list[str]:
        """Take `color` as one hex color for each of `names`, or none if it was not passed."""
        if "color" not in self:
            return []
        value = self.take("color")
        if isinstance(value, Mapping):
            if unknown_names := [name for name in value if name not in names]:
                raise ValueError(f"color has the key {unknown_names[0]!r}, which names no distribution")
            colors = [value.get(name, get_color(index)) for index, name in enumerate(names)]
        elif isinstance(value, str) or not np.iterable(value) or is_color_like(value):
            return [_convert_to_hex(value)] * len(names)
        elif len(colors := list(value)) != len(names):
            raise ValueError(f"color must be one color or have length {len(names):,}, not {len(colors):,}")
        return list(map(_convert_to_hex, colors))

    def check_all_used(self, subject: object) -> None:
        """Raise `ValueError` if the plot of `subject` did not take every option."""
        if self._unused:
            name = next(iter(self._unused))
            raise ValueError(f"{name} does not apply to this plot of a {type(subject).__name__}; remove it")

    def _take_bound(self, name: str, is_rate: bool) -> float | None:
        if name not in self:
            return None
        bound = as_scalar(name, (as_probability if is_rate else as_float)(name, self.take(name)))
        if not math.isfinite(bound):
            raise ValueError(f"{name} must be finite, not {bound}")
        return bound


def _convert_to_hex(color: Any) -> str:
    if not is_color_like(color):
        raise ValueError(f"color must be a Matplotlib color, such as 'gray' or '#0072b2', not {color!r:.60}")
    return to_hex(color)
