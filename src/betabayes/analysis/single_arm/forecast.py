"""`predict_trial_success` and `forecast_trial`: how a running single-arm trial will end."""

from dataclasses import dataclass

from betabayes.analysis.planning.validation import as_prior, as_sample_size
from betabayes.analysis.single_arm.models import ForecastModel, find_required_successes
from betabayes.analysis.single_arm.result import SingleArmResult
from betabayes.core.validation import as_scalar_level
from betabayes.distributions.arms import Arm

_MAX_FINAL_TRIALS = 10**12


@dataclass(frozen=True, eq=False, repr=False)
class TrialForecast(SingleArmResult, ForecastModel):
    """The result of `forecast_trial`.

    Attributes
    ----------
    probability : float
        Predictive probability that the trial succeeds.
    prob_above_null : float
        P(rate > `null_rate`) on the data so far.
    required_successes : int or None
        The smallest final count that succeeds. None if not even `final_trials` successes do.
    further_successes_required : int or None
        How many of `required_successes` are still missing.
    successes, trials, final_trials, null_rate, threshold, prior
        The arguments.

    Examples
    --------
    >>> forecast_trial(successes=16, trials=23, final_trials=40, null_rate=0.6).required_successes
    30
    """


def forecast_trial(
    *,
    successes: int,
    trials: int,
    final_trials: int,
    null_rate: float,
    threshold: float = 0.95,
    prior: Arm | None = None,
) -> TrialForecast:
    """Forecast whether a single-arm trial will end with P(rate > `null_rate`) above `threshold`.

    Parameters
    ----------
    successes, trials
        The counts so far.
    final_trials
        The sample size at the end, from `trials` to 1e12.
    null_rate
        The rate to exceed.
    threshold
        The trial succeeds if P(rate > `null_rate`) exceeds this value at the end.
    prior
        Prior of the rate, a `Beta` or a `Mixture`. Default: Beta(1, 1).

    Returns
    -------
    TrialForecast
        The predictive probability of success, and the count that success needs.

    Raises
    ------
    ValueError
        If a count is not an integer, the counts are out of order, or another argument is out of range.

    Examples
    --------
    >>> forecast_trial(successes=16, trials=23, final_trials=40, null_rate=0.6).further_successes_required
    14
    """
    trials = as_sample_size("trials", trials, 0, _MAX_FINAL_TRIALS)
    successes = as_sample_size("successes", successes, 0, trials)
    final_trials = as_sample_size("final_trials", final_trials, trials, _MAX_FINAL_TRIALS)
    null_rate, threshold = as_scalar_level(null_rate, "null_rate"), as_scalar_level(threshold, "threshold")
    prior = as_prior(prior)
    required = find_required_successes(final_trials, null_rate, threshold, prior)
    posterior, is_attainable = prior.update(successes=successes, trials=trials), required <= final_trials
    return TrialForecast(
        final_trials=final_trials,
        null_rate=null_rate,
        threshold=threshold,
        prior=prior,
        required_successes=required if is_attainable else None,
        successes=successes,
        trials=trials,
        probability=float(posterior.predictive(trials=final_trials - trials).sf(required - successes - 1)),
        prob_above_null=float(posterior.sf(null_rate)),
        further_successes_required=max(required - successes, 0) if is_attainable else None,
    )


def predict_trial_success(
    *,
    successes: int,
    trials: int,
    final_trials: int,
    null_rate: float,
    threshold: float = 0.95,
    prior: Arm | None = None,
) -> float:
    """Compute the predictive probability that a single-arm trial succeeds.

    Parameters
    ----------
    successes, trials, final_trials, null_rate, threshold, prior
        As for `forecast_trial`, whose result also has a report and a plot.

    Returns
    -------
    float
        The probability, given the counts so far, that P(rate > `null_rate`) exceeds `threshold` at the end.

    Raises
    ------
    ValueError
        If a count is not an integer, the counts are out of order, or another argument is out of range.

    Examples
    --------
    >>> round(predict_trial_success(successes=16, trials=23, final_trials=40, null_rate=0.5), 3)
    0.8
    """
    return forecast_trial(
        successes=successes,
        trials=trials,
        final_trials=final_trials,
        null_rate=null_rate,
        threshold=threshold,
        prior=prior,
    ).probability
