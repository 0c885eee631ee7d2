# mypy: disable-error-code="overload-overlap"
"""Conjugate updating: every supported likelihood reduces to counts of successes and failures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import (
    AxisLabels,
    align_labels,
    append_axis,
    attach_labels,
    merge_labels,
    slice_labels,
)
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import FloatArray, Values, as_counts, get_broadcast_shape
from betabayes.distributions import sequences
from betabayes.distributions.generic_types import AnySelfT, ArraySelfT, Scalar, ValueT

type _Sample = Scalar | Sequence[Scalar]


class ConjugatePrior(ABC, Generic[ValueT, ArraySelfT, AnySelfT]):  # noqa: UP046
    """An indexable array of priors whose posteriors have the same class."""

    __slots__ = ("_labels",)

    _labels: AxisLabels  # from pandas or xarray arguments; later arguments must agree with them

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The array shape; () for one distribution."""

    @abstractmethod
    def _add_counts(self, successes: Values, failures: Values) -> Self: ...

    @abstractmethod
    def _compute_log_evidence(self, successes: Values, failures: Values) -> Values: ...

    @abstractmethod
    def _get_item(self, index: Any) -> Self: ...

    @overload
    def update(
        self, *, successes: Scalar, trials: Scalar | None = ..., failures: Scalar | None = ...
    ) -> Self: ...
    @overload
    def update(
        self, *, successes: ArrayLike, trials: ArrayLike | None = None, failures: ArrayLike | None = None
    ) -> ArraySelfT: ...
    def update(
        self, *, successes: ArrayLike, trials: ArrayLike | None = None, failures: ArrayLike | None = None
    ) -> Any:
        """Compute the posterior: add the successes to alpha and the failures to beta.

        Parameters
        ----------
        successes
            The number of successes, which may be fractional.
        trials
            The number of trials.
        failures
            The number of failures. Pass this or `trials`.

        Returns
        -------
        Beta or Mixture
            The posterior, of the same class as the prior.

        Raises
        ------
        ValueError
            If a count is negative, successes exceed trials, or not exactly one of `trials` and `failures` is
            given.

        Examples
        --------
        >>> Beta(2, 2).update(successes=20, trials=22)
        Beta(22, 4)
        """
        return self._update(successes, trials, failures)

    @overload
    def observe(self, outcomes: _Sample | Iterator[Scalar], *, trials: _Sample | None = None) -> Self: ...
    @overload
    def observe(self, outcomes: ArrayLike, *, trials: ArrayLike | None = None) -> AnySelfT: ...
    def observe(self, outcomes: Any, *, trials: Any = None) -> Any:
        """Compute the posterior after Bernoulli or binomial observations.

        Parameters
        ----------
        outcomes
            1 for a success and 0 for a failure, along the last axis.
        trials
            If given, each outcome is the number of successes in a batch of this size.

        Returns
        -------
        Beta or Mixture
            The posterior.

        Raises
        ------
        ValueError
            If an outcome is not 0 or 1, or exceeds `trials`.

        Examples
        --------
        >>> Beta(2, 2).observe([1, 1, 0, 1])
        Beta(5, 3)
        """
        labels = merge_labels(self._labels, align_labels(outcomes=outcomes, trials=trials)[:-1])
        successes, failures = sequences.sum_outcomes(outcomes, trials)
        return attach_labels(self.update(successes=successes, failures=failures), labels)

    @overload
    def observe_waits(
        self, *, trials: _Sample | None = None, failures: _Sample | None = None, successes: _Sample = 1
    ) -> Self: ...
    @overload
    def observe_waits(
        self, *, trials: ArrayLike | None = None, failures: ArrayLike | None = None, successes: ArrayLike = 1
    ) -> AnySelfT: ...
    def observe_waits(self, *, trials: Any = None, failures: Any = None, successes: Any = 1) -> Any:
        """Compute the posterior after geometric or negative binomial waiting times.

        Parameters
        ----------
        trials
            Waiting times along the last axis, including the successes.
        failures
            Waiting times along the last axis, excluding the successes. Pass this or `trials`.
        successes
            The number of successes that ends each waiting time.

        Returns
        -------
        Beta or Mixture
            The posterior.

        Raises
        ------
        ValueError
            If a count is negative, successes exceed trials, or not exactly one of `trials` and `failures` is
            given.

        Examples
        --------
        >>> Beta(1, 1).observe_waits(trials=[3, 1])
        Beta(3, 3)
        """
        data_labels = align_labels(successes=successes, trials=trials, failures=failures)
        labels = merge_labels(self._labels, data_labels[:-1])
        successes, failures = sequences.sum_waiting_times(successes, trials, failures)
        return attach_labels(self.update(successes=successes, failures=failures), labels)

    def stepwise(
        self,
        outcomes: ArrayLike | None = None,
        *,
        successes: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        failures: ArrayLike | None = None,
        forget: ArrayLike = 0.0,
    ) -> ArraySelfT:
        """Compute the posterior after each outcome or batch of counts.

        Parameters
        ----------
        outcomes
            1 for a success and 0 for a failure, along the last axis. Pass this or `successes`.
        successes
            The number of successes, which may be fractional.
        trials
            The number of trials.
        failures
            The number of failures. Pass this or `trials`.
        forget
            The fraction of their weight that earlier data lose at each step. The prior is not discounted.

        Returns
        -------
        Beta or Mixture
            The posteriors, along a new last axis.

        Raises
        ------
        ValueError
            If the outcomes or counts are invalid, or `forget` is outside [0, 1].

        Examples
        --------
        >>> Beta(1, 1).stepwise([0, 1, 1, 0])
        Beta([1, 2, 3, 3], [2, 2, 2, 3])
        """
        labels = merge_labels(
            append_axis(align_labels(prior=self, forget=forget)),
            align_labels(outcomes=outcomes, successes=successes, trials=trials, failures=failures),
        )
        successes, failures = sequences.accumulate_counts(outcomes, successes, trials, failures, forget)
        prior: Any = self[..., np.newaxis] if self.shape else self
        return attach_labels(prior.update(successes=successes, failures=failures), labels)

    @overload
    def marginal_likelihood(
        self,
        *,
        successes: Scalar,
        trials: Scalar | None = ...,
        failures: Scalar | None = ...,
        log: bool = ...,
    ) -> ValueT: ...
    @overload
    def marginal_likelihood(
        self,
        *,
        successes: ArrayLike,
        trials: ArrayLike | None = None,
        failures: ArrayLike | None = None,
        log: bool = False,
    ) -> FloatArray: ...
    def marginal_likelihood(
        self,
        *,
        successes: ArrayLike,
        trials: ArrayLike | None = None,
        failures: ArrayLike | None = None,
        log: bool = False,
    ) -> Values:
        """Compute the prior predictive probability of the counts.

        Parameters
        ----------
        successes
            The number of successes, which may be fractional.
        trials
            The number of trials.
        failures
            The number of failures. Pass this or `trials`.
        log
            If True, return the logarithm.

        Returns
        -------
        float or ndarray
            The probability, including the binomial coefficient.

        Raises
        ------
        ValueError
            If a count is negative, successes exceed trials, or not exactly one of `trials` and `failures` is
            given.

        Examples
        --------
        >>> Beta(1, 41).marginal_likelihood(successes=2, trials=5)
        0.009003...
        """
        if self._labels:
            align_labels(prior=self, successes=successes, trials=trials, failures=failures)
        log_evidence = self._compute_log_evidence(*self._as_counts(successes, trials, failures))
        return log_evidence if log else unwrap_scalar(np.exp(log_evidence))

    def _update(self, successes: Any, trials: Any, failures: Any) -> Self:
        posterior = self._add_counts(*self._as_counts(successes, trials, failures))
        if posterior.shape:
            posterior._labels = align_labels(
                prior=self, successes=successes, trials=trials, failures=failures
            )
        return posterior

    def _as_counts(self, successes: Any, trials: Any, failures: Any) -> tuple[Values, Values]:
        successes, failures = as_counts(successes, trials, failures)
        if self.shape and not {np.shape(successes), np.shape(failures)} <= {(), self.shape}:
            get_broadcast_shape(
                prior=np.broadcast_to(0.0, self.shape), successes=successes, failures=failures
            )
        return successes, failures

    def __len__(self) -> int:
        """Return the length of the first axis.

        Returns
        -------
        int
            `shape[0]`.

        Raises
        ------
        TypeError
            If the distribution is not an array.
        """
        if not self.shape:
            raise TypeError(f"{self!r} is one distribution, not an array of them")
        return self.shape[0]

    def __getitem__(self, index: Any) -> AnySelfT:
        """Return the distributions at a NumPy `index`.

        Returns
        -------
        Beta or Mixture
            One distribution, or an array of them.
        """
        len(self)  # raises TypeError for a scalar distribution
        item: Any = self._get_item(index)
        if self._labels:
            item._labels = slice_labels(self._labels, len(self.shape), index)
        return item

    def __iter__(self) -> Iterator[AnySelfT]:
        """Return an iterator over the first axis.

        Returns
        -------
        iterator
            `self[0]`, `self[1]` and so on.
        """
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        """Prevent truth tests from calling `__len__`, which a scalar distribution rejects.

        Returns
        -------
        bool
            Always True.
        """
        return True
