"""The result of inference on a graph, with its report and conversions."""

import copy
from dataclasses import dataclass
from typing import Any

lazy import pandas as pd
lazy import xarray as xr

from betabayes.dag.inference import simulation
from betabayes.dag.posterior import GraphPosterior
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.dag import export, plot, report
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import replace_nonfinite


@dataclass(frozen=True, eq=False, repr=False)
class GraphFit(GraphPosterior, ReportMixin):
    """The posterior of a graph, from `Graph.infer`.

    `fit["theta"]` is a `Beta` if the posterior is exact, and otherwise an array with one row per draw.
    `fit["theta", "Kia"]` and `fit["theta_Kia"]` select one level.

    Attributes
    ----------
    method
        "exact" or "nuts".
    reason
        Why `method` was selected.
    diagnostics
        The convergence checks, or None if `method` is "exact".

    Examples
    --------
    >>> fit = dag_create().dag_node("p", rhs="beta(2, 2)").dag_node("k", rhs="binomial(9, p)", data=7).infer()
    >>> fit.method, fit["p"]
    ('exact', Beta(9, 4))
    """

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the summary table and its description.

        Parameters
        ----------
        max_rows
            A node with more values than this is left out of the table.

        Returns
        -------
        Report
            The content that `print` and notebooks display.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 6)").infer().to_report().tables[0].columns[1].cells
        ['Beta(2, 6)']
        """
        return report.build_report(self, max_rows)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """Convert the summary to JSON types.

        Parameters
        ----------
        level
            The probability of the equal-tailed intervals. Outside (0, 1), it raises `ValueError`.

        Returns
        -------
        dict
            "method", "reason", "level" and "nodes", and after NUTS "divergences" and "problems".
            A statistic that is omitted or not finite is None.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 6)").infer().to_dict()["nodes"][0]["mean"]
        0.25
        """
        diagnostics, records = self.diagnostics, []
        for estimate in self.summary(level=level):
            record: dict[str, Any] = {"name": estimate.name}
            for key in ("median", "low", "high", "mean", "sd"):
                record[key] = replace_nonfinite(getattr(estimate, key))
            if posterior := estimate.posterior:
                record |= {"alpha": posterior.alpha, "beta": posterior.beta}
            if diagnostics and estimate.name in diagnostics.r_hat:
                record |= {"r_hat": diagnostics.r_hat[estimate.name], "ess": diagnostics.ess[estimate.name]}
            records.append(record)
        fields: dict[str, Any] = {"method": self.method, "reason": self.reason, "level": level}
        if diagnostics:
            fields |= {"divergences": diagnostics.divergences, "problems": diagnostics.problems}
        return fields | {"nodes": records}

    def to_frame(self) -> pd.DataFrame:
        """Convert the draws to a pandas data frame. Requires the `mcmc` extra.

        Returns
        -------
        pandas.DataFrame
            One row per draw, and one column per value of each unobserved node. After NUTS, `attrs` has
            the maximum "r_hat", the minimum "ess" and "divergences".

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 6)").infer().to_frame().shape
        (4000, 1)
        """
        steps = self._program.unobserved
        frame = export.build_data_frame(steps, self._compute_draws(steps), self.num_samples)
        if diagnostics := self.diagnostics:
            frame.attrs |= {
                "r_hat": max(diagnostics.r_hat.values()),
                "ess": min(diagnostics.ess.values()),
                "divergences": diagnostics.divergences,
            }
        return frame

    def to_datatree(self, *, predictive: bool = False) -> xr.DataTree:
        """Convert the draws and data to ArviZ's format. Requires the `mcmc` extra.

        Parameters
        ----------
        predictive
            If True, add the groups "prior", "prior_predictive" and "posterior_predictive".

        Returns
        -------
        xarray.DataTree
            The nonempty groups among "posterior", "sample_stats", "observed_data" and "constant_data".

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 6)").infer().to_datatree()["posterior"]["p"].shape
        (4, 1000)
        """
        program = self._program
        groups = {
            "posterior": self._compute_draws(program.unobserved),
            "sample_stats": self._sampler_statistics,
        }
        if predictive:
            rng = copy.deepcopy(self._rng).spawn(1)[0]
            observations = self._simulate_observations(self._latent_draws, self._draw_count, rng)
            prior = simulation.simulate_steps(program, program.steps, {}, self._draw_count, rng)
            groups |= {
                "posterior_predictive": observations,
                "prior": {label: prior[label] for label in self},
                "prior_predictive": {label: prior[label] for label in observations},
            }
        return export.build_data_tree(
            program, groups, {"inference_library": "betabayes", "method": self.method}
        )

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot that `bb.plot` draws.

        Parameters
        ----------
        options
            The keyword arguments of `bb.plot`.

        Returns
        -------
        callable
            A function that draws one panel per node.
        """
        return plot.prepare_posterior_plot(self, options)
