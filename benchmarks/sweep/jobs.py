"""The functions that take a whole data set, each with the script that it replaces."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import optimize, special, stats

import betabayes as bb
from benchmarks import compare
from benchmarks.many_rates import fit_by_lbfgs, simulate_counts
from betabayes import Beta

GENERATOR = np.random.default_rng(0)
DRAW_COUNT = 20_000  # for a peer that simulates; accurate to about two digits
MAX_SIZE = 10**7


def draw_outcomes(rng, size):
    return (rng.integers(0, 2, size),)


def draw_waiting_times(rng, size):
    return (rng.geometric(0.2, size),)


def draw_proportions(rng, size):
    return (rng.beta(3, 20, size),)


def draw_group_counts(rng, size):
    return simulate_counts(rng, size, 1000)


def draw_two_arm_tests(rng, size):
    return compare.generate_test_counts(rng, size, 2, 0.1)


def draw_lifetimes(rng, size):
    lifetimes = rng.geometric(rng.beta(1, 3, size))
    return np.minimum(lifetimes, 12), lifetimes <= 12


def draw_visit_frame(rng, size):
    return (pd.DataFrame({"arm": np.arange(size) % 3, "converted": rng.integers(0, 2, size)}),)


def draw_design(rng, size):
    return size, rng.uniform(0.1, 0.3)


def build_posteriors(successes, trials):
    return Beta(1, 1).update(successes=successes, trials=trials)


def map_over_tests(peer):
    return lambda successes, trials: list(map(peer, successes.T.tolist(), trials.T.tolist(), strict=False))


def select_arm_with_numpy(successes, trials):
    return GENERATOR.beta(1 + successes, 1 + trials - successes).argmax(0)


def shrink_with_scipy(successes, trials):
    a, b = np.exp(fit_by_lbfgs(successes, trials).x)
    return stats.beta.interval(0.95, a + successes, b + trials - successes)


def fit_churn_with_scipy(lifetimes, churned):
    pairs, weights = np.unique(2 * lifetimes + churned, return_counts=True)
    periods, has_churned = np.divmod(pairs, 2)

    def compute_loss(log_shapes):
        a, b = np.exp(log_shapes)
        return weights @ (special.betaln(a, b) - special.betaln(a + has_churned, b + periods - has_churned))

    return optimize.minimize(compute_loss, [0, 0], method="Nelder-Mead")


def tally_with_pandas(frame):
    return frame.groupby("arm")["converted"].agg(["sum", "size"]).to_numpy().T


def estimate_rates_with_pandas(frame):
    successes, trials = tally_with_pandas(frame)
    return pd.DataFrame(stats.beta.interval(0.95, 1 + successes, 1 + trials - successes))


def simulate_win_rates(size, rate, lift=1.0):
    """Simulate each arm's rate of exceeding 95% under the normal approximation."""
    a, b = (GENERATOR.binomial(size, p, DRAW_COUNT) + 1.0 for p in (rate, lift * rate))
    z = (b - a) / np.sqrt((a + b) * (1 - (a + b) / (2 * size + 4)))
    return np.mean(z > 1.645), np.mean(z < -1.645)


def plan_interval_with_scipy(size, rate):
    def compute_residual(n):
        return np.ptp(stats.beta.interval(0.95, 1 + rate * n, 1 + (1 - rate) * n)) - size**-0.5

    return optimize.brentq(compute_residual, 0, 1e12, xtol=0.5)


def bind_figure(draw):
    def render_figure(size, rate):
        figure = Figure()
        draw(figure.subplots(), rate * size, size)
        figure.savefig(io.BytesIO())

    return render_figure


def plot_with_matplotlib(ax, a, b):
    x = np.linspace(*stats.beta.interval(0.999, a, b), 500)
    ax.fill_between(x, stats.beta.pdf(x, a, b))


# name: (unit of size, minimum size, maximum size, input generator, betabayes, peers...)
JOBS = {
    "observe": (
        *("outcomes", 1, MAX_SIZE, draw_outcomes),
        lambda y: Beta(1, 1).observe(y).mean(),
        lambda y: stats.beta.mean(1 + y.sum(), 1 + len(y) - y.sum()),
    ),
    "observe_waits": (
        *("waits", 1, MAX_SIZE, draw_waiting_times),
        lambda n: Beta(1, 1).observe_waits(trials=n).mean(),
        lambda n: stats.beta.mean(1 + len(n), 1 + n.sum() - len(n)),
    ),
    "stepwise": (
        *("outcomes", 1, MAX_SIZE, draw_outcomes),
        lambda y: Beta(1, 1).stepwise(y).mean(),
        lambda y: stats.beta.mean(1 + y.cumsum(), 1 + (1 - y).cumsum()),
    ),
    "Beta.fit": (
        "values",
        10,
        MAX_SIZE,
        draw_proportions,
        Beta.fit,
        lambda x: stats.beta.fit(x, floc=0, fscale=1),
    ),
    "compare": (
        "tests",
        1,
        MAX_SIZE,
        draw_two_arm_tests,
        lambda s, n: bb.compare(build_posteriors(s, n)),
        map_over_tests(compare.run_peer),
    ),
    "traffic_shares": (
        *("tests", 1, MAX_SIZE, draw_two_arm_tests),
        lambda s, n: bb.traffic_shares(build_posteriors(s, n)),
        map_over_tests(compare.run_peer),
    ),
    "next_arm": (
        "tests",
        1,
        MAX_SIZE,
        draw_two_arm_tests,
        lambda s, n: bb.next_arm(build_posteriors(s, n)),
        select_arm_with_numpy,
    ),
    "fit_prior": (
        "groups",
        10,
        MAX_SIZE,
        draw_group_counts,
        lambda s, n: bb.fit_prior(successes=s, trials=n),
        fit_by_lbfgs,
    ),
    "shrink, fixed": (
        *("groups", 100, MAX_SIZE, draw_group_counts),
        lambda s, n: bb.shrink(successes=s, trials=n, method="fixed").interval(),
        shrink_with_scipy,
    ),
    "fit_churn": (
        *("customers", 100, MAX_SIZE, draw_lifetimes),
        lambda t, churned: bb.fit_churn(lifetimes=t, churned=churned),
        fit_churn_with_scipy,
    ),
    "tally": (
        "rows",
        10,
        MAX_SIZE,
        draw_visit_frame,
        lambda frame: bb.tally(frame, outcome="converted", by="arm"),
        tally_with_pandas,
    ),
    "rates": (
        "rows",
        10,
        MAX_SIZE,
        draw_visit_frame,
        lambda frame: bb.rates(frame, outcome="converted", by="arm"),
        estimate_rates_with_pandas,
    ),
    "compare_frame": (
        *("rows", 10, MAX_SIZE, draw_visit_frame),
        lambda frame: bb.compare_frame(frame, outcome="converted", arm="arm"),
        lambda frame: compare.run_peer(*tally_with_pandas(frame).tolist()),
    ),
    "rank_frame, fixed": (
        *("groups", 100, 10**6, draw_group_counts),
        lambda s, n: bb.rank_frame(pd.DataFrame({"s": s, "n": n}), successes="s", trials="n", method="fixed"),
        shrink_with_scipy,
    ),
    "decision_rates": (
        *("trials", 100, 10**6, draw_design),
        lambda size, rate: bb.decision_rates(rates=(rate, rate), looks=[size], threshold=0.95),
        simulate_win_rates,
    ),
    "chance_of_win": (
        *("trials", 100, 10_000, draw_design),
        lambda size, rate: bb.chance_of_win([Beta(100 * rate, 80), Beta(20, 80)], more_trials=size),
        lambda size, rate: simulate_win_rates(size, GENERATOR.beta(100 * rate, 80, DRAW_COUNT)),
    ),
    "plan": (
        *("trials", 100, 10**6, draw_design),
        lambda size, rate: bb.plan(rates=(rate, rate + 1.5 * size**-0.5)).trials_per_arm,
        lambda size, rate: optimize.bisect(
            lambda n: simulate_win_rates(int(n), rate, 1 + 1.5 * size**-0.5 / rate)[0] - 0.8,
            1,
            10 * size,
            rtol=0.01,
        ),
    ),
    "plan_interval": (
        *("trials", 100, MAX_SIZE, draw_design),
        lambda size, rate: bb.plan_interval(width=size**-0.5, rate=rate),
        plan_interval_with_scipy,
    ),
    "plot": (
        *("trials", 100, 10_000, draw_design),
        bind_figure(lambda ax, a, b: bb.plot(Beta(a, b), ax)),
        bind_figure(plot_with_matplotlib),
    ),
}
