"""The input of a model of `betabayes compare`, for one metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from betabayes.analysis.comparison.sample_ratio import Split
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.priors.prior import Prior
from betabayes.cli.compare_options import convert_groups_to_arms
from betabayes.cli.inputs import find_input_files, read_input_counts
from betabayes.core.counts import Counts
from betabayes.io.options import ReadOptions


@dataclass(frozen=True)
class CompareRequest:
    """The parsed command line. With several metrics, `read_options` and `criteria` differ for each.

    `options` has the value of each option that is neither a field here nor one of `ReadOptions`, by parameter
    name. `messages` and `notes` collect the description of the input, for the report.
    """

    arguments: tuple[str, ...]
    read_options: ReadOptions
    criteria: DecisionCriteria
    prior: Prior
    split: Split
    options: Mapping[str, Any]
    arm_priors: Mapping[str, Prior] = frozendict()
    messages: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def read_counts(self, group_noun: str = "test", **overrides: Any) -> Counts:
        """Read counts that have arms. `overrides` replace fields of `read_options`, such as `by`."""
        counts, messages, notes = read_input_counts(
            self.arguments, replace(self.read_options, **overrides), group_noun
        )
        self.messages.extend(messages)
        self.notes.extend(notes)
        if counts.arms is not None:
            return counts
        if find_input_files(self.arguments):
            raise ValueError("say which column names the arms, with --arm COLUMN; --by separates whole tests")
        return convert_groups_to_arms(counts)
