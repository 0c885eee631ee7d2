"""Generation of a standalone NumPyro script from a compiled graph.

User text appears only in `ascii` literals, as site names and plate levels.
"""

import ast
import textwrap
from collections.abc import Iterator
from importlib.resources import files

import numpy as np

from betabayes.dag.compiler.ast_utils import fill_template, find_names
from betabayes.dag.compiler.program import Program, Step
from betabayes.dag.inference.settings import CHAIN_COUNT, SamplerSettings

_SCRIPT_TEMPLATE = """\
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.numpy import zeros
from jax.scipy.special import expit, logit
from numpyro.infer import MCMC, NUTS
{definitions}
# The order of each plate's values.
LEVELS = {levels}
DATA = {{
{data}}}


def model():
{body}


with jax.enable_x64(True), numpyro.validation_enabled(False):
    kernel = NUTS(model, target_accept_prob={settings.target_accept})
    mcmc = MCMC(
        kernel,
        num_warmup={settings.num_warmup},
        num_samples={settings.draws_per_chain},
        num_chains={chains},
        chain_method="sequential",
    )
    mcmc.run(jax.random.PRNGKey({seed}))
    mcmc.print_summary()
    draws = {{name: np.asarray(values) for name, values in mcmc.get_samples().items()}}
"""


def build_observation(step: Step) -> ast.expr:
    """Return the `obs` expression of `step`. NumPyro numbers categories from 0."""
    assert step.distribution is not None
    if step.distribution.name != "categorical":
        return ast.Name(step.variable)
    template = f"jnp.asarray(x, 'int32') - {step.distribution.first_category}"
    return fill_template(template, x=ast.Name(step.variable))


def collect_model_arrays(program: Program) -> dict[str, np.ndarray]:
    """Return the data and index arrays that the model reads, as float64 and int64."""
    used_names = {step.variable for step in program.steps if step.is_observed}
    for step in program.steps:
        used_names |= find_names(step.formula or step.build_expanded_distribution())
    used_names -= {step.variable for step in program.steps if step.formula}
    data = {name: values.astype(float) for name, values in program.symbols.data.items() if name in used_names}
    indices = program.symbols.index_arrays
    return data | {name: values.astype(int) for name, values in indices.items() if name in used_names}


def generate_numpyro_script(program: Program, settings: SamplerSettings, seed: int) -> str:
    """Return a script that contains the data and the model, and runs NUTS."""
    arrays = collect_model_arrays(program)
    lines = [f'{name} = jnp.asarray(DATA["{name}"])' for name in arrays]
    for step in program.steps:
        lines += _generate_statements(step, program)
    levels = {axis.plate: axis.levels for step in program.steps for axis in step.batch_axes if axis.plate}
    has_truncation = any(step.distribution and step.distribution.truncation for step in program.steps)
    return _SCRIPT_TEMPLATE.format(
        definitions=f"\n{_read_truncation_source()}\n" if has_truncation else "",
        levels=ascii(levels),
        data="".join(_format_array_entry(name, values) for name, values in arrays.items()),
        body=textwrap.indent("\n".join(lines), "    "),
        settings=settings,
        chains=CHAIN_COUNT,
        seed=seed,
    )


def _generate_statements(step: Step, program: Program) -> Iterator[str]:
    site = ascii(step.label)
    if step.formula:
        yield f"{step.variable} = numpyro.deterministic({site}, jnp.asarray({ast.unparse(step.formula)}))"
    elif distribution := step.distribution:
        for condition in distribution.conditions:
            name = program.symbols.allocate_name(f"{step.variable}_is_possible")
            log_factor = f"jnp.where(jnp.all({ast.unparse(condition)}), 0.0, -jnp.inf)"
            yield f"numpyro.factor('{name}', {log_factor})"
        if step.is_observed:
            observed = ast.unparse(build_observation(step))
            yield f"numpyro.sample({site}, {ast.unparse(distribution.tree)}, obs={observed})"
        else:
            prior = ast.unparse(step.build_expanded_distribution())
            yield f"{step.variable} = numpyro.sample({site}, {prior})"


def _read_truncation_source() -> str:
    """Return the whole module that defines `Truncated`, without importing JAX."""
    return files(__package__).joinpath("truncation.py").read_text(encoding="utf-8")


def _format_array_entry(name: str, values: np.ndarray) -> str:
    literal = str(values.tolist()).replace(".0,", ",").replace(".0]", "]")
    line = f'"{name}": np.array({literal}, {"float" if values.dtype.kind == "f" else "int"}),'
    wrapper = textwrap.TextWrapper(110, " " * 4, " " * 8, break_on_hyphens=False)
    return wrapper.fill(line) + "\n"
