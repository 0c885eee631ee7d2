"""The posterior of the beta-binomial model of clusters.

Cluster rates are Beta(mean * concentration, (1 - mean) * concentration). The mean has a Beta prior, and the
intraclass correlation 1 / (1 + concentration) a uniform one. The coordinates are logit(mean) and
log(concentration), and each marginal density is tabulated from integrals over the other coordinate.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood, compute_shapes
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.density_table import tabulate_density
from betabayes.core.logit import compute_log_beta_kernel, split_logit
from betabayes.core.peak_quadrature import build_sinh_rule, integrate_peaks
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.distributions.mixture import Mixture
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.kernels.backends.dispatch import avoid_compilation

_SCAN_POINT_COUNT = 40
_SCAN_RANGE = (-25.0, 45.0)  # of log(concentration)
_SCAN_CUTOFF = 25.0  # log ratio to the largest mass
# Outside these ranges the density is negligible, and would overflow.
_LOG_CONCENTRATION_RANGE = (-70.0, 135.0)
_MAX_LOGIT = 300.0
_INITIAL_EDGES = np.array([-9.5, -2.5, 0.0, 2.5, 9.5])  # in standard deviations from the mean
_MAX_NARROW_SD = 0.08
_GRID_NODE_COUNT = 55
_MIN_GRID_WEIGHT = 1e-11
_MAX_RARE_RATE = 0.05
_MAX_INFLATION = 1.5  # of the posterior mean over the observed rate


class _Moments(NamedTuple):
    mean: float
    sd: float

    def get_initial_edges(self) -> FloatArray:
        """Return the first panels of a table. A narrow posterior is nearly normal, and needs only one."""
        return self.mean + self.sd * (_INITIAL_EDGES if self.sd > _MAX_NARROW_SD else _INITIAL_EDGES[[0, -1]])


class ClusterPosterior:
    """The joint posterior of one group's mean rate and correlation. Each attribute is computed on use.

    With `concentration_scale`, 1 / (1 + concentration / `concentration_scale`) has a Beta(1, 2) prior.
    A uniform one would give the mean a heavy upper tail.
    """

    def __init__(
        self, clusters: ClusterCounts, prior: Prior, concentration_scale: float | None = None
    ) -> None:
        self.clusters, self.prior, self._likelihood = clusters, prior, None
        self.is_rescaled, self._log_scale = bool(concentration_scale), np.log(concentration_scale or 1.0)
        with avoid_compilation():
            if clusters.cluster_count:
                failures = clusters.trials - clusters.successes
                self._likelihood = MarginalLikelihood(clusters.successes, failures, clusters.frequencies)
            self._logit, self._log_concentration = self._approximate_moments()

    @cached_property
    def rate(self) -> TabulatedRate:
        """The posterior of the mean rate over clusters."""

        def compute_log_marginal(logits: FloatArray) -> FloatArray:
            return integrate_peaks(
                lambda rows, points: self._compute_log_density(logits[rows], points),
                np.full(len(logits), self._log_concentration.mean),
                np.full(len(logits), self._log_concentration.sd),
            )

        edges = self._logit.get_initial_edges()
        return TabulatedRate(tabulate_density(compute_log_marginal, edges), "Mean rate over clusters")

    @cached_property
    def correlation(self) -> TabulatedRate:
        """The posterior of the intraclass correlation, whose log odds are -log(concentration)."""

        def compute_log_marginal(logits: FloatArray) -> FloatArray:
            log_concentrations = np.clip(-logits, *_LOG_CONCENTRATION_RANGE)
            log_integrals = integrate_peaks(
                lambda rows, points: self._compute_log_density(points, log_concentrations[rows]),
                *self._find_conditional_modes(log_concentrations),
            )
            return log_integrals - np.abs(logits + log_concentrations)

        edges = -self._log_concentration.get_initial_edges()
        return TabulatedRate(tabulate_density(compute_log_marginal, edges), "Intraclass correlation")

    @property
    def observed_mean(self) -> float:
        """The mean of the clusters' observed rates. There must be a cluster."""
        clusters = self.clusters
        return float(np.average(clusters.successes / clusters.trials, weights=clusters.frequencies))

    def excludes_observed_rate(self) -> bool:
        """Return whether the 95% interval is beyond both the observed mean and the pooled rate."""
        clusters = self.clusters
        successes, trials = (clusters.frequencies @ x for x in (clusters.successes, clusters.trials))
        if not 0 < successes < trials:
            return False
        rates, (low, high) = (self.observed_mean, float(successes / trials)), self.rate.interval(0.95)
        return bool(min(rates) > high or max(rates) < low)

    @cached_property
    def rescaled(self) -> ClusterPosterior:
        """This posterior or, if its prior inflates the rate of a rare outcome, one with a scale-aware prior.

        At a rate p, a uniform correlation favors clusters that differ by far more than p, and so a mean far
        above every observed rate. The other prior favors differences of the order of p.
        """
        clusters = self.clusters
        if not clusters.cluster_count or self.is_rescaled:
            return self
        observed = self.observed_mean
        mean = self.rate.mean() if observed < 0.5 else 1.0 - self.rate.mean()
        rare_rate = max(min(observed, 1.0 - observed), 0.5 / float(clusters.frequencies @ clusters.trials))
        if rare_rate > _MAX_RARE_RATE or mean < _MAX_INFLATION * rare_rate:
            return self
        return ClusterPosterior(clusters, self.prior, 0.5 / rare_rate)

    @property
    def effective_trials(self) -> float:
        return float(self._trial_weights @ self.clusters.trials)

    def compute_weighted_rate(self) -> float:
        """Return the observed rate with each cluster weighted by its effective size, or 0 without trials."""
        return float(self._trial_weights @ self.clusters.successes) / (self.effective_trials or 1.0)

    @cached_property
    def _trial_weights(self) -> FloatArray:
        """The frequency of each row of `clusters` over its design effect."""
        return self.clusters.frequencies / (1.0 + (self.clusters.trials - 1.0) * self.correlation.mean())

    @property
    def pooled(self) -> Beta[float]:
        successes, trials = (
            float(self.clusters.frequencies @ x) for x in (self.clusters.successes, self.clusters.trials)
        )
        return Beta(self.prior.alpha, self.prior.beta).update(successes=successes, trials=trials)

    @cached_property
    def new_cluster(self) -> Mixture[float]:
        """The distribution of a new cluster's rate, with a component for each node of a quadrature rule."""
        offsets, log_weights = build_sinh_rule(_GRID_NODE_COUNT)
        rows = self._log_concentration.mean + self._log_concentration.sd * offsets
        modes, scales = self._find_conditional_modes(np.clip(rows, *_LOG_CONCENTRATION_RANGE))
        logits, log_concentrations = (
            (modes[:, None] + np.outer(scales, offsets)).ravel(),
            rows.repeat(len(rows)),
        )
        log_masses = self._compute_log_density(logits, log_concentrations)
        log_masses += np.add.outer(log_weights + np.log(scales), log_weights).ravel()
        weights = np.exp(log_masses - log_masses.max())
        is_kept = weights > _MIN_GRID_WEIGHT
        components = Beta(*compute_shapes(logits[is_kept], np.exp(log_concentrations[is_kept])))
        return Mixture(components, weights[is_kept])

    def _compute_log_density(self, logits: FloatArray, log_concentrations: FloatArray) -> FloatArray:
        """Return the unnormalized joint log density."""
        clipped_logits = np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT)
        clipped_logs = np.clip(log_concentrations, *_LOG_CONCENTRATION_RANGE)
        values = compute_log_beta_kernel(self.prior.alpha, self.prior.beta, *split_logit(clipped_logits))
        log_ratios = log_concentrations - self._log_scale
        values -= np.logaddexp(0.0, log_ratios) + (1 + self.is_rescaled) * np.logaddexp(0.0, -log_ratios)
        if self._likelihood:
            with avoid_compilation():
                values += self._likelihood.compute_log_likelihood(clipped_logits, np.exp(clipped_logs))
        return np.where(logits == clipped_logits, values, -np.inf)

    def _find_conditional_modes(self, log_concentrations: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the mode and the approximate standard deviation of logit(mean) at each concentration."""
        alpha, beta = self.prior.alpha, self.prior.beta
        if not self._likelihood:
            ones = np.ones(len(log_concentrations))
            return np.log(alpha / beta) * ones, np.sqrt(1.0 / alpha + 1.0 / beta) * ones
        with avoid_compilation():
            profile = self._likelihood.compute_profile(
                np.exp(log_concentrations),
                float(
                    np.log(alpha + self._likelihood.total_successes)
                    - np.log(beta + self._likelihood.total_failures)
                ),
                pseudocount=np.array([alpha, beta, 0.0]),
            )
        return profile.logit, profile.information**-0.5

    def _approximate_moments(self) -> tuple[_Moments, _Moments]:
        """Locate both coordinates by Laplace's method, narrowing a scan until it resolves the posterior."""
        low, high = _SCAN_RANGE
        while True:
            points, step = np.linspace(low, high, _SCAN_POINT_COUNT, retstep=True)
            modes, scales = self._find_conditional_modes(points)
            log_masses = self._compute_log_density(modes, points) + np.log(scales)
            significant = points[log_masses >= log_masses.max() - _SCAN_CUTOFF]
            if len(significant) > 7 or np.ptp(significant) > 0.4 * (high - low):
                break
            low, high = significant[0] - step, significant[-1] + step
        weights = np.exp(log_masses - log_masses.max())

        def compute_moments(values: FloatArray, variances: FloatArray | float) -> _Moments:
            mean = np.average(values, weights=weights)
            return _Moments(
                float(mean), float(np.average((values - mean) ** 2 + variances, weights=weights) ** 0.5)
            )

        return compute_moments(modes, scales**2), compute_moments(points, step**2 / 12.0)
