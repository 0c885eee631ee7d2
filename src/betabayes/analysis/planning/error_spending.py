"""The rule for a planned number of looks, which `compare --over --looks` applies and `plan --looks` predicts.

Each treatment is compared with the control. Given the margins of each date's 2 x 2 table, equal rates make
the treatment's successes a sum of independent hypergeometric counts, whatever each date's split and base
rate. At each look, the bounds cut from that distribution the largest tails that the spending function of Lan
and DeMets (1983) allows. The rule uses no prior.
"""

from dataclasses import dataclass
from math import e

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.decision import get_tail_limit
from betabayes.analysis.planning.conditional_pmf import GridPmf, Margins, choose_grid_steps
from betabayes.core.validation import FloatArray, Values


@dataclass(frozen=True, eq=False)
class LookDecision:
    """The result of `apply_error_spending`. Leading axes, if any, are those of its input.

    Attributes
    ----------
    winner : int array of shape (...)
        Index of the winning arm, or -1. For one test it is 0-d, so use `int(winner)`.
    look_index : int array of shape (...)
        Zero-based index of the look that named the winner, or -1.
    outcomes : int array of shape (..., dates, arms)
        1 from the look at which an arm beat the control, -1 from the look at which it lost, and otherwise 0.
    z_scores : array of shape (..., dates, arms)
        The Mantel-Haenszel statistic against the control on the dates so far; positive favors the arm. It is
        NaN for the control, and while no date has had both arms and both outcomes.
    lower_z_bounds, upper_z_bounds : array of shape (..., dates, arms)
        An undecided arm loses if its z-score is below the first, and wins if it is above the second. They are
        NaN where `z_scores` is, and past the planned looks.
    """

    winner: NDArray[np.int64]
    look_index: NDArray[np.int64]
    outcomes: NDArray[np.int64]
    z_scores: FloatArray
    lower_z_bounds: FloatArray
    upper_z_bounds: FloatArray


def apply_error_spending(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    planned_looks: int,
    level: float = 0.95,
    control: int = 0,
    lower_is_better: bool = False,
) -> LookDecision:
    """Decide a test that has one look per date, with a false winner rate of at most 1 - `level`.

    Pass all dates so far on every rerun. The result for a look depends only on `planned_looks`, `level`, the
    number of arms and the dates up to that look, so later dates never change it. A comparison ends at its
    first crossing. The winner is the first treatment to beat the control (of several, the one with the
    highest z-score), or the control once every treatment has lost.

    Parameters
    ----------
    successes, trials
        Each date's own counts, not running totals, of shape (dates, arms). An arm without data on a date has
        0 of 0. Leading axes are independent tests. Fractional counts are rounded, in their running totals.
    planned_looks
        The number of looks in all. Later dates get z-scores, but decide nothing.
    level
        1 - `level` is divided equally among the treatments, and between winning and losing.
    control
        Index of the control arm.
    lower_is_better
        If True, the better arm is the one with the lower rate.

    Returns
    -------
    LookDecision
        The winner, and each comparison's statistic and bounds by look.

    Raises
    ------
    ValueError
        If a date has negative successes or failures, as differenced snapshots with late conversions can.

    Examples
    --------
    >>> decision = apply_error_spending([[50, 62], [48, 85]], [[1000, 1000], [1000, 1000]], planned_looks=5)
    >>> int(decision.winner), int(decision.look_index), decision.upper_z_bounds[:, 1].round(2)
    (1, 1, array([2.43, 2.51]))
    """
    successes, trials = _round_counts(successes, trials)
    if lower_is_better:
        successes = trials - successes
    arm_count = trials.shape[-1]
    # From here the axes are (..., treatments, dates).
    treatment_successes, treatment_trials = (np.delete(x, control, -1).mT for x in (successes, trials))
    margins = Margins(
        np.broadcast_to(trials[..., None, :, control], treatment_trials.shape),
        treatment_trials,
        successes[..., None, :, control] + treatment_successes,
    )
    lower, upper = compute_spending_bounds(margins, planned_looks, level, arm_count - 1)
    totals = treatment_successes.cumsum(-1)
    crossings = (totals > upper).astype(np.int64) - (totals < lower)
    first_crossing = np.take_along_axis(crossings, (crossings != 0).argmax(-1, keepdims=True), -1)
    outcomes = first_crossing * np.logical_or.accumulate(crossings != 0, -1)
    z_scores, lower_z, upper_z = (
        np.insert(standardize_totals(values, margins).mT, control, np.nan, -1)
        for values in (totals, lower, upper)
    )
    outcomes = np.insert(outcomes.mT, control, 0, -1)
    return LookDecision(*find_winner(outcomes, z_scores, control), outcomes, z_scores, lower_z, upper_z)


def compute_spending_bounds(
    margins: Margins, planned_looks: int, level: float, treatment_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the bounds that the treatment's cumulative successes must cross to lose and to win.

    Looks are on the last axis of `margins`. The bounds are NaN past `planned_looks`.
    """
    shape = margins.successes.shape
    margins = Margins(*(values.reshape(-1, shape[-1]) for values in margins))
    steps = choose_grid_steps(margins.compute_null_moments()[1].cumsum(1))
    # The Pocock-type spending function, whose bounds are nearly constant over equal looks.
    fractions = np.log1p((e - 1.0) * np.arange(1, min(shape[-1], planned_looks) + 1) / planned_looks)
    budgets = fractions * get_tail_limit(level) / (2 * treatment_count)
    lower, upper = np.full((2, *steps.shape), np.nan)
    lower_spent, upper_spent = np.zeros((2, len(steps)))
    pmf = GridPmf.from_row_count(len(steps))
    for look, budget in enumerate(budgets):
        pmf = pmf.add_table(margins.select_look(look), steps[:, look])
        lower_width = _measure_tail_width(pmf.masses, budget - lower_spent, pmf.step)
        upper_width = _measure_tail_width(pmf.masses[:, ::-1], budget - upper_spent, pmf.step)
        lower[:, look] = pmf.origin + pmf.step * (lower_width - 0.5)
        upper[:, look] = pmf.origin + pmf.step * (pmf.masses.shape[1] - upper_width - 0.5)
        pmf, below, above = pmf.remove_tails(lower[:, look], upper[:, look])
        lower_spent, upper_spent = lower_spent + below, upper_spent + above
    return lower.reshape(shape), upper.reshape(shape)


def standardize_totals(totals: FloatArray, margins: Margins) -> FloatArray:
    """Convert cumulative treatment successes to z-scores under equal rates; NaN where the variance is 0."""
    mean, variance = (values.cumsum(-1) for values in margins.compute_null_moments())
    return (totals - mean) / np.sqrt(np.where(variance > 0, variance, np.nan))


def _measure_tail_width(masses: FloatArray, budget: FloatArray, step: FloatArray) -> Values:
    """Return how many leading cells of each row fit in `budget`. Only a cell of several counts is divided."""
    cumulative = masses.cumsum(1)
    rows, cell_counts = np.arange(len(masses)), (cumulative <= budget[:, None]).sum(1)
    excess = (cumulative[rows, cell_counts] - budget) / masses[rows, cell_counts]
    return cell_counts + np.where(step > 1, 1.0 - excess, 0.0)


def _round_counts(successes: ArrayLike, trials: ArrayLike) -> tuple[FloatArray, FloatArray]:
    counts = np.array([successes, np.subtract(trials, successes)], float)
    counts = np.diff(np.rint(counts.cumsum(-2)), axis=-2, prepend=0.0)
    if not (counts >= 0).all():
        raise ValueError("planned looks need successes from 0 to the trials on each date")
    return counts[0], counts.sum(0)


def find_winner(outcomes: Values, z_scores: FloatArray, control: int) -> tuple[Values, Values]:
    """Return the indices of the winning arm and of its look, or -1 for both."""
    scores = np.where(outcomes == 1, z_scores, -np.inf)
    scores[..., control] = np.where(outcomes.sum(-1) == 1 - outcomes.shape[-1], 0.0, -np.inf)
    has_winner = np.isfinite(scores).any(-1)
    look_index, is_decided = has_winner.argmax(-1), has_winner.any(-1)
    winner = np.take_along_axis(scores.argmax(-1), look_index[..., None], -1)[..., 0]
    return np.where(is_decided, winner, -1), np.where(is_decided, look_index, -1)
