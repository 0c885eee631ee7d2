"""Regenerate docs/images from the examples in docs/*.md. Usage: python tools/draw_figures.py

An image that follows a `pycon` block is the last figure that the block creates.
"""

import doctest
import io
import re
from pathlib import Path

import matplotlib.style
from matplotlib import pyplot
from PIL import Image

DOCS_DIRECTORY = Path(__file__).resolve().parent.parent / "docs"
BLOCK_AND_IMAGE = re.compile(r"^```pycon\n(.*?)^```\n(?:\n!\[[^\]]*\]\((images/[^)]+)\))?", re.S | re.M)
DPI = 144


def save_current_figure(path: Path) -> None:
    """Save as an indexed-color PNG, which is a third of the size of an RGB one."""
    buffer = io.BytesIO()
    pyplot.savefig(buffer, format="png", dpi=DPI)
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def draw_page_figures(page: Path) -> None:
    blocks = BLOCK_AND_IMAGE.findall(page.read_text(encoding="utf-8"))
    if not any(image_path for _, image_path in blocks):
        return
    namespace = {}
    for block, image_path in blocks:
        for example in doctest.DocTestParser().get_examples(block):
            exec(example.source, namespace)
        if image_path:
            save_current_figure(DOCS_DIRECTORY / image_path)
        pyplot.close("all")


if __name__ == "__main__":
    matplotlib.use("agg")
    matplotlib.style.use("default")
    for page in sorted(DOCS_DIRECTORY.glob("*.md")):
        draw_page_figures(page)
