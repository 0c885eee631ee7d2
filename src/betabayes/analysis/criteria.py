"""The options of a decision between arms, independent of the statistical model."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from betabayes.core.parsing import parse_proportion
from betabayes.core.validation import Values, as_scalar_level
from betabayes.distributions.contrast import Contrast

_POINTS_SUFFIX = re.compile(r"(pp|pts?|points?)\s*$", re.IGNORECASE)


class Margin(NamedTuple):
    """The minimum difference of interest: in rate units or, if `relative`, a fraction of the control rate."""

    size: float
    relative: bool


@dataclass(frozen=True)
class DecisionCriteria:
    """`level` is both the win threshold and the interval mass. `control=None` selects the default arm."""

    level: float = 0.95
    control: Hashable = None
    lower_is_better: bool = False
    margin: Margin | None = None

    @classmethod
    def from_arguments(
        cls, level: float, control: Hashable, lower_is_better: bool, margin: Margin | float | str | None
    ) -> DecisionCriteria:
        """Validate the keyword arguments of a public function."""
        parsed_margin = margin if margin is None or isinstance(margin, Margin) else parse_margin(str(margin))
        return cls(as_scalar_level(level), control, bool(lower_is_better), parsed_margin)


def parse_points(text: str) -> float:
    """Parse a difference between rates, written as "0.005", "0.5%" or "0.5pt"."""
    return parse_proportion(_POINTS_SUFFIX.sub("%", text))


def parse_margin(text: str) -> Margin:
    """Parse an absolute margin ("0.5pt", "0.005") or a relative one ("1%")."""
    try:
        return Margin(parse_points(text), relative=text.strip().endswith("%"))
    except ValueError:
        raise ValueError(
            f"margin must be above 0 and below 100%, not {text!r:.60}; "
            "write 0.5pt or 0.005 for half a point, or 1% for a fraction of the control's rate"
        ) from None


def compute_margin_probabilities(contrast: Contrast, size: float, lower_is_better: bool) -> dict[str, Values]:
    """Return the probabilities that `contrast` is better by more than `size`, within it, and worse."""
    upper_tail, lower_tail = contrast.sf(size), contrast.cdf(-size)
    return {
        "prob_better": lower_tail if lower_is_better else upper_tail,
        "prob_equivalent": contrast.prob(above=-size, below=size),
        "prob_worse": upper_tail if lower_is_better else lower_tail,
    }
