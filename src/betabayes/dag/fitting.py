"""Selection and execution of the inference method."""

import warnings

import numpy as np

from betabayes.core.optional_imports import require_extra
from betabayes.dag.compiler.program import Program
from betabayes.dag.diagnostics import SamplingWarning
from betabayes.dag.fit import GraphFit
from betabayes.dag.inference import conjugate, simulation
from betabayes.dag.inference.columns import build_unique_column_names
from betabayes.dag.inference.settings import CHAIN_COUNT, SamplerSettings
lazy from betabayes.dag.inference.nuts import sample_posterior


def fit_program(
    program: Program, method: str, settings: SamplerSettings, rng: np.random.Generator
) -> GraphFit:
    """Return the exact posterior if `method` and `program` allow it, and otherwise sample with NUTS."""
    if method not in ("auto", "exact", "nuts"):
        raise ValueError(f"method must be 'auto', 'exact' or 'nuts', not {method!r}")
    program.validate_for_inference()
    simulation.check_constant_likelihood(program)
    reason = conjugate.find_nonconjugacy_reason(program)
    if reason is None and method != "nuts":
        posteriors = conjugate.compute_posteriors(program)
        return GraphFit("exact", conjugate.CONJUGACY_REASON, None, program, settings, rng, posteriors, {}, {})
    if method == "exact":
        raise ValueError(f"the graph has no exact posterior, because {reason}")
    latent_steps = [step for step in program.unobserved if step.is_latent]
    simulation.check_draw_limit(latent_steps, settings.num_samples + CHAIN_COUNT * settings.num_warmup)
    build_unique_column_names(latent_steps)  # fail before sampling
    with require_extra("mcmc", f"Sampling (because {reason})" if reason else "Sampling"):
        draws, statistics, diagnostics = sample_posterior(program, settings, rng)
    first_draws = {label: values[:: settings.draws_per_chain] for label, values in draws.items()}
    simulation.check_sampled_likelihood(program, first_draws, CHAIN_COUNT)
    if diagnostics.problems:
        warnings.warn(
            " ".join(["Do not trust these draws.", *diagnostics.problems]), SamplingWarning, stacklevel=3
        )
    reason = reason or "method is 'nuts'"
    return GraphFit("nuts", reason, diagnostics, program, settings, rng, {}, draws, statistics)
