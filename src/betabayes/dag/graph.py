"""The graph builder, whose methods are named after the functions of the R package causact."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, final

import numpy as np
lazy import pandas as pd

from betabayes.core.optional_imports import require_extra
from betabayes.core.validation import Seed
from betabayes.dag.arguments import validate_description_and_label, validate_flag, validate_names
from betabayes.dag.compiler.data import read_factor, read_node_data
from betabayes.dag.compiler.errors import prefix_errors
from betabayes.dag.compiler.parser import parse_rhs
from betabayes.dag.compiler.program import compile_graph
from betabayes.dag.compiler.structure import Edge, Node, Plate, Structure
from betabayes.dag.fit import GraphFit
from betabayes.dag.fitting import fit_program
from betabayes.dag.inference.columns import build_unique_column_names
from betabayes.dag.inference.settings import (
    DEFAULT_SEED,
    as_bounded_integer,
    spawn_generator,
    validate_settings,
)
from betabayes.dag.inference.simulation import check_draw_limit, simulate_steps
from betabayes.distributions.beta import Beta
lazy from betabayes.dag.dot import generate_dot
lazy from betabayes.dag.graphviz import GraphDrawing
lazy from betabayes.dag.inference.numpyro_codegen import generate_numpyro_script
lazy from betabayes.dag.report import build_graph_report
lazy from betabayes.reporting.text import render_text

type NodeNames = str | Iterable[str]  # labels or descriptions

MAX_COMPONENT_COUNT = 5000
_EDGE_TYPES = {None: None, "solid": False, "extract": True}


@final
@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An immutable generative DAG. Start with `dag_create`, and add nodes, edges and plates in any order.

    Attributes
    ----------
    nodes, edges, plates
        The components, in insertion order.
    """

    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    plates: tuple[Plate, ...] = ()

    def __post_init__(self) -> None:
        """Raise `ValueError` if there are too many nodes or plates, or two have the same label."""
        for kind, components in (("node", self.nodes), ("plate", self.plates)):
            labels = [component.label for component in components]
            if len(labels) > MAX_COMPONENT_COUNT:
                raise ValueError(
                    f"a graph must have at most {MAX_COMPONENT_COUNT:,} {kind}s; repeat nodes with a plate"
                )
            if len(set(labels)) < len(labels):
                duplicate = next(label for label in reversed(labels) if labels.count(label) > 1)
                raise ValueError(f"{kind} {duplicate!r}: the graph already has a {kind} with this label")

    def dag_node(
        self,
        descr: str | None = None,
        label: str | None = None,
        rhs: str | float | Beta | None = None,
        child: NodeNames | None = None,
        data: Any = None,
        obs: bool = False,
        *,
        extract: bool | None = None,
        dec: bool = False,
        det: bool = False,
    ) -> Graph:
        """Add a node, with an edge from each node that `rhs` references.

        Parameters
        ----------
        descr, label
            The description for the diagram, and the name in formulas. Each defaults to the other.
        rhs
            A distribution such as "beta(2, 2)", a formula, a number or a `Beta`.
        child
            The nodes to add edges to.
        data
            The observed values, or a covariate if `rhs` is None.
        obs, dec, det
            Mark the node in the diagram as observed, a decision or deterministic.
        extract
            True if children index this node's plates, False if they read all its values. By default, the
            plates determine this.

        Returns
        -------
        Graph
            A new graph.

        Raises
        ------
        ValueError
            If `rhs` cannot be parsed, `data` has missing values, or `label` is already used.

        Examples
        --------
        >>> dag_create().dag_node("Rate", "theta", "beta(2, 2)")
        node  model
        Rate  theta ~ beta(2, 2)
        """
        descr, label = validate_description_and_label("node", descr, label)
        with prefix_errors("node", label):
            parsed = None if rhs is None else parse_rhs(rhs)
            extract = None if extract is None else validate_flag("extract", extract)
            flags = (validate_flag("obs", obs), extract, validate_flag("dec", dec), validate_flag("det", det))
            node = Node(descr, label, parsed, None if data is None else read_node_data(data), *flags)
            edges = [Edge(label, name) for name in (() if child is None else validate_names("child", child))]
        return Graph((*self.nodes, node), (*self.edges, *edges), self.plates)

    def dag_edge(
        self, from_: NodeNames, to: NodeNames, type: Literal["solid", "extract"] | None = None
    ) -> Graph:
        """Add edges from one node to several, from several to one, or pairwise.

        Parameters
        ----------
        from_, to
            The parents and the children, by label or description.
        type
            "extract" if the child indexes a plated parent, or "solid" if it reads all the parent's values.

        Returns
        -------
        Graph
            A new graph.

        Raises
        ------
        ValueError
            If `type` is invalid, or `from_` and `to` have different lengths above 1.

        Examples
        --------
        >>> len(dag_create().dag_edge("Rain", ["Grass", "Road"]).edges)
        2
        """
        parents, children = validate_names("from_", from_), validate_names("to", to)
        if type not in tuple(_EDGE_TYPES):
            raise ValueError(f"type must be 'solid', 'extract' or None, not {type!r}")
        if len(parents) == 1 or len(children) == 1:
            parents, children = parents * len(children), children * len(parents)
        if len(parents) != len(children):
            raise ValueError(
                f"from_ and to must have equal lengths or length 1, not {len(parents)} and {len(children)}"
            )
        edges = [Edge(*endpoints, _EDGE_TYPES[type]) for endpoints in zip(parents, children, strict=True)]
        return Graph(self.nodes, (*self.edges, *edges), self.plates)

    def dag_plate(
        self, descr: str, label: str, node_labels: NodeNames, data: Any = None, add_data_node: bool = False
    ) -> Graph:
        """Add a plate, which repeats nodes for each distinct value of `data`.

        Parameters
        ----------
        descr, label
            The description for the diagram, and the name in subscripts.
        node_labels
            The nodes on the plate.
        data
            A column whose distinct values are the levels. If None, the plate spans its nodes' rows.
        add_data_node
            If True, add `data` as an index node named `label`, so that a child reads `theta[label]`.

        Returns
        -------
        Graph
            A new graph.

        Raises
        ------
        ValueError
            If `data` is empty or has missing values, or is None although `add_data_node` is True.

        Examples
        --------
        >>> dag_create().dag_node("p", rhs="beta(2, 3)").dag_plate("Arm", "j", "p", ["a", "b"]).infer()["p"]
        Beta([2, 2], [3, 3])
        """
        descr, label = validate_description_and_label("plate", descr, label)
        with prefix_errors("plate", label):
            members = validate_names("node_labels", node_labels)
            plate = Plate(descr, label, members, None if data is None else read_factor(data))
            if plate.data and not plate.data.levels:
                raise ValueError("data is empty")
            if validate_flag("add_data_node", add_data_node) and data is None:
                raise ValueError("add_data_node=True requires data")
        index_nodes = [Node(descr, label, data=plate.data)] if add_data_node else []
        return Graph((*self.nodes, *index_nodes), self.edges, (*self.plates, plate))

    def dag_merge(self, *others: Graph) -> Graph:
        """Combine graphs, which may reference each other's nodes.

        Parameters
        ----------
        *others
            The graphs to add.

        Returns
        -------
        Graph
            A new graph with the components of all.

        Raises
        ------
        ValueError
            If an argument is not a graph, or two graphs define the same label.

        Examples
        --------
        >>> len(dag_create().dag_node("a").dag_merge(dag_create().dag_node("b")).nodes)
        2
        """
        merged = self
        for other in others:
            if not isinstance(other, Graph):
                raise ValueError(f"only graphs can be merged, not {other.__class__.__name__}")
            merged = Graph(
                merged.nodes + other.nodes, merged.edges + other.edges, merged.plates + other.plates
            )
        return merged

    def dag_render(self, short_label: bool = False, wrap_width: int = 24) -> GraphDrawing:
        """Draw the diagram. The graph may be incomplete.

        Parameters
        ----------
        short_label
            If True, show descriptions without formulas.
        wrap_width
            The line length of descriptions, in characters. Formulas wrap at twice this.

        Returns
        -------
        GraphDrawing
            The diagram, convertible to DOT, SVG and PNG.

        Examples
        --------
        >>> "p ~ beta(2, 2)" in dag_create().dag_node("p", rhs="beta(2, 2)").dag_render().dot
        True
        """
        width = as_bounded_integer("wrap_width", wrap_width, 1)
        short_label = validate_flag("short_label", short_label)
        return GraphDrawing(generate_dot(self._build_structure(), short_label, width))

    def infer(
        self,
        method: Literal["auto", "exact", "nuts"] = "auto",
        *,
        num_warmup: int = 1000,
        num_samples: int = 4000,
        rng: Seed = DEFAULT_SEED,
        target_accept: float = 0.9,
        progress: bool = True,
    ) -> GraphFit:
        """Compute the posterior: exactly if the graph is conjugate, and otherwise with four NUTS chains.

        Parameters
        ----------
        method
            "nuts" always samples. "exact" raises `ValueError` if the graph is not conjugate.
        num_warmup
            The warmup transitions per chain.
        num_samples
            The total number of draws to keep.
        rng
            A seed or a NumPy `Generator`.
        target_accept
            The target acceptance probability. Higher values give smaller steps and fewer divergences.
        progress
            If True, show a progress bar on standard error while sampling.

        Returns
        -------
        GraphFit
            The posterior of each unobserved node.

        Raises
        ------
        ValueError
            If an argument or the graph is invalid, or the data have probability 0.

        Warns
        -----
        SamplingWarning
            If the sample fails a convergence check.

        Examples
        --------
        >>> graph = dag_create().dag_node("p", rhs="beta(1, 1)")
        >>> graph.dag_node("k", rhs="binomial(60, p)", data=36).infer()["p"]
        Beta(37, 25)
        """
        settings = validate_settings(num_warmup, num_samples, target_accept, progress)
        return fit_program(compile_graph(self._build_structure()), method, settings, spawn_generator(rng))

    def dag_numpyro(
        self,
        mcmc: bool = True,
        num_warmup: int = 1000,
        num_samples: int = 4000,
        seed: int = DEFAULT_SEED,
        *,
        target_accept: float = 0.9,
        progress: bool = True,
    ) -> pd.DataFrame | str:
        """Sample with NUTS even if the graph is conjugate, or generate a NumPyro script.

        Parameters
        ----------
        mcmc
            If False, return the script without sampling.
        num_warmup, num_samples, target_accept, progress
            As in `infer`.
        seed
            A nonnegative integer seed.

        Returns
        -------
        pandas.DataFrame or str
            The draws as in `GraphFit.to_frame`, or a script that runs without betabayes.

        Raises
        ------
        ValueError
            If an argument or the graph is invalid, or two columns would have the same name.

        Examples
        --------
        >>> "dist.Beta(2.0, 2.0)" in dag_create().dag_node("p", rhs="beta(2, 2)").dag_numpyro(mcmc=False)
        True
        """
        settings = validate_settings(num_warmup, num_samples, target_accept, progress)
        seed = as_bounded_integer("seed", seed, 0, 2**63 - 1)
        program = compile_graph(self._build_structure())
        program.validate_for_inference()
        if not validate_flag("mcmc", mcmc):
            return generate_numpyro_script(program, settings, seed)
        # Fail before sampling if the data frame cannot be built.
        check_draw_limit(program.unobserved, settings.num_samples)
        build_unique_column_names(program.unobserved)
        with require_extra("mcmc", "dag_numpyro"):
            import_module("pandas")
        return fit_program(program, "nuts", settings, spawn_generator(seed)).to_frame()

    def prior_predictive(self, num_samples: int = 1000, rng: Seed = DEFAULT_SEED) -> dict[str, np.ndarray]:
        """Simulate all nodes except covariates from the prior. Discrete nodes may be unobserved.

        Parameters
        ----------
        num_samples
            The number of draws.
        rng
            A seed or a NumPy `Generator`.

        Returns
        -------
        dict
            By node label, an array with one row per draw.

        Raises
        ------
        ValueError
            If the graph is invalid, or a simulated parameter is outside its domain.

        Examples
        --------
        >>> dag_create().dag_node("k", rhs="poisson(3)").prior_predictive(500)["k"].shape
        (500,)
        """
        draw_count = as_bounded_integer("num_samples", num_samples, 1)
        program = compile_graph(self._build_structure())
        return dict(simulate_steps(program, program.steps, {}, draw_count, spawn_generator(rng)))

    def _build_structure(self) -> Structure:
        return Structure(self.nodes, self.edges, self.plates)

    def __repr__(self) -> str:
        """Return a table with one row per node."""
        return render_text(build_graph_report(self._build_structure()))

    def _repr_svg_(self) -> str | None:
        return self.dag_render()._repr_svg_()


def dag_create() -> Graph:
    """Create an empty generative DAG.

    Returns
    -------
    Graph
        A graph to extend with `dag_node`, `dag_edge` and `dag_plate`.

    Examples
    --------
    >>> graph = dag_create().dag_node("Sales", "k", "binomial(22, theta)", data=20)
    >>> graph.dag_node("Rate", "theta", "beta(2, 2)").infer()["theta"]
    Beta(22, 4)
    """
    return Graph()
