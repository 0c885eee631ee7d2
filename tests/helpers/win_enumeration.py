"""Reference win probabilities, computed by enumerating every pair of counts."""

import numpy as np
from scipy import stats

import betabayes as bb


def compute_win_masks(first, second, sizes, threshold):
    """Return, for each arm, a mask of the count pairs at which it wins."""
    arms = [
        prior.update(successes=np.arange(n + 1).reshape(shape), trials=n)
        for prior, n, shape in zip((first, second), sizes, [(-1, 1), (1, -1)], strict=True)
    ]
    first_wins, second_wins = (
        probability > threshold + 1e-11 for probability in bb.compare(arms).prob_best.values()
    )
    if not all(isinstance(arm, bb.Beta) for arm in arms):
        return [first_wins, second_wins]
    for shape in (1, 0.5):  # under these priors the observed rate must also be higher
        counts = [(arm.alpha - shape, arm.alpha + arm.beta - 2 * shape) for arm in arms]
        if all(np.all(values % 1 == 0) for pair in counts for values in pair):
            difference = counts[0][0] * counts[1][1] - counts[1][0] * counts[0][1]
            return [first_wins & (difference > 0), second_wins & (difference < 0)]
    return [first_wins, second_wins]


def enumerate_wins_by_look(rates, looks, threshold, prior):
    joint_pmf, previous_sizes, increments = np.ones((1, 1)), (0, 0), []
    for sizes in looks:
        first_transition, second_transition = (
            stats.binom.pmf(np.arange(n + 1)[:, None] - np.arange(previous + 1), n - previous, rate)
            for n, previous, rate in zip(sizes, previous_sizes, rates, strict=True)
        )
        joint_pmf, previous_sizes = first_transition @ joint_pmf @ second_transition.T, sizes
        first, second = compute_win_masks(prior, prior, sizes, threshold)
        increments.append((joint_pmf[first].sum(), joint_pmf[second].sum()))
        joint_pmf[first | second] = 0
    return np.cumsum(increments, axis=0).T
