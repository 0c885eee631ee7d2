"""The reports of a graph and of its posterior."""

import math

from betabayes.dag.compiler.structure import Structure
from betabayes.dag.inference.settings import CHAIN_COUNT
from betabayes.dag.node_labels import format_plate_size, format_statement
from betabayes.dag.posterior import GraphPosterior, NodeEstimate
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.formatting import count_decimals, format_beta
from betabayes.reporting.report import Column, Report, Table


def build_graph_report(structure: Structure) -> Report:
    """Build a table with one row per node."""
    nodes = structure.nodes.values()
    if not nodes:
        return Report(title="Graph", sentences=["An empty graph. Add to it with dag_node()."])
    statements = [format_statement(structure, node) for node in nodes]
    plates = [
        ", ".join(
            plate.label + format_plate_size(structure, plate) for plate in structure.get_plates(node.label)
        )
        for node in nodes
    ]
    columns = [
        Column("node", [format_label(node.descr) for node in nodes], align_right=False),
        Column("model", list(map(escape_control_characters, statements)), align_right=False),
        Column("rows", ["" if node.data is None else f"{node.row_count or 1:,}" for node in nodes]),
        Column("plates", list(map(escape_control_characters, plates)), align_right=False),
    ]
    return Report(title="Graph", tables=[Table([column for column in columns if any(column.cells)])])


def build_report(posterior: GraphPosterior, max_rows: int) -> Report:
    """Build the summary of `posterior`, omitting the nodes that have more than `max_rows` values."""
    value_counts = {label: posterior.count_values(label) for label in posterior}
    shown_labels = [label for label, count in value_counts.items() if count <= max_rows]
    estimates = posterior.summary(*shown_labels) if shown_labels else []
    sentences = [
        f"{label!r} has {count:,} values: see summary({label!r})."
        for label, count in value_counts.items()
        if count > max_rows
    ]
    draw_count = f"{posterior.num_samples:,}"
    if diagnostics := posterior.diagnostics:
        sentences += [
            f"Sampled by NUTS ({CHAIN_COUNT} chains, {draw_count} draws), because {posterior.reason}.",
            f"Largest R-hat {max(diagnostics.r_hat.values()):.3f}; smallest effective sample size"
            f" {int(min(diagnostics.ess.values())):,}; divergences {diagnostics.divergences:,}.",
        ]
    else:
        sentences.append(f"Exact, because {posterior.reason}.")
        if any(estimate.posterior is None for estimate in estimates):
            sentences.append(f"Computed nodes are summarized from {draw_count} independent draws.")
    if any(math.isnan(estimate.sd) and not math.isnan(estimate.median) for estimate in estimates):
        sentences.append(
            "A mean or sd shown as - is omitted: a few extreme draws dominate it, and it may be infinite."
        )
    if undefined := [estimate.name for estimate in estimates if math.isnan(estimate.median)]:
        sentences.append(f"The formula of {undefined[0]!r} is NaN in some draws, so it has no summary.")
    return Report(
        title="Posterior",
        tables=[_build_table(posterior, estimates)] if estimates else [],
        sentences=list(map(escape_control_characters, sentences)),
        notes=[f"Do not trust these draws. {problem}" for problem in diagnostics.problems]
        if diagnostics
        else [],
    )


def _build_table(posterior: GraphPosterior, estimates: list[NodeEstimate]) -> Table:
    def format_field(field: str) -> list[str]:
        return [_format_statistic(getattr(estimate, field), estimate) for estimate in estimates]

    names = [estimate.name for estimate in estimates]
    betas = [estimate.posterior for estimate in estimates]
    columns = [
        Column("node", list(map(format_label, names)), align_right=False),
        Column("posterior", [format_beta(beta.alpha, beta.beta) if beta else "" for beta in betas], False),
        Column("median", format_field("median")),
        Column(
            "95% interval",
            list(map("{} to {}".format, format_field("low"), format_field("high"), strict=True)),
        ),
        Column("mean", format_field("mean")),
        Column("sd", format_field("sd")),
    ]
    if diagnostics := posterior.diagnostics:
        for heading, values, spec in (("R-hat", diagnostics.r_hat, ".3f"), ("ESS", diagnostics.ess, ",.0f")):
            columns.append(
                Column(heading, [format(values[name], spec) if name in values else "" for name in names])
            )
    return Table([column for column in columns if any(column.cells)])


def _format_statistic(value: float, estimate: NodeEstimate) -> str:
    """Round `value` to two significant digits of the sd, or of the interval width if the tail is heavy."""
    if math.isnan(value):
        return "-"
    width = estimate.high - estimate.low
    uncertainty = width / 40 if math.isnan(estimate.sd) else min(estimate.sd, width)
    if not (1e-9 < uncertainty < 1e12 and abs(value) < 1e15):
        return f"{value:.6g}"
    return f"{value:z,.{count_decimals(uncertainty)}f}"
