"""Formulas, labels and descriptions are never executed, and cannot inject code into scripts or DOT."""

import ast
import contextlib
import keyword
import random
import re
from xml.etree import ElementTree

import pygraphviz
import pytest
from graphs import build_graph, compute_log_densities
from scipy import stats

import betabayes as bb
from betabayes.dag.compiler.parser import parse_rhs

ALLOWED_CALLS = {"exp", "log", "sum", "max", "normal", "beta"}
TOKENS = [
    *["p", "p", "q", "1", "2.5", "1e999", "+", "-", "*", "/", "^", "**", "(", "(", ")", ")", ",", "[", "]"]
    * 3,
    *(f"{name}(" for name in [*sorted(ALLOWED_CALLS), "c", "print", "__import__", "eval", "p.conjugate"]),
    *[
        "lambda",
        "if",
        "else",
        "for",
        "in",
        "not",
        ":",
        ";",
        "=",
        ":=",
        ".",
        "'a'",
        '"',
        "f'{p}'",
        "@",
        "%",
        "#",
    ],
    *[
        "{",
        "}",
        "\\",
        "\n",
        "\0",
        "1j",
        "0x1",
        "True",
        "None",
        "...",
        "<",
        "~",
        "\uff45xp(",
        "\ud800",
        "__class__",
    ],
]
SPECIAL_STRINGS = [
    *[
        '"',
        "'",
        "\\",
        '\\"',
        "\\N",
        "\\G",
        "a\nb",
        "\r",
        "\0",
        "'''",
        "{0}",
        "{",
        "&lt;",
        "<b>x</b>",
        "$x^$",
        "é",
    ],
    *[
        '"]; n0 -> n0; x [label="',
        "'); print('ran'); ('",
        "\nprint('ran')\n#",
        "\ud800",
        "\uffff",
        "\u2028",
        "-1",
    ],
    *[
        "dist",
        "numpyro",
        "jnp",
        "DATA",
        "model",
        "lambda",
        "None",
        "__debug__",
        "zeros",
        "Truncated",
        "x_index",
    ],
]


@pytest.mark.parametrize(
    "rhs",
    [
        "__import__('os')",
        "p.__class__",
        "(1).real",
        "p.conjugate()",
        "lambda: 1",
        "[p for p in q]",
        "p if q else 1",
        "'text'",
        "f'{p}'",
        "(p := 1)",
        "p; q",
        "p < q",
        "p % 2",
        "p // 2",
        "p @ q",
        "exp(*p)",
        "exp(**p)",
        "exp(x=1)",
        "normal(**p)",
        "exp(1)(2)",
        "p[q[1]]",
        "p[1:2]",
        "p[()]",
        "2(3)",
        "1j",
        "{1}",
        "",
        "p # q",
        "c()",
        "'exp'(1)",
    ],
)
def test_dag_node_rejects_unsupported_syntax(rhs):
    with pytest.raises(ValueError, match="node 'z'"):
        build_graph(z=rhs)


def test_fuzzed_formulas_parse_only_to_allowed_nodes(capsys):
    rng, accepted_count = random.Random(1), 0
    allowed_types = (
        ast.Name,
        ast.Constant,
        ast.BinOp,
        ast.UnaryOp,
        ast.Call,
        ast.List,
        ast.Subscript,
        ast.Tuple,
    )
    for _ in range(30_000):
        text = "".join(rng.choices(TOKENS, k=rng.randint(1, 7)))
        try:
            tree = parse_rhs(text).tree
        except ValueError:
            continue
        accepted_count += 1
        for node in ast.walk(tree):
            assert not isinstance(node, ast.expr) or isinstance(node, allowed_types), text
            assert not isinstance(node, ast.Call) or node.func.id in ALLOWED_CALLS, text
        graph = build_graph(p="beta(1, 1)", q=[1, 2], z=text)
        assert graph.dag_render().dot
        with contextlib.suppress(ValueError):
            ast.parse(graph.dag_numpyro(mcmc=False))
            assert len(graph.prior_predictive(2)["z"]) == 2
    assert accepted_count > 1000
    assert capsys.readouterr().out == ""


def test_python_keywords_and_dotted_names_are_valid_labels():
    for name in [*keyword.kwlist, "sd.alpha", "θ", "beta", "exp"]:
        graph = build_graph(**{name: "beta(2, 2)"}, y=(f"bernoulli(prob={name})", [1]))
        assert graph.infer()[name] == bb.Beta(3, 2)


def build_labeled_graph(text):
    return (
        bb.dag_create()
        .dag_node(text, "y", "bernoulli(p)", data=[1, 0])
        .dag_node(text, "p", "beta(2, 2)")
        .dag_node(text, text, "normal(p, 1, truncation=c(0, Inf))", data=[0.5, 0.7])
        .dag_plate(text, text + "j", "p", [text + "a", text + "b"], add_data_node=True)
    )


def list_script_node_types(graph):
    tree = ast.parse(graph.dag_numpyro(mcmc=False).encode())
    return [type(node) for node in ast.walk(tree)]


@pytest.mark.parametrize("text", SPECIAL_STRINGS, ids=ascii)
def test_special_strings_preserve_script_and_dot_structure(text):
    graph, baseline = build_labeled_graph(text), build_labeled_graph("baseline")
    assert list_script_node_types(graph) == list_script_node_types(baseline)
    actual, expected = (
        pygraphviz.AGraph(string=candidate.dag_render().dot) for candidate in (graph, baseline)
    )
    assert (actual.nodes(), actual.edges(), len(actual.subgraphs())) == (
        expected.nodes(),
        expected.edges(),
        1,
    )
    svg_texts = [element.text for element in ElementTree.fromstring(graph.dag_render(True, 80).svg()).iter()]
    assert text in svg_texts or not text.isprintable()


def test_special_labels_preserve_log_density(capsys):
    graph = build_graph(p="beta(2, 2)", t="normal(0, 1, truncation=c(0, 1))")
    for index, text in enumerate(SPECIAL_STRINGS):
        graph = graph.dag_node(text, text, f"normal(p, {index + 1})", data=0.5)
    sites = compute_log_densities(graph, p=0.25, t=0.5)
    expected = stats.norm.logpdf(0.5, 0.25, range(1, len(SPECIAL_STRINGS) + 1))
    assert [sites[text] for text in SPECIAL_STRINGS] == pytest.approx(expected)
    assert capsys.readouterr().out == ""


def test_package_never_calls_eval_exec_or_compile(repository):
    for path in (repository / "src" / "betabayes" / "dag").rglob("*.py"):
        assert not re.search(r"(?<![\w.])(eval|exec|compile)\(", path.read_text(encoding="utf-8")), path
