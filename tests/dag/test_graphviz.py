import pygraphviz
from graphs import build_gym_graph

import betabayes as bb


def parse_diagram(graph, **options):
    """Return the parsed DOT graph, and its nodes keyed by the last line of their labels."""
    parsed = pygraphviz.AGraph(string=graph.dag_render(**options).dot)
    return parsed, {node.attr["label"].split("\\n")[-1]: node for node in parsed}


def test_diagram_styles_nodes_plates_and_edges():
    graph = build_gym_graph().dag_node("Price", "d", dec=True).dag_node("Profit", "z", "d * mean(p) - cost")
    parsed, nodes = parse_diagram(graph.dag_node("Seen", "s", obs=True, det=True))
    count, rate, profit = (
        nodes["k ~ binomial(n, p[x,j])"],
        nodes["p ~ beta(2, 2)"],
        nodes["z = d * mean(p) - cost"],
    )
    assert {name for name, node in nodes.items() if node.attr["fillcolor"] != "white"} == {
        *"nxjs",
        "k ~ binomial(n, p[x,j])",
    }
    assert {node for node in parsed if node.attr["peripheries"] == "2"} == {profit, nodes["s"]}
    assert (nodes["d"].attr["shape"], nodes["cost"].attr["style"]) == ("box", "dashed")
    assert set(parsed.predecessors(count)) == {rate, nodes["n"], nodes["x"], nodes["j"]}
    assert [edge for edge in parsed.edges() if edge.attr["style"] == "dashed"] == [(rate, count)]
    rows, outer = parsed.subgraphs()
    titles = [plate.graph_attr["label"] for plate in (rows, outer, *outer.subgraphs())]
    assert titles == ["Observation i [7]", "Stretch x [2]", "Gym j [3]"]


def test_incomplete_graph_renders(tmp_path):
    graph = (
        bb.dag_create()
        .dag_node("Rain")
        .dag_node("The wet grass", "w", "normal")
        .dag_edge("Rain", "The wet grass")
    )
    parsed, nodes = parse_diagram(graph, short_label=True, wrap_width=8)
    assert parsed.edges() == [(nodes["Rain"], nodes["grass"])]
    for name, signature in ("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.dot", b"digraph"):
        graph.dag_render().save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(signature)
    assert "<svg" in bb.dag_create()._repr_svg_()
