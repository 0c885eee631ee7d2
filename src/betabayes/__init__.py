"""Exact Bayesian answers about unknown rates."""

from betabayes.distributions.beta import Beta, log_beta
from betabayes.distributions.r_functions import dbeta, pbeta, qbeta, rbeta

__all__ = ["Beta", "dbeta", "log_beta", "pbeta", "qbeta", "rbeta"]
