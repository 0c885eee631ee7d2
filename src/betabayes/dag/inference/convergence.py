"""Convergence checks of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
lazy from arviz_stats.base import array_stats

from betabayes.dag.compiler.program import Step
from betabayes.dag.inference.columns import build_unique_column_names, stack_columns
from betabayes.dag.inference.settings import CHAIN_COUNT
from betabayes.dag.inference.simulation import Draws

MAX_R_HAT = 1.01
MIN_ESS = 100 * CHAIN_COUNT


@dataclass(frozen=True)
class SamplingDiagnostics:
    """The convergence checks of a NUTS sample.

    Attributes
    ----------
    r_hat
        The rank-normalized split R-hat by column name, for latent nodes.
    ess
        The minimum of the bulk and tail effective sample sizes, by column name.
    divergences
        The number of divergent transitions after warmup.

    Examples
    --------
    >>> SamplingDiagnostics({"p": 1.001}, {"p": 1500.0}, divergences=0).problems
    []
    """

    r_hat: Mapping[str, float]
    ess: Mapping[str, float]
    divergences: int

    @property
    def problems(self) -> list[str]:
        """A message for each failed check."""
        messages = []
        if self.divergences:
            messages.append(
                f"Divergent transitions: {self.divergences:,}. The sampler missed part of the posterior."
                " Increase target_accept towards 1, or use more informative priors."
            )
        name = max(self.r_hat, key=self.r_hat.__getitem__)
        if self.r_hat[name] > MAX_R_HAT:
            messages.append(
                f"R-hat is {self.r_hat[name]:.3f} for {name!r}, above {MAX_R_HAT}: the chains disagree."
                " Increase num_warmup and num_samples, or use more informative priors."
            )
        name = min(self.ess, key=self.ess.__getitem__)
        if self.ess[name] < MIN_ESS:
            messages.append(
                f"The effective sample size is {int(self.ess[name])} for {name!r}, below {MIN_ESS}."
                " Increase num_samples."
            )
        return messages


def compute_diagnostics(steps: Sequence[Step], draws: Draws, divergences: int) -> SamplingDiagnostics:
    """Compute R-hat and the effective sample size of `steps`, whose `draws` are concatenated chains."""
    is_free = np.concatenate([_build_free_mask(step) for step in steps])
    names = list(compress(build_unique_column_names(steps), is_free))
    columns = stack_columns(draws[step.label] for step in steps)[:, is_free]
    chains = columns.T.reshape(len(names), CHAIN_COUNT, -1)
    with np.errstate(all="ignore"):
        r_hat = array_stats.rhat(chains)
        bulk_ess = array_stats.ess(chains, method="bulk")
        tail_ess = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    # Constant draws have an undefined R-hat, and arviz-stats gives them the full sample size.
    is_undefined = np.isnan(r_hat)
    ess = np.where(is_undefined, 0.0, np.nan_to_num(np.minimum(bulk_ess, tail_ess)))
    r_hat = np.where(is_undefined, np.inf, r_hat)
    return SamplingDiagnostics(
        frozendict(zip(names, r_hat.tolist(), strict=True)),
        frozendict(zip(names, ess.tolist(), strict=True)),
        divergences,
    )


def _build_free_mask(step: Step) -> np.ndarray:
    # The diagonal of a correlation matrix is constant, so it has no diagnostics.
    is_matrix = step.distribution is not None and step.distribution.family.support.rank == 2
    return np.broadcast_to(
        ~np.eye(step.event_shape[0], dtype=bool) if is_matrix else True, step.shape
    ).ravel()
