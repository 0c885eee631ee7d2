"""The counts of a test by stratum and arm. A stratum is a site, a study, or the date of a look."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.comparison.counts import CountTable, build_test_counts, tabulate_counts
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.priors.prior import Prior
from betabayes.core.alignment import align_labels
from betabayes.core.counts import MAX_COUNT_DIGITS, Counts
from betabayes.core.validation import FloatArray, as_counts
from betabayes.distributions.arms import check_arm_names
from betabayes.io.result import Tally
lazy from betabayes.io.parsing.cells import format_cell

type CountsByArm = Mapping[Any, ArrayLike]

_MAX_TABLE_CELLS = 5 * 10**6


@dataclass(frozen=True, eq=False)
class StratumCounts:
    """`successes` and `trials` have shape (strata, arms), with 0 of 0 where a stratum lacks an arm.

    `keys` are the caller's names of the arms, which may be any hashable.
    """

    name: str
    labels: Sequence[str]
    keys: Sequence[Hashable]
    successes: FloatArray
    trials: FloatArray

    @property
    def arms(self) -> list[str]:
        return list(map(str, self.keys))

    def build_cells(self, arms: int | Sequence[int], baseline: int) -> FloatArray:
        """Return the 2 x 2 tables of `arms` against `baseline`, of shape (4, [arms,] strata)."""
        outcomes = (self.successes.T, (self.trials - self.successes).T)
        return np.array(np.broadcast_arrays(*(x[index] for index in (arms, baseline) for x in outcomes)))

    def tabulate_totals(self, prior: Prior, criteria: DecisionCriteria) -> CountTable:
        """Return the comparison that ignores the strata. It selects the control and the compared arms."""
        totals = build_test_counts(self.arms, self.successes.sum(0), self.trials.sum(0))
        return tabulate_counts(replace(totals, names=(self.name,) * len(totals)), prior, criteria)

    def select_arms(self, arms: Sequence[str]) -> StratumCounts:
        indices = list(map(self.arms.index, arms))
        keys = [self.keys[index] for index in indices]
        return replace(self, keys=keys, successes=self.successes[:, indices], trials=self.trials[:, indices])


def select_shared_cells(cells: FloatArray) -> FloatArray:
    """Return `cells` with zeros for the strata that lack either arm."""
    return cells * (cells[:2].any(0) & cells[2:].any(0))


def collect_tests(
    data: Tally | Counts | None, successes: CountsByArm | None, trials: CountsByArm | None
) -> list[StratumCounts]:
    """Convert the data arguments of a public function. A tally's strata are its dates, or else its groups."""
    if data is None:
        return [_convert_mappings(successes, trials)]
    if successes is not None or trials is not None:
        raise ValueError("pass either data, or successes and trials, not both")
    counts = data.counts if isinstance(data, Tally) else data
    if not isinstance(counts, Counts) or counts.arms is None:
        raise ValueError(
            "data must be the result of tally() with arm=; pass counts as successes= and trials="
        )
    if counts.dates is None:
        return [_pivot_rows("all", counts.names, counts, slice(None))]
    tests, stop = [], 0
    for name, group in groupby(counts.names):
        rows = slice(stop, stop := stop + sum(1 for _ in group))
        tests.append(_pivot_rows(name, counts.dates[rows], counts, rows))
    return tests


def resolve_control(control: Hashable, data: object) -> str | None:
    """Return `control` as the text that names an arm of `data`, or of mappings if `data` is None."""
    if control is None or isinstance(control, str):
        return control
    return str(control) if data is None else format_cell(control)


def _pivot_rows(name: str, labels: Sequence[str], counts: Counts, rows: slice) -> StratumCounts:
    assert counts.arms is not None
    row_arms, strata = counts.arms[rows], {label: index for index, label in enumerate(dict.fromkeys(labels))}
    stratum_indices = np.array([strata[label] for label in labels])
    # The stratum with the most arms defines their order.
    ordered_rows = np.flatnonzero(stratum_indices == np.bincount(stratum_indices).argmax())
    arms = list(dict.fromkeys([*(row_arms[row] for row in ordered_rows), *row_arms]))
    check_arm_names(arms, "a comparison" if name == "all" else f"the test {name!r}")
    _check_size(len(strata), len(arms))
    table, arm_indices = np.zeros((2, len(strata), len(arms))), {arm: index for index, arm in enumerate(arms)}
    cells = (stratum_indices, [arm_indices[arm] for arm in row_arms])
    table[:, *cells] = counts.successes[rows], counts.trials[rows]
    return StratumCounts(name, tuple(strata), arms, *table)


def _convert_mappings(successes: Any, trials: Any) -> StratumCounts:
    if not all(hasattr(argument, "items") for argument in (successes, trials)):
        raise ValueError(
            "successes and trials must each map arm names to counts, like {'A': [5, 7], 'B': [9, 8]}"
        )
    successes, trials = dict(successes.items()), dict(trials.items())
    check_arm_names(list(map(str, successes)))
    if successes.keys() != trials.keys():
        raise ValueError(f"successes has the arms {[*successes]!r:.80}, but trials has {[*trials]!r:.80}")
    align_labels(**{f"successes[{key!r}]": values for key, values in successes.items()})
    columns = []
    for key in successes:
        try:
            columns.append(np.atleast_1d(*np.broadcast_arrays(*as_counts(successes[key], trials[key], None))))
        except ValueError as error:
            raise ValueError(f"arm {key!r}: {error}") from None
    shapes = [column[0].shape for column in columns]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1 or not shapes[0][0]:
        raise ValueError(
            f"the counts must be non-empty, 1-D and of equal length, not of shapes {shapes!r:.80}"
        )
    _check_size(shapes[0][0], len(shapes))
    success_counts, failure_counts = np.array(columns, float).transpose(1, 2, 0)
    if (maximum := (success_counts + failure_counts).sum(0).max()) > 10**MAX_COUNT_DIGITS:
        raise ValueError(f"an arm's trials must add up to at most 1e{MAX_COUNT_DIGITS}, not {maximum:g}")
    labels = [str(index + 1) for index in range(len(success_counts))]
    return StratumCounts("all", labels, list(successes), success_counts, success_counts + failure_counts)


def _check_size(stratum_count: int, arm_count: int) -> None:
    if stratum_count * arm_count > _MAX_TABLE_CELLS:
        raise ValueError(
            f"strata times arms must be at most {_MAX_TABLE_CELLS:,}, not {stratum_count:,} x {arm_count:,}"
        )
