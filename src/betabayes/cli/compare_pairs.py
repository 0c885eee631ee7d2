"""`compare --pair`, and the note that suggests it when the arms of an unpaired comparison share items."""

lazy import shlex

from betabayes.cli.compare_request import CompareRequest
from betabayes.cli.inputs import find_input_files
from betabayes.core.counts import Counts
from betabayes.io.options import FILE_COLUMN
from betabayes.reporting.escaping import format_label
lazy from betabayes.analysis.paired.compare import PairedComparison, compare_paired
lazy from betabayes.io.shared_items import find_shared_items


def run_paired(request: CompareRequest) -> PairedComparison:
    """Without --arm or --arm-columns, each file is an arm or, without --outcome too, each outcome column."""
    options, criteria = request.read_options, request.criteria
    if not (paths := find_input_files(request.arguments)):
        raise ValueError("--pair needs each item's outcomes, which typed counts do not have; give a file")
    if (is_dropped := request.options["drop_unmatched"]) and options.missing_as_zero:
        raise ValueError("--drop-unmatched cannot be combined with --missing-as-zero; drop one of them")
    layout = {}
    if options.arm is None and not options.arm_columns:
        if not options.count_columns:
            layout["arm_columns"] = "*"
        elif len(paths) > 1:
            layout["arm"] = FILE_COLUMN
    counts = request.read_counts(by=request.options["pair"], group_noun="item", **layout)
    if "arm_columns" in layout and (counts.trials.max() > 1 or len(set(counts.arms or ())) < 2):
        raise ValueError(
            "the data do not have one row per item and a column of outcomes per arm; give --outcome COLUMN "
            f"with --arm COLUMN or --arm {FILE_COLUMN}, or name the arms' columns with --arm-columns"
        )
    result = compare_paired(
        counts,
        control=criteria.control,
        lower_is_better=criteria.lower_is_better,
        level=criteria.level,
        margin=criteria.margin,
        unmatched="drop" if is_dropped else "zero" if options.missing_as_zero else "bound",
    )
    if result.undecided_reason == "unmatched_items":
        request.notes.append(
            "unmatched items prevent a verdict. --missing-as-zero counts each missing outcome as 0, as after "
            "a crash; --drop-unmatched ignores those items."
        )
    return result


def describe_shared_items(request: CompareRequest, counts: Counts) -> list[str]:
    """Return a note if the arms of `counts`, which are compared as independent, appear to be paired."""
    if request.read_options.outcome_columns:
        evidence, column = "the arms share their rows", "ITEM_COLUMN"
    elif paths := find_input_files(request.arguments):
        if (shared := find_shared_items(paths, request.read_options, counts)) is None:
            return []
        column = shlex.quote(format_label(shared.column))
        evidence = f"the arms share {shared.item_count:,} values of {column}"
    else:
        return []
    return [
        f"{evidence}, but are compared as if independent. If these are the same items, use --pair {column}."
    ]
