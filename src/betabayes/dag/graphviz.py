"""Rendering of DOT text as SVG or PNG with Graphviz."""

from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from betabayes.core.optional_imports import require_extra


@dataclass(frozen=True, repr=False)
class GraphDrawing:
    """A graph's diagram, from `Graph.dag_render`. It prints as DOT, and notebooks display it as SVG.

    Attributes
    ----------
    dot
        The diagram in the DOT language.

    Examples
    --------
    >>> dag_create().dag_node("Rain").dag_render().dot.splitlines()[0]
    'digraph {'
    """

    dot: str

    def svg(self) -> str:
        """Render the diagram as SVG. Requires the `graph` extra.

        Returns
        -------
        str
            The SVG document.

        Examples
        --------
        >>> "<svg" in dag_create().dag_node("Rain").dag_render().svg()
        True
        """
        return self._render_bytes("svg").decode()

    def png(self) -> bytes:
        """Render the diagram as PNG at 144 dpi. Requires the `graph` extra.

        Returns
        -------
        bytes
            The contents of the PNG file.

        Examples
        --------
        >>> dag_create().dag_node("Rain").dag_render().png()[1:4]
        b'PNG'
        """
        return self._render_bytes("png", "-Gdpi=144")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the diagram to a file.

        Parameters
        ----------
        path
            The output path. Its suffix selects the format: .svg, .png, .dot or .gv.

        Raises
        ------
        ValueError
            If the suffix is not one of these.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     dag_create().dag_node("Rain").dag_render().save(f"{directory}/model.dot")
        """
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png", ".dot", ".gv"):
            raise ValueError(f"path must end in .svg, .png, .dot or .gv, not {str(path)!r}")
        content = self.png() if suffix == ".png" else (self.svg() if suffix == ".svg" else self.dot).encode()
        Path(path).write_bytes(content)

    def _render_bytes(self, output_format: str, options: str = "") -> bytes:
        with require_extra("graph", f"Drawing as {output_format.upper()}"):
            import pygraphviz

        return pygraphviz.AGraph(string=self.dot).draw(format=output_format, prog="dot", args=options)

    def __repr__(self) -> str:
        """Return the DOT text."""
        return self.dot

    def _repr_svg_(self) -> str | None:
        # Without pygraphviz, a notebook falls back to the DOT text.
        return self.svg() if find_spec("pygraphviz") else None
