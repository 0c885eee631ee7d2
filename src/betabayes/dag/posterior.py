"""The posterior of a graph: its exact distributions, draws and summaries."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan, prod
from typing import Any, Literal, NamedTuple

import numpy as np

from betabayes.core.validation import FloatArray, Seed, as_scalar_level
from betabayes.dag.compiler.data import format_level
from betabayes.dag.compiler.errors import suggest_name
from betabayes.dag.compiler.program import Program, Step, find_ancestors
from betabayes.dag.inference import moments, simulation
from betabayes.dag.inference.columns import build_column_names, stack_columns
from betabayes.dag.inference.convergence import SamplingDiagnostics
from betabayes.dag.inference.settings import (
    CHAIN_COUNT,
    DEFAULT_SEED,
    SamplerSettings,
    as_bounded_integer,
    spawn_generator,
)
from betabayes.dag.inference.simulation import Draws, LatentDraws
from betabayes.distributions.beta import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation


class NodeEstimate(NamedTuple):
    """The posterior summary of one value of a node.

    Attributes
    ----------
    name
        The column name, such as "theta_Kia".
    mean, sd
        The moments. Each is NaN if a few draws dominate it.
    low, high
        The equal-tailed credible interval.
    posterior
        The exact distribution, or None if the summary comes from draws.
    median
        The posterior median.
    """

    name: str
    mean: float
    sd: float
    low: float
    high: float
    posterior: Beta | None = None
    median: float = nan


@dataclass(frozen=True, eq=False, repr=False)
class GraphPosterior:
    """The numerical part of `GraphFit`, which documents the attributes."""

    method: Literal["exact", "nuts"]
    reason: str
    diagnostics: SamplingDiagnostics | None
    _program: Program
    _settings: SamplerSettings
    _rng: np.random.Generator
    _exact_posteriors: Mapping[str, Beta]
    _nuts_draws: LatentDraws
    _sampler_statistics: Draws

    @property
    def num_samples(self) -> int:
        """The number of draws of each node, over all chains."""
        return self._settings.num_samples

    def keys(self) -> list[str]:
        """List the unobserved nodes.

        Returns
        -------
        list of str
            Their labels, in insertion order.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 2)").infer().keys()
        ['p']
        """
        return [step.label for step in self._program.unobserved]

    def __iter__(self) -> Iterator[str]:
        """Iterate over the labels of the unobserved nodes."""
        return iter(self.keys())

    def __len__(self) -> int:
        """Return the number of unobserved nodes."""
        return len(self._program.unobserved)

    def __getitem__(self, key: str | tuple[Any, ...]) -> Beta | FloatArray:
        """Select a node by label, or one of its values by (label, level, ...) or by column name.

        Returns
        -------
        Beta or ndarray
            The exact posterior if there is one, and otherwise the draws.

        Raises
        ------
        KeyError
            If the node or a level does not exist.
        ValueError
            If `key` has more levels than the node has axes.
        """
        label, *levels = key if isinstance(key, tuple) and key else (key,)
        step, index = self._resolve_name(str(label))
        if len(levels) > (max_levels := len(step.axes) - len(index)):
            raise ValueError(f"{label!r} takes at most {max_levels} levels, not {len(levels)}")
        for axis, level in zip(step.axes, map(format_level, levels), strict=False):
            if level not in axis.levels:
                raise KeyError(f"{label!r} has no level {level!r}{suggest_name(level, axis.levels[:1000])}")
            index += (axis.levels.index(level),)
        if (posterior := self._exact_posteriors.get(step.label)) is not None:
            return posterior[index] if index else posterior
        return self._select_draws(step, index)

    def levels(self, label: str) -> dict[str, tuple[str, ...]]:
        """List the levels of a node's plates.

        Parameters
        ----------
        label
            An unobserved node. Any other label raises `KeyError`.

        Returns
        -------
        dict
            The sorted levels by plate label, in the order of the node's axes.

        Examples
        --------
        >>> graph = dag_create().dag_node("p", rhs="beta(2, 2)").dag_plate("Arm", "j", "p", ["b", "a"])
        >>> graph.infer().levels("p")
        {'j': ('a', 'b')}
        """
        return {axis.plate: axis.levels for axis in self._get_step(label).batch_axes if axis.plate}

    def count_values(self, label: str) -> int:
        """Count the scalar values of a node.

        Parameters
        ----------
        label
            An unobserved node. Any other label raises `KeyError`.

        Returns
        -------
        int
            The product of the lengths of the node's axes.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(c(1, 2, 3), 2)").infer().count_values("p")
        3
        """
        return prod(self._get_step(label).shape)

    def draws(self, label: str) -> FloatArray:
        """Get posterior draws. Row i of every node belongs to the same joint draw.

        Parameters
        ----------
        label
            An unobserved node or a column name. Anything else raises `KeyError`.

        Returns
        -------
        ndarray
            A read-only array of shape (num_samples, levels, ...).

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 2)").infer().draws("p").shape
        (4000,)
        """
        return self._select_draws(*self._resolve_name(label))

    def columns(self, label: str) -> dict[str, FloatArray]:
        """Get a node's draws as the columns of `to_frame`.

        Parameters
        ----------
        label
            An unobserved node. Any other label raises `KeyError`.

        Returns
        -------
        dict
            An array of `num_samples` draws by column name.

        Examples
        --------
        >>> list(dag_create().dag_node("p", rhs="beta(c(1, 2), 2)").infer().columns("p"))
        ['p_1', 'p_2']
        """
        names = build_column_names(self._get_step(label))
        return dict(zip(names, stack_columns([self.draws(label)]).T, strict=True))

    def posterior_predictive(
        self, num_samples: int = 1000, rng: Seed = DEFAULT_SEED
    ) -> dict[str, np.ndarray]:
        """Simulate new data for each observed node, at the same covariates.

        Parameters
        ----------
        num_samples
            The number of data sets.
        rng
            A seed or a NumPy `Generator`.

        Returns
        -------
        dict
            By node label, an array with one data set per row.

        Raises
        ------
        ValueError
            If `num_samples` is not a positive integer, or over 500 million values would be drawn.

        Examples
        --------
        >>> graph = dag_create().dag_node("p", rhs="beta(2, 2)")
        >>> fit = graph.dag_node("y", rhs="bernoulli(p)", data=[1, 0, 1]).infer()
        >>> fit.posterior_predictive(500)["y"].shape
        (500, 3)
        """
        draw_count, generator = as_bounded_integer("num_samples", num_samples, 1), spawn_generator(rng)
        simulation.check_draw_limit(self._program.steps, draw_count)
        if self._exact_posteriors:
            latent_draws = simulation.draw_rates(self._exact_posteriors, draw_count, generator)
        else:
            rows = generator.choice(self._draw_count, draw_count, replace=draw_count > self._draw_count)
            latent_draws = {label: draws[rows] for label, draws in self._nuts_draws.items()}
        return self._simulate_observations(latent_draws, draw_count, generator)

    def summary(self, *labels: str, level: float = 0.95) -> list[NodeEstimate]:
        """Summarize each value of the selected nodes.

        Parameters
        ----------
        *labels
            Unobserved nodes; by default, all of them. Any other label raises `KeyError`.
        level
            The probability of the equal-tailed interval. Outside (0, 1), it raises `ValueError`.

        Returns
        -------
        list of NodeEstimate
            One per value. A `mean` or `sd` that a few draws dominate is NaN, since it may be infinite.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 6)").infer().summary("p")[0].mean
        0.25
        """
        tail_probability = (1 - as_scalar_level(level)) / 2
        bounded_variables = moments.find_bounded_variables(self._program)
        estimates: list[NodeEstimate] = []
        for step in [*map(self._get_step, labels)] or self._program.unobserved:
            names = build_column_names(step)
            posteriors: list[Any] = [None] * len(names)
            if exact := self._exact_posteriors.get(step.label):
                exact = Beta(np.ravel(exact.alpha), np.ravel(exact.beta))
                with avoid_compilation():
                    statistics = [exact.mean(), exact.std(), *exact.interval(level), exact.ppf(0.5)]
                posteriors = list(exact)
            else:
                draws = stack_columns([self.draws(step.label)])
                statistics = [
                    *moments.estimate_moments(
                        draws,
                        is_bounded=step.variable in bounded_variables,
                        is_autocorrelated=self.method == "nuts",
                    ),
                    *moments.estimate_quantiles(draws, [tail_probability, 1 - tail_probability, 0.5]),
                ]
            *columns, medians = (np.asarray(statistic).tolist() for statistic in statistics)
            estimates += map(NodeEstimate, names, *columns, posteriors, medians, strict=False)
        return estimates

    def _get_step(self, label: str) -> Step:
        for step in self._program.unobserved:
            if step.label == label:
                return step
        raise KeyError(f"there is no unobserved node {label!r}{suggest_name(str(label), self.keys())}")

    def _resolve_name(self, name: str) -> tuple[Step, tuple[int, ...]]:
        # `name` is a node label, or a column name, which also selects an index within the node.
        for step in () if name in self else self._program.unobserved:
            if str(name).startswith(step.label) and name in (columns := build_column_names(step)):
                return step, tuple(map(int, np.unravel_index(columns.index(name), step.shape)))
        return self._get_step(name), ()

    @property
    def _draw_count(self) -> int:
        """`num_samples`, rounded up so that all chains have equal length."""
        return CHAIN_COUNT * self._settings.draws_per_chain

    @cached_property
    def _latent_draws(self) -> LatentDraws:
        simulation.check_draw_limit(
            [step for step in self._program.steps if step.is_latent], self._draw_count
        )
        rng = copy.deepcopy(self._rng)
        return self._nuts_draws or simulation.draw_rates(self._exact_posteriors, self._draw_count, rng)

    def _compute_draws(self, steps: Sequence[Step]) -> Draws:
        ancestors = find_ancestors(self._program.steps, {step.variable for step in steps})
        draws = simulation.simulate_steps(self._program, ancestors, self._latent_draws, self._draw_count)
        return {step.label: draws[step.label] for step in steps}

    def _select_draws(self, step: Step, index: tuple[Any, ...]) -> FloatArray:
        values = self._compute_draws([step])[step.label][(slice(self.num_samples), *index)]
        values.flags.writeable = False
        return values

    def _simulate_observations(
        self, latent_draws: LatentDraws, draw_count: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        draws = simulation.simulate_steps(self._program, self._program.steps, latent_draws, draw_count, rng)
        return {step.label: draws[step.label] for step in self._program.steps if step.is_observed}
