# mypy: disable-error-code="overload-overlap"
"""The base class of rate and count distributions: their summary statistics and sampling."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Literal, overload

from betabayes.core.validation import FloatArray, Seed, Values, as_size
from betabayes.distributions.generic_types import SampleSize, ValueT

_MOMENT_NAMES = {"m": "mean", "v": "variance", "s": "skewness", "k": "kurtosis"}


class Distribution(ABC, Generic[ValueT]):  # noqa: UP046 (the type variables have defaults)
    """An immutable univariate distribution, or an array of them."""

    __slots__ = ()

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one distribution."""

    @abstractmethod
    def ppf(self, p: float) -> ValueT:
        """Compute the quantile at probability `p`."""

    @abstractmethod
    def _compute_statistic(self, name: str) -> Values:
        """Compute the "mean", "variance", "standard_deviation", "skewness" or "kurtosis"."""

    @abstractmethod
    def _draw_samples(self, size: tuple[int, ...], rng: Seed) -> Values:
        """Draw an array of shape `size + self.shape`."""

    def mean(self) -> ValueT:
        """Compute the mean.

        Returns
        -------
        float or ndarray
            Infinite for a `BetaNegativeBinomial` with alpha <= 1.

        Examples
        --------
        >>> Beta(2, 3).mean()
        0.4
        """
        return self._compute_statistic("mean")

    def var(self) -> ValueT:
        """Compute the variance.

        Returns
        -------
        float or ndarray
            Infinite for a `BetaNegativeBinomial` with alpha <= 2.

        Examples
        --------
        >>> Beta(1, 1).var()
        0.08333...
        """
        return self._compute_statistic("variance")

    def std(self) -> ValueT:
        """Compute the standard deviation.

        Returns
        -------
        float or ndarray
            The square root of the variance.

        Examples
        --------
        >>> Beta(1, 1).std()
        0.2886...
        """
        return self._compute_statistic("standard_deviation")

    def skewness(self) -> ValueT:
        """Compute the skewness.

        Returns
        -------
        float or ndarray
            Positive if the right tail is longer; NaN where it is undefined.

        Examples
        --------
        >>> Beta(2, 3).skewness()
        0.2857...
        """
        return self._compute_statistic("skewness")

    def kurtosis(self) -> ValueT:
        """Compute the excess kurtosis.

        Returns
        -------
        float or ndarray
            0 for a normal distribution; NaN where it is undefined.

        Examples
        --------
        >>> Beta(2, 3).kurtosis()
        -0.6428...
        """
        return self._compute_statistic("kurtosis")

    def median(self) -> ValueT:
        """Compute the median.

        Returns
        -------
        float or ndarray
            `ppf(0.5)`.

        Examples
        --------
        >>> Beta(2, 3).median()
        0.3857...
        """
        return self.ppf(0.5)

    @overload
    def stats(self, moments: Literal["mv"] = "mv") -> tuple[ValueT, ValueT]: ...
    @overload
    def stats(self, moments: Literal["m", "v", "s", "k"]) -> ValueT: ...
    @overload
    def stats(self, moments: str) -> tuple[ValueT, ...]: ...
    def stats(self, moments: str = "mv") -> Any:
        """Compute several statistics, as SciPy's `stats` does.

        Parameters
        ----------
        moments
            Any of the letters "m" (mean), "v" (variance), "s" (skewness) and "k" (excess kurtosis).

        Returns
        -------
        tuple, float or ndarray
            The statistics, always in the order "mvsk". A single one is not wrapped in a tuple.

        Raises
        ------
        ValueError
            If `moments` is empty or has another letter.

        Examples
        --------
        >>> Beta(1, 1).stats()
        (0.5, 0.08333...)
        """
        if not isinstance(moments, str) or not moments or not set(moments) <= _MOMENT_NAMES.keys():
            raise ValueError(f"moments must be a string of the letters m, v, s and k, not {moments!r:.60}")
        values = tuple(self._compute_statistic(name) for key, name in _MOMENT_NAMES.items() if key in moments)
        return values[0] if len(values) == 1 else values

    @overload
    def rvs(self, size: None = None, rng: Seed = None) -> ValueT: ...
    @overload
    def rvs(self, size: SampleSize, rng: Seed = None) -> FloatArray: ...
    def rvs(self, size: SampleSize | None = None, rng: Seed = None) -> Values:
        """Draw random samples.

        Parameters
        ----------
        size
            The number or shape of draws from each distribution. Default: one draw.
        rng
            A seed or a NumPy `Generator`.

        Returns
        -------
        float or ndarray
            Draws of shape `size + self.shape`. Successes are integers. Failure counts are floats, because
            they can overflow int64.

        Raises
        ------
        ValueError
            If `size` or `rng` is invalid.

        Examples
        --------
        >>> Beta([2, 5], 3).rvs(1000, rng=1).shape
        (1000, 2)
        """
        return self._draw_samples(as_size(size), rng)
