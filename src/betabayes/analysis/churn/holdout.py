"""The comparison of a projection with the periods that were held out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.validation import FloatArray


class Holdout(NamedTuple):
    """Survival in the periods that were excluded from the fit.

    Attributes
    ----------
    periods
        The held-out periods.
    observed, projected
        The Kaplan-Meier estimate and the model's survival in each.
    """

    periods: NDArray[np.intp]
    observed: FloatArray
    projected: FloatArray

    @property
    def errors(self) -> FloatArray:
        """Projected minus observed survival."""
        return self.projected - self.observed

    @property
    def max_error_index(self) -> int:
        """The index of the largest absolute error."""
        return int(np.argmax(np.abs(self.errors)))
