"""The fitting and beta-binomial kernels as functions of floats or arrays. Callers validate the arguments."""

from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.beta import quantile_fit, sample_statistics
from betabayes.kernels.beta_binomial import pmf, sampling

compute_beta_binomial_logpmf = Elementwise(pmf.compute_logpmf)
compute_beta_binomial_cdf = Elementwise(pmf.compute_cdf, cost=20.0)
draw_binomial = Elementwise(
    sampling.draw_binomial, cost=0.4, indexed=True, sort_key=sampling.compute_binomial_key
)
fit_two_quantiles = Elementwise(quantile_fit.fit_two_quantiles, cost=25.0)
compute_sample_deviations = Elementwise(sample_statistics.compute_sample_deviations, cost=0.3)
compute_fit_step = Elementwise(sample_statistics.compute_fit_step)
