"""NumPyro's NUTS, compiled once and run with one thread per chain. Importing this module imports JAX."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from threading import Event
from typing import Any, NamedTuple

import arviz_stats.base  # noqa: F401  # report a missing extra before sampling, not after
import jax
import numpy as np
from numpyro import validation_enabled
from numpyro.handlers import reparam
from numpyro.infer import NUTS, init_to_sample, init_to_uniform
from numpyro.infer.reparam import LocScaleReparam
from numpyro.infer.util import constrain_fn
from tqdm import tqdm

from betabayes.dag.compiler.program import Program, Step
from betabayes.dag.inference.convergence import SamplingDiagnostics, compute_diagnostics
from betabayes.dag.inference.numpyro_codegen import collect_model_arrays
from betabayes.dag.inference.numpyro_model import evaluate_model, is_sampled_as_log_odds
from betabayes.dag.inference.settings import CHAIN_COUNT, SamplerSettings
from betabayes.dag.inference.simulation import Draws, LatentDraws
from betabayes.dag.samplers.split_array import from_log_odds
from betabayes.kernels.backends.thread_pool import get_thread_count

_SEGMENT_LENGTH = 50  # transitions between progress updates and cancellation checks
_STATE_FIELDS = {
    "diverging": "diverging",
    "energy": "energy",
    "n_steps": "num_steps",
    "acceptance_rate": "accept_prob",
}


class SamplerRun(NamedTuple):
    draws: LatentDraws  # of the latent nodes, with chains concatenated
    statistics: Draws  # of the sampler, under ArviZ's names
    diagnostics: SamplingDiagnostics


def sample_posterior(program: Program, settings: SamplerSettings, rng: np.random.Generator) -> SamplerRun:
    """Run NUTS. If a check fails, rerun with non-centered group effects and return the better run.

    Non-centering removes the funnel geometry that weak data cause (Betancourt and Girolami 2015).
    """
    model_function = partial(evaluate_model, program)
    runs = [_run_chains(model_function, program, settings, rng, f"Sampling {CHAIN_COUNT} chains")]
    reparameterizers = {
        step.variable: LocScaleReparam(centered=0) for step in program.steps if _is_group_effect(step)
    }
    if reparameterizers and runs[0].diagnostics.problems:
        runs.append(
            _run_chains(
                reparam(model_function, reparameterizers), program, settings, rng, "Non-centered rerun"
            )
        )
    return min(runs, key=lambda run: (len(run.diagnostics.problems), run.diagnostics.divergences))


def _is_group_effect(step: Step) -> bool:
    distribution = step.distribution
    if not (distribution and step.is_latent and distribution.name == "normal"):
        return False
    return not distribution.truncation and not distribution.arguments["sd"].is_constant


def _run_chains(
    model_function: Callable[..., None],
    program: Program,
    settings: SamplerSettings,
    rng: np.random.Generator,
    description: str,
) -> SamplerRun:
    latent_steps = [step for step in program.unobserved if step.is_latent]
    seeds = [int(seed) for seed in rng.integers(2**31, size=CHAIN_COUNT)]
    transition_count = settings.num_warmup + settings.draws_per_chain
    after_warmup = slice(settings.num_warmup, transition_count)
    segment_count = -(-transition_count // _SEGMENT_LENGTH)
    progress = tqdm(
        total=CHAIN_COUNT * segment_count,
        desc=description,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
        disable=not settings.progress,
        file=sys.stderr,
    )
    # NumPyro's validation rejects data on the boundary of a support. The compiler has validated them.
    with progress, jax.enable_x64(True), validation_enabled(False):
        arrays = jax.device_put(collect_model_arrays(program))
        kernel, states = _initialize_chains(model_function, arrays, seeds, settings)

        def run_segment(state: Any, arrays: Any) -> Any:
            def run_transition(state: Any, _: None) -> Any:
                state = kernel.sample(state, (arrays,), {})
                statistics = {name: getattr(state, field) for name, field in _STATE_FIELDS.items()}
                values = constrain_fn(model_function, (arrays,), {}, state.z, return_deterministic=True)
                return state, ({step.label: values[step.variable] for step in latent_steps}, statistics)

            return jax.lax.scan(run_transition, state, length=_SEGMENT_LENGTH)

        compiled_segment = jax.jit(run_segment).lower(states[0], arrays).compile()
        cancelled = Event()

        def run_chain(state: Any) -> Any:
            segments: list[Any] = []
            with jax.enable_x64(True):  # the setting is thread-local
                while len(segments) < segment_count and not cancelled.is_set():
                    state, segment = compiled_segment(state, arrays)
                    segments.append(jax.device_get(segment))
                    progress.update()
            return jax.tree.map(itemgetter(after_warmup), _concatenate_trees(segments))

        with ThreadPoolExecutor(min(CHAIN_COUNT, get_thread_count())) as pool:
            try:
                chains = list(pool.map(run_chain, states))
            finally:
                cancelled.set()
    draws, statistics = _concatenate_trees(chains)
    rates = {
        step.label: from_log_odds(draws[step.label]) for step in latent_steps if is_sampled_as_log_odds(step)
    }
    # Diagnose the reported values, as ArviZ would, unless rounding to 0 or 1 ties their ranks.
    for label, split_values in rates.items():
        values = split_values.to_float()
        if values.min() > 0 and values.max() < 1:
            draws[label] = values
    diagnostics = compute_diagnostics(latent_steps, draws, int(statistics["diverging"].sum()))
    return SamplerRun(draws | rates, statistics, diagnostics)


def _concatenate_trees(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def _initialize_chains(
    model_function: Callable[..., None], arrays: Any, seeds: list[int], settings: SamplerSettings
) -> tuple[Any, Any]:
    """Initialize chains near 0 on the unconstrained scale or, if the density is 0 there, at prior draws."""
    for strategy in (init_to_uniform, init_to_sample):
        kernel = NUTS(model_function, target_accept_prob=settings.target_accept, init_strategy=strategy)
        initialize = jax.jit(partial(_initialize_state, kernel, settings.num_warmup))
        states = [initialize(seed, arrays) for seed in seeds]
        leaves = jax.tree.leaves([(state.potential_energy, state.z_grad) for state in states])
        if all(np.isfinite(leaf).all() for leaf in leaves):
            return kernel, states
    raise ValueError(
        "the sampler found no initial values with a finite log density; check that each prior matches the"
        " domain of its parameter, and that no formula takes the log or root of a negative number"
    )


def _initialize_state(kernel: Any, num_warmup: int, seed: Any, arrays: Any) -> Any:
    return kernel.init(jax.random.PRNGKey(seed), num_warmup, model_args=(arrays,), model_kwargs={})
