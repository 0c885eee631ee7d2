"""The probability that the error-spending rule decides a comparison at each look.

Given the dates' margins, the bounds and the probabilities of crossing them are exact. The margins are random
too, so the result is a mean over sequences of them, which are stratified by their total.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from betabayes.analysis.planning.conditional_pmf import GridPmf, Margins, choose_grid_steps
from betabayes.analysis.planning.error_spending import compute_spending_bounds, standardize_totals
from betabayes.analysis.planning.validation import RatePair
from betabayes.core.validation import FloatArray, Values

_MAX_SEQUENCE_COUNT = 2048
_MAX_POOL_SIZE = 2**15
_MAX_DRAW_COUNT = 10**6  # per arm
_WORK_LIMIT = 4 * 10**6  # grid points, over all looks and sequences
_MAX_LOG_ODDS = 30.0


class SpendingOutcomes(NamedTuple):
    """The probability, of shape (2, looks), that each arm wins at a look, and the mean z-score that wins."""

    wins_at_look: FloatArray
    z_bounds: FloatArray


def compute_spending_outcomes(
    rates: RatePair, looks: Values, level: float, treatment_count: int
) -> SpendingOutcomes:
    """Evaluate the rule for a control and one treatment, whose cumulative sizes are the rows of `looks`."""
    margins = _sample_margins(rates, np.diff(looks, axis=0, prepend=0))
    lower, upper = compute_spending_bounds(margins, len(looks), level, treatment_count)
    with np.errstate(divide="ignore"):
        log_odds = np.clip(np.log(rates) - np.log1p(np.negative(rates)), -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    steps = choose_grid_steps(margins.compute_null_moments()[1].cumsum(1))
    pmf, wins_at_look = GridPmf.from_row_count(len(steps)), np.zeros((2, len(looks)))
    for look in range(len(looks)):
        pmf = pmf.add_table(margins.select_look(look), steps[:, look], log_odds[1] - log_odds[0])
        pmf, below, above = pmf.remove_tails(lower[:, look], upper[:, look])
        wins_at_look[:, look] = below.mean(), above.mean()
    z_bounds = standardize_totals(upper, margins)
    defined_counts = np.isfinite(z_bounds).sum(0)
    mean_z_bounds = np.nansum(z_bounds, 0) / np.where(defined_counts > 0, defined_counts, np.nan)
    return SpendingOutcomes(wins_at_look, mean_z_bounds)


def _sample_margins(rates: RatePair, trials: Values) -> Margins:
    """Draw a pool of sequences with a fixed seed, sort it by total successes, and keep evenly spaced ones."""
    look_count, totals = len(trials), trials.sum(0)
    variance = Margins(*np.append(totals, totals @ rates)).compute_null_moments()[1]
    width = 8.0 * min(sqrt(variance), 256.0) + 8.0
    # The convolution dominates the time per grid point if few looks make each table's pmf wide.
    cost_per_sequence = look_count * width * (1.0 + width / sqrt(look_count) / 100.0)
    sequence_count = int(np.clip(_WORK_LIMIT / cost_per_sequence, 1, _MAX_SEQUENCE_COUNT))
    stride = min(min(_MAX_POOL_SIZE, _MAX_DRAW_COUNT // look_count) // sequence_count, 100) or 1
    generator, shape = np.random.default_rng(0), (sequence_count * stride, look_count)
    pool = generator.binomial(trials[:, 0], rates[0], shape) + generator.binomial(
        trials[:, 1], rates[1], shape
    )
    order = np.lexsort([pool @ np.arange(look_count, dtype=float), pool.sum(1)])
    successes = pool[order[stride // 2 :: stride]].astype(float)
    return Margins(*np.broadcast_arrays(*trials.T.astype(float), successes))
