"""`correct_misclassification`, and the checks of a judge's calibration."""

from dataclasses import dataclass

from betabayes.analysis.misclassification.model import MisclassificationModel
from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.analysis.priors.validation import as_tabulation_prior
from betabayes.core.validation import FloatArray, as_count, as_scalar
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.reporting.formatting import format_beta, format_probability

_SHAPE_RANGE = (0.25, 1e9)
_MAX_TRIALS = 1e12
_MAX_UNINFORMATIVE_PROBABILITY = 0.01


@dataclass(frozen=True)
class Judge:
    """The distributions of P(positive label | positive) and P(negative label | negative)."""

    sensitivity: Beta[float]
    specificity: Beta[float]

    def __post_init__(self) -> None:
        """Reject a calibration that does not show the judge to be better than chance."""
        for name, value in vars(self).items():
            if not isinstance(value, Beta) or value.shape:
                raise ValueError(
                    f"{name} must be one Beta, such as Beta(47, 5) for 46 of 50, not {value!r:.60}"
                )
            if not all(_SHAPE_RANGE[0] <= shape <= _SHAPE_RANGE[1] for shape in (value.alpha, value.beta)):
                raise ValueError(
                    f"{name} must have shapes from {_SHAPE_RANGE[0]:g} to {_SHAPE_RANGE[1]:g}, "
                    f"not {format_beta(value.alpha, value.beta)}"
                )
        probability = Contrast(self._false_positive_rate, self.sensitivity, False).cdf(0.0)
        if probability > _MAX_UNINFORMATIVE_PROBABILITY:
            raise ValueError(
                f"P(sensitivity + specificity < 1) must be at most {_MAX_UNINFORMATIVE_PROBABILITY:.0%}, not "
                f"{format_probability(probability)}, or the judge may be no better than chance; "
                "calibrate it on more labels"
            )

    @property
    def _false_positive_rate(self) -> Beta[float]:
        return Beta(self.specificity.beta, self.specificity.alpha)

    def correct_counts(self, positives: float, trials: float, prior: Prior) -> TabulatedRate:
        """Return the posterior of the true rate."""
        if trials > _MAX_TRIALS:
            raise ValueError(f"trials must be at most {_MAX_TRIALS:g} for a corrected rate, not {trials:g}")
        sensitivity, specificity = ((item.alpha, item.beta) for item in (self.sensitivity, self.specificity))
        model = MisclassificationModel(float(positives), float(trials - positives), sensitivity, specificity)
        return model.compute_posterior(as_tabulation_prior(prior))

    def correct_point_rates(self, label_rates: FloatArray) -> FloatArray:
        """Return the estimates of Rogan and Gladen, which no prior affects and which may leave [0, 1]."""
        false_positive_rate = self._false_positive_rate.mean()
        return (label_rates - false_positive_rate) / (self.sensitivity.mean() - false_positive_rate)

    def compute_consistency(self, positives: float, trials: float) -> float:
        """Return P(1 - specificity < rate of positive labels < sensitivity), bounded by its smaller side."""
        label_rate = Beta(float(positives) + 1.0, float(trials - positives) + 1.0)
        pairs = ((self._false_positive_rate, label_rate), (label_rate, self.sensitivity))
        return min(Contrast(lower, upper, False).sf(0.0) for lower, upper in pairs)


def correct_misclassification(
    *,
    positives: float,
    trials: float,
    sensitivity: Beta,
    specificity: Beta,
    prior: Beta | Prior | str = "uniform",
) -> TabulatedRate:
    """Estimate the true rate from the labels of an imperfect test or judge.

    Parameters
    ----------
    positives, trials
        The judge labelled `positives` of `trials` items as positive.
    sensitivity
        The distribution of P(positive label | positive item). For 46 correct labels of 50, pass Beta(47, 5).
    specificity
        The distribution of P(negative label | negative item).
    prior
        The prior of the true rate: one `Beta` with shapes of at least 0.05, "uniform" or "jeffreys".

    Returns
    -------
    TabulatedRate
        The posterior of the true rate, which includes the uncertainty of the calibration.

    Raises
    ------
    ValueError
        If the counts are not scalars with 0 <= positives <= trials <= 1e12, a calibration shape is outside
        [0.25, 1e9], or P(sensitivity + specificity < 1) is above 1%.

    Examples
    --------
    >>> judge = {"sensitivity": Beta(47, 5), "specificity": Beta(43, 9)}
    >>> correct_misclassification(positives=700, trials=1000, **judge)
    <True rate: mean 0.7223, 95% interval 0.629 to 0.8385>
    """
    positives = as_scalar("positives", as_count("positives", positives))
    trials = as_scalar("trials", as_count("trials", trials))
    if positives > trials:
        raise ValueError(f"positives cannot exceed trials, but there are {positives:.15g} of {trials:.15g}")
    return Judge(sensitivity, specificity).correct_counts(positives, trials, resolve_prior(prior))
