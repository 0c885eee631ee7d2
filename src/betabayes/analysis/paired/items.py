"""The arms' counts on the items that all of them have, from each supported form of input."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from betabayes.analysis.paired.contrast import ItemRates
from betabayes.core.alignment import align_labels
from betabayes.core.counts import Counts
from betabayes.core.factorize import factorize_values
from betabayes.core.labels import factorize_labels
from betabayes.core.validation import FloatArray, Values, as_counts, as_outcomes
from betabayes.distributions.arms import check_arm_names

_MAX_EXAMPLE_ITEMS = 3
_MAX_IMPUTED_CELLS = 5 * 10**7


class UnmatchedItems(NamedTuple):
    """The items that some arm lacks: their count, the first few labels, and how many each arm lacks.

    `rows` has the arm index, item index, successes and trials of the outcomes that these items do have.
    """

    item_count: int
    examples: Sequence[str]
    missing_counts: Sequence[int]
    rows: Sequence[Values]

    @classmethod
    def create_empty(cls, arm_count: int) -> UnmatchedItems:
        indices, counts = np.empty(0, np.intp), np.empty(0)
        return cls(0, [], [0] * arm_count, (indices, indices, counts, counts))


@dataclass(frozen=True, eq=False)
class MatchedItems:
    """`successes` and `trials` have shape (arms, items), and every count of trials is positive."""

    arms: Sequence[Hashable]
    successes: FloatArray
    trials: FloatArray
    unmatched: UnmatchedItems

    @property
    def item_count(self) -> int:
        return self.trials.shape[1]

    @cached_property
    def is_binary(self) -> bool:
        """Whether each arm has one outcome, 0 or 1, on each item."""
        return bool(np.all(self.trials == 1) and np.all((self.successes == 0) | (self.successes == 1)))

    @cached_property
    def rates(self) -> FloatArray:
        return self.successes if self.is_binary else self.successes / self.trials

    @cached_property
    def encoded_rates(self) -> list[ItemRates]:
        if self.is_binary:
            return [ItemRates(np.array([0.0, 1.0]), row) for row in self.successes.astype(np.uint8)]
        return [ItemRates(*factorize_values(row)) for row in self.rates]

    def impute_unmatched(self, outcomes: Values) -> MatchedItems:
        """Append the unmatched items. An arm that lacks one gets its element of `outcomes`, as one trial."""
        arm_count, item_count = len(self.arms), self.unmatched.item_count
        if arm_count * item_count > _MAX_IMPUTED_CELLS:
            raise ValueError(
                f"arms times unmatched items must be at most {_MAX_IMPUTED_CELLS:,}, not "
                f"{arm_count:,} x {item_count:,}; select the items that the arms share"
            )
        arm_indices, item_indices, *counts = self.unmatched.rows
        imputed = np.ones((2, arm_count, item_count))
        imputed[0] = outcomes[:, None]
        imputed[:, arm_indices, item_indices] = counts
        return replace(
            self,
            successes=np.hstack([self.successes, imputed[0]]),
            trials=np.hstack([self.trials, imputed[1]]),
            unmatched=UnmatchedItems.create_empty(arm_count),
        )

    def count_discordant(self, baseline: int) -> dict[str, Values]:
        """Count each arm's items by how its rate compares with that of the arm at index `baseline`."""
        rates, baseline_rates = self.rates, self.rates[baseline]
        is_equal = rates == baseline_rates
        return {
            "items_higher": np.count_nonzero(rates > baseline_rates, 1),
            "items_lower": np.count_nonzero(rates < baseline_rates, 1),
            "items_equal": np.count_nonzero(is_equal, 1),
            "items_both_succeed": np.count_nonzero(is_equal & (baseline_rates == 1), 1),
            "items_both_fail": np.count_nonzero(is_equal & (baseline_rates == 0), 1),
        }


def match_counts(counts: Counts) -> MatchedItems:
    """Join the rows of a tally, whose `names` are the items."""
    if counts.arms is None or counts.dates is not None:
        raise ValueError("compare_paired needs a tally with by=ITEM_COLUMN and arm=, and without over=")
    (arms, arm_codes), (labels, item_codes) = map(factorize_labels, (counts.arms, counts.names))
    check_arm_names(arms, "a paired comparison")
    if "" in labels and (blank_count := counts.trials[item_codes == labels.index("")].sum()):
        raise ValueError(
            f"the item label is blank in {blank_count:,} of the trials; fill it in, or filter them out"
        )
    return _join_rows(arms, arm_codes, labels, item_codes, counts.successes, counts.trials)


def match_outcomes(outcomes: Any) -> MatchedItems:
    """Join 0/1 outcomes by arm name. An item's value is one outcome, or a sequence of samples."""
    arms, labels, columns = _split_arms("outcomes", outcomes)
    return _join_columns(arms, labels, [_count_samples(*pair) for pair in zip(arms, columns, strict=True)])


def match_successes(successes: Any, trials: Any) -> MatchedItems:
    """Join counts by arm name. `trials` is one count, or has the structure of `successes`."""
    arms, labels, success_columns = _split_arms("successes", successes)
    trials_by_arm = _as_dict(trials) if np.ndim(trials) or hasattr(trials, "keys") else None
    if trials_by_arm is not None and {*trials_by_arm} != {*arms}:
        raise ValueError(
            f"trials must have the arms of successes, {arms!r:.80}, not {[*trials_by_arm]!r:.80}"
        )
    columns = []
    for index, (arm, arm_successes) in enumerate(zip(arms, success_columns, strict=True)):
        arm_trials = trials if trials_by_arm is None else trials_by_arm[arm]
        if labels is not None and np.ndim(arm_trials) + isinstance(arm_trials, Mapping):
            if not isinstance(arm_trials, Mapping) or {*arm_trials} != {*labels[index]}:
                raise ValueError(f"arm {arm!r}: successes and trials must have the same items as keys")
            arm_trials = [arm_trials[label] for label in labels[index]]
        try:
            success_counts, failure_counts = as_counts(arm_successes, arm_trials, None)
            if np.ndim(success_counts) != 1 or np.shape(failure_counts) != np.shape(success_counts):
                raise ValueError("successes and trials must have one count per item")
        except ValueError as error:
            raise ValueError(f"arm {arm!r}: {error}") from None
        columns.append((success_counts, success_counts + failure_counts))
    return _join_columns(arms, labels, columns)


def _as_dict(values: Any) -> dict[Hashable, Any]:
    """Return a mapping's entries, or a data frame's columns; anything else has no arm names."""
    names = values.keys() if hasattr(values, "keys") else getattr(values, "column_names", None)
    names = list(getattr(values, "columns", ()) if names is None else names)
    if len(set(names)) < len(names):
        check_arm_names([str(name) for name in names])
    return {name: values[name] for name in names}


def _split_arms(name: str, values: Any) -> tuple[list[Any], list[list[Any]] | None, list[Any]]:
    """Return the arm names, each arm's item labels (None if aligned by position), and each arm's values."""
    by_arm = _as_dict(values)
    if not by_arm:
        raise ValueError(
            f"{name} must map each arm's name to its values by item, like {{'A': [1, 0], 'B': [1, 1]}}, "
            f"not {values!r:.60}"
        )
    check_arm_names([str(arm) for arm in by_arm], "a paired comparison")
    columns = list(by_arm.values())
    if all(isinstance(column, Mapping) for column in columns):
        return list(by_arm), [list(column) for column in columns], [[*column.values()] for column in columns]
    for arm, column in by_arm.items():
        if isinstance(column, Mapping | str | set | frozenset) or not isinstance(column, Iterable):
            raise ValueError(
                f"{name} of arm {arm!r} must be a sequence in item order, or a mapping by item in every arm, "
                f"not {column!r:.60}"
            )
    align_labels(**{f"arm {arm!r}": column for arm, column in by_arm.items()})
    return list(by_arm), None, columns


def _count_samples(arm: Hashable, items: Any) -> tuple[FloatArray, FloatArray]:
    """Return the successes and trials of each item, from outcomes or from sequences of them."""
    try:
        items = np.asanyarray(items) if hasattr(items, "__array__") else list(items)
        is_array = isinstance(items, np.ndarray) and items.dtype != object
        if is_array or not any(hasattr(cls, "__len__") for cls in set(map(type, items))):
            samples = as_outcomes(items)
            if samples.ndim > 2:
                raise ValueError(
                    f"outcomes must have shape (items,) or (items, samples), not {samples.shape}"
                )
            if samples.ndim == 1:
                return samples.astype(float), np.broadcast_to(1.0, len(samples))
            return samples.sum(1, float), np.full(len(samples), float(samples.shape[1]))
        rows = [item if hasattr(item, "__len__") and not isinstance(item, str) else [item] for item in items]
        trials, samples = np.array(list(map(len, rows))), as_outcomes(chain.from_iterable(rows))
        if samples.ndim > 1:
            raise ValueError("the samples of an item must be a flat sequence of outcomes")
        return np.bincount(np.repeat(np.arange(len(rows)), trials), samples, len(rows)), trials.astype(float)
    except ValueError as error:
        raise ValueError(f"arm {arm!r}: {error}") from None


def _join_columns(
    arms: list[Any], labels: list[list[Any]] | None, columns: Sequence[tuple[FloatArray, FloatArray]]
) -> MatchedItems:
    lengths = [len(successes) for successes, _ in columns]
    if labels is not None:
        distinct_labels, item_codes = factorize_values(list(chain.from_iterable(labels)))
    elif len(set(lengths)) == 1:
        if all(
            trials.all() for _, trials in columns
        ):  # every arm has every item, so there is nothing to join
            successes, trials = map(np.array, zip(*columns, strict=True))
            return MatchedItems(arms, successes, trials, UnmatchedItems.create_empty(len(arms)))
        distinct_labels, item_codes = range(lengths[0]), np.tile(np.arange(lengths[0]), len(arms))
    else:
        index = next(index for index, length in enumerate(lengths) if length != lengths[0])
        raise ValueError(
            f"the arms must have the same items in the same order, but {arms[0]!r} has {lengths[0]:,} and "
            f"{arms[index]!r} has {lengths[index]:,}; to join on item labels, pass a dict for each arm"
        )
    successes, trials = (np.concatenate(values) for values in zip(*columns, strict=True))
    arm_codes = np.repeat(np.arange(len(arms)), lengths)
    return _join_rows(arms, arm_codes, distinct_labels, item_codes, successes, trials)


def _join_rows(
    arms: list[Any],
    arm_codes: Values,
    labels: Sequence[Any],
    item_codes: Values,
    successes: Values,
    trials: Values,
) -> MatchedItems:
    """Pivot rows with distinct (arm, item) pairs. A row with no trials counts as missing."""
    if not (has_trials := trials > 0).all():
        arm_codes, item_codes, successes, trials = (
            values[has_trials] for values in (arm_codes, item_codes, successes, trials)
        )
    arms_per_item = np.bincount(item_codes, minlength=len(labels))
    is_matched = arms_per_item == len(arms)
    unmatched_indices, item_count = np.flatnonzero(~is_matched & (arms_per_item > 0)), int(is_matched.sum())
    items_per_arm = np.bincount(arm_codes, minlength=len(arms))
    rows = np.flatnonzero(~is_matched[item_codes]) if unmatched_indices.size else unmatched_indices
    unmatched = UnmatchedItems(
        len(unmatched_indices),
        [str(labels[index]) for index in unmatched_indices[:_MAX_EXAMPLE_ITEMS]],
        (item_count + len(unmatched_indices) - items_per_arm).tolist(),
        (
            arm_codes[rows],
            np.searchsorted(unmatched_indices, item_codes[rows]),
            successes[rows],
            trials[rows],
        ),
    )
    if unmatched.item_count and not item_count:
        smallest = items_per_arm.argmin()
        raise ValueError(
            f"no item has an outcome in every arm: of {unmatched.item_count:,} items, such as "
            f"{unmatched.examples[0]!r:.60}, the arm {arms[smallest]!r:.60} has {items_per_arm[smallest]:,}; "
            "a paired comparison needs the same item labels in each arm"
        )
    if item_count < len(labels):
        is_kept = is_matched[item_codes]
        item_codes = (np.cumsum(is_matched) - 1)[item_codes[is_kept]]
        arm_codes, successes, trials = (values[is_kept] for values in (arm_codes, successes, trials))
    pivoted = np.empty((2, len(arms), item_count))
    pivoted[0][arm_codes, item_codes], pivoted[1][arm_codes, item_codes] = successes, trials
    return MatchedItems(arms, pivoted[0], pivoted[1], unmatched)
