"""The Beta kernels as functions of floats or arrays. Callers must validate the arguments."""

from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.beta import (
    cdf,
    hdi,
    interval_probability,
    kl_divergence,
    moments,
    pdf,
    ppf,
    sampling,
    sort_keys,
)
from betabayes.kernels.comparison import contrast_cdf, contrast_ppf

compute_pdf = Elementwise(pdf.compute_pdf, cost=0.4)
compute_cdf = Elementwise(cdf.compute_cdf, sort_key=sort_keys.compute_cdf_key)
compute_ppf = Elementwise(ppf.compute_ppf, cost=3.0, sort_key=sort_keys.compute_ppf_key)
compute_interval_probability = Elementwise(interval_probability.compute_interval_probability, cost=4.0)
find_equal_density_points = Elementwise(hdi.find_equal_density_points, cost=15.0)
draw_samples = Elementwise(
    sampling.draw_sample, cost=0.4, indexed=True, sort_key=sort_keys.compute_sampling_key
)
compute_log_beta = Elementwise(pdf.compute_log_beta, cost=0.4)
compute_kl_divergence = Elementwise(kl_divergence.compute_kl_divergence)
compute_contrast_cdf = Elementwise(contrast_cdf.compute_contrast_cdf, cost=50.0)
compute_contrast_ppf = Elementwise(contrast_ppf.compute_contrast_ppf, cost=150.0)

compute_mean = Elementwise(moments.compute_mean, cost=0.05)
compute_variance = Elementwise(moments.compute_variance, cost=0.05)
compute_standard_deviation = Elementwise(moments.compute_standard_deviation, cost=0.1)
compute_mode = Elementwise(moments.compute_mode, cost=0.05)
compute_skewness = Elementwise(moments.compute_skewness, cost=0.1)
compute_excess_kurtosis = Elementwise(moments.compute_excess_kurtosis, cost=0.1)
