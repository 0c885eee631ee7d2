"""The elementwise functions, each with its peers."""

import math

import numpy as np
from scipy import optimize, special, stats

import betabayes as bb
from benchmarks.peers import PEERS
from benchmarks.priors import fit_quantiles_with_tuned_scipy
from betabayes import Beta

GENERATOR = np.random.default_rng(0)


def build_mixture(a, b):
    return bb.Mixture([Beta(a, b), Beta(1, 1)], [0.9, 0.1])


def match_moments_with_scipy(a, b, x):
    concentration = x * (1 - x) / (0.1 * x * (1 - x)) ** 2 - 1
    return stats.beta.std(x * concentration, (1 - x) * concentration)


def bind_method(name):
    return lambda a, b, x: getattr(Beta(a, b), name)(x)


def bind_statistic(name):
    return lambda a, b, x: getattr(Beta(a, b), name)()


def bind_scipy_statistic(name, **options):
    return lambda a, b, x: getattr(stats.beta, name)(a, b, **options)


def scale_to_count(x):
    return np.floor(100 * x)


def compute_hdi_with_scipy(a, b, x):
    def compute_width(below):
        return np.ptp(special.betaincinv(a + 1, b + 1, [below, below + 0.95]))

    return optimize.minimize_scalar(compute_width, bounds=(0, 0.05))


def compute_mixture_ppf_with_scipy(a, b, p):
    return optimize.brentq(lambda x: 0.9 * special.betainc(a, b, x) + 0.1 * x - p, 0, 1)


def fit_mode_bound_with_scipy(a, b, x):
    def compute_residual(concentration):
        return special.betainc(1 + 0.4 * x * concentration, 1 + (1 - 0.4 * x) * concentration, 0.8 * x) - 0.95

    return optimize.brentq(compute_residual, 0, 1e15)


def compute_kl_with_scipy(a, b, c=2, d=3):
    digamma_terms = (a - c) * special.psi(a) + (b - d) * special.psi(b) - (a + b - c - d) * special.psi(a + b)
    return special.betaln(c, d) - special.betaln(a, b) + digamma_terms


def update_mixture_with_scipy(a, b, x):
    successes = scale_to_count(x)
    weight = 0.9 * stats.betabinom.pmf(successes, 100, a, b)
    weight = weight / (weight + 0.1 / 101)
    return weight * (a + successes) / (a + b + 100) + (1 - weight) * (1 + successes) / 102


def build_interval(a, b):
    """Return a feasible 90% interval near the mean."""
    mean = a / (a + b)
    return 0.8 * mean, 0.1 + 0.9 * mean


def bind_predictive_pair(name, transform, peer, **horizon):
    (size,) = horizon.values()
    return (
        lambda a, b, x: getattr(Beta(a, b).predictive(**horizon), name)(transform(x)),
        lambda a, b, x: getattr(peer, name)(transform(x), size, a, b),
    )


# name: (betabayes, peers...). Each takes two shapes and an x in (0, 1).
CASES = {
    **{name: (bind_method(name), *peers) for name, peers in PEERS.items() if name != "rvs"},
    "logsf": (bind_method("logsf"), lambda a, b, x: np.log(special.betaincc(a, b, x))),
    "isf": (bind_method("isf"), special.betainccinv),
    "prob": (
        lambda a, b, x: Beta(a, b).prob(above=0.5 * x, below=x),
        lambda a, b, x: special.betainc(a, b, x) - special.betainc(a, b, 0.5 * x),
    ),
    "interval": (
        lambda a, b, x: Beta(a, b).interval(x),
        lambda a, b, x: (special.betaincinv(a, b, 0.5 - 0.5 * x), special.betainccinv(a, b, 0.5 - 0.5 * x)),
    ),
    "rvs": (
        lambda a, b, x: Beta(a, b).rvs(None if np.ndim(a) else np.shape(x), rng=GENERATOR),
        lambda a, b, x: GENERATOR.beta(a, b, np.shape(x) or None),
    ),
    "pbeta": (lambda a, b, x: bb.pbeta(x, a, b), *PEERS["cdf"]),
    "dbeta": (lambda a, b, x: bb.dbeta(x, a, b), *PEERS["pdf"]),
    "qbeta": (lambda a, b, x: bb.qbeta(x, a, b), *PEERS["ppf"]),
    "update": (
        lambda a, b, x: Beta(a, b).update(successes=scale_to_count(x), trials=100).mean(),
        lambda a, b, x: stats.beta.mean(a + scale_to_count(x), b + 100 - scale_to_count(x)),
    ),
    "from_mean_sd": (lambda a, b, x: Beta.from_mean_sd(x, 0.1 * x * (1 - x)).std(), match_moments_with_scipy),
    "likelihood": (
        lambda a, b, x: bb.likelihood(x, successes=np.floor(a), trials=200),
        lambda a, b, x: stats.binom.pmf(np.floor(a), 200, x),
    ),
    "bayes_factor": (
        lambda a, b, x: bb.bayes_factor(Beta(a, b), 0.5, successes=scale_to_count(x), trials=100),
        lambda a, b, x: (
            stats.betabinom.pmf(scale_to_count(x), 100, a, b) / stats.binom.pmf(scale_to_count(x), 100, 0.5)
        ),
    ),
    "marginal_likelihood": (
        lambda a, b, x: Beta(a, b).marginal_likelihood(successes=scale_to_count(x), trials=100),
        lambda a, b, x: stats.betabinom.pmf(scale_to_count(x), 100, a, b),
    ),
    **{
        f"predictive {name}": bind_predictive_pair(name, transform, stats.betabinom, trials=100)
        for name, transform in (
            ("pmf", scale_to_count),
            ("logpmf", scale_to_count),
            ("cdf", scale_to_count),
            ("sf", scale_to_count),
            ("ppf", abs),
        )
    },
    **{
        f"waiting {name}": bind_predictive_pair(name, scale_to_count, stats.betanbinom, successes=3)
        for name in ("logpmf", "cdf")
    },
    "Mixture pdf": (
        lambda a, b, x: build_mixture(a, b).pdf(x),
        lambda a, b, x: 0.9 * stats.beta.pdf(x, a, b) + 0.1 * stats.beta.pdf(x, 1, 1),
    ),
    "Mixture ppf": (lambda a, b, x: build_mixture(a, b).ppf(x), np.vectorize(compute_mixture_ppf_with_scipy)),
    "Mixture update": (
        lambda a, b, x: build_mixture(a, b).update(successes=scale_to_count(x), trials=100).mean(),
        update_mixture_with_scipy,
    ),
    "Mixture cdf": (
        lambda a, b, x: build_mixture(a, b).cdf(x),
        lambda a, b, x: 0.9 * stats.beta.cdf(x, a, b) + 0.1 * stats.beta.cdf(x, 1, 1),
    ),
}
# These have no case of shared shapes.
STATISTICS = {
    **{
        name: (bind_statistic(name), bind_scipy_statistic(name))
        for name in ("mean", "var", "std", "median", "entropy")
    },
    "skewness": (bind_statistic("skewness"), bind_scipy_statistic("stats", moments="s")),
    "kurtosis": (bind_statistic("kurtosis"), bind_scipy_statistic("stats", moments="k")),
    "mode": (
        bind_statistic("mode"),
        lambda a, b, x: np.where((a > 1) & (b > 1), (a - 1) / (a + b - 2), np.nan),
    ),
    "moment": (lambda a, b, x: Beta(a, b).moment(3), lambda a, b, x: stats.beta.moment(3, a, b)),
    "expect": (
        lambda a, b, x: Beta(a, b).expect(math.sqrt),
        np.vectorize(lambda a, b, x: stats.beta.expect(math.sqrt, (a, b))),
    ),
    "kl": (lambda a, b, x: Beta(a, b).kl(Beta(2, 3)), lambda a, b, x: compute_kl_with_scipy(a, b)),
    "hdi": (lambda a, b, x: Beta(a + 1, b + 1).hdi(), np.vectorize(compute_hdi_with_scipy, otypes=[object])),
    "rbeta": (
        lambda a, b, x: bb.rbeta(np.size(a), a, b, rng=GENERATOR),
        lambda a, b, x: GENERATOR.beta(a, b),
    ),
    "predictive rvs": (
        lambda a, b, x: Beta(a, b).predictive(trials=100).rvs(rng=GENERATOR),
        lambda a, b, x: GENERATOR.binomial(100, GENERATOR.beta(a, b)),
    ),
    "from_interval": (
        lambda a, b, x: Beta.from_interval(*build_interval(a, b), 0.9),
        np.vectorize(lambda a, b, x: fit_quantiles_with_tuned_scipy(*build_interval(a, b)), otypes=[object]),
    ),
    "from_mode_bound": (
        lambda a, b, x: Beta.from_mode_bound(0.4 * x, below=0.8 * x, level=0.95),
        np.vectorize(fit_mode_bound_with_scipy),
    ),
    "log_beta": (lambda a, b, x: bb.log_beta(a, b), lambda a, b, x: special.betaln(a, b)),
}
