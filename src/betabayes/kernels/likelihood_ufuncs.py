"""The kernels of the binomial and marginal likelihoods, as functions of floats or arrays."""

from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.beta_binomial import likelihood
from betabayes.kernels.comparison import likelihood_interval

compute_log_rising_term = Elementwise(likelihood.compute_log_rising_term, cost=0.3)
compute_log_rising_derivatives = Elementwise(likelihood.compute_log_rising_derivatives, cost=0.3)
compute_deviances = Elementwise(likelihood.compute_deviances, cost=0.3)
find_likelihood_interval = Elementwise(likelihood_interval.find_likelihood_interval, cost=4.0)
