"""Find a file or sheet that totals the others that are read with it."""

from collections.abc import Sequence

import numpy as np

from betabayes.core.errors import Option, OptionError
from betabayes.io.adjacent_sums import match_successes
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import CategoricalColumn, quote_text
from betabayes.io.row_validation import ValidatedCounts
from betabayes.io.total_labels import LabelKind, classify_labels
from betabayes.io.total_series import find_total_series

type Table = list[ValidatedCounts]  # an element for each arm of `arm_columns`


def remove_total_table(
    tables: list[Table], labels: Sequence[str], options: ReadOptions
) -> tuple[list[Table], list[str]]:
    """Return the tables other than a total, and a note on it. Raise unless its label or an option decides."""
    if len(tables) < 3 or options.totals == "keep":
        return tables, []
    sums = np.transpose([_sum_table(table) for table in tables])
    column, index = CategoricalColumn(labels, np.arange(len(tables))), int(sums[1].argmax())
    others = sums.sum(axis=1) - sums[:, index]
    if not (0 < sums[1, index] == others[1] and match_successes(sums[0, index], others[0], others[2])):
        return tables, []
    if classify_labels(column)[index] < LabelKind.SUFFIXED:
        if not find_total_series(column, sums, sums[1] > 0)[1]:
            return tables, []
        if options.totals is None:
            raise OptionError(
                f"{quote_text(labels[index])} equals the sum of the other tables in both counts, so it may "
                "be a total; omit it, or give ",
                Option("totals", "drop"),
                " to leave it out, or ",
                Option("totals", "keep"),
                " to count it",
            )
    note = f"left out {quote_text(labels[index])}, which totals the other tables."
    return tables[:index] + tables[index + 1 :], [note]


def _sum_table(table: Table) -> list[float]:
    """Return the successes, the trials and the number of rows."""
    return np.hstack([[part.successes, part.trials, part.row_counts] for part in table]).sum(axis=1).tolist()
