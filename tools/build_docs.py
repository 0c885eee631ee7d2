"""Build the documentation site in build/docs/site, and fail on any warning. Usage: make docs

The navigation is the table under "Manual" in README.md, followed by one API page per public name.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

lazy from latex2mathml.converter import convert as convert_to_mathml

import betabayes

ROOT = Path(__file__).resolve().parent.parent
BUILD_DIRECTORY = ROOT / "build" / "docs"
ROOT_PAGES = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")
# A row whose first cell is bold starts a section, and a row whose first cell is a link is a page.
MANUAL_ROW = re.compile(r"^\| (?:\*\*(.+?)\*\*|\[(.+?)\]\((.+?\.md)\)) \|", re.MULTILINE)
DOCSTRING_WARNING = re.compile(r"^(griffe|mkdocstrings)", re.MULTILINE)  # --strict ignores these
DISPLAY_EQUATION = re.compile(r"^\$\$(.+?)\$\$$", re.MULTILINE | re.DOTALL)


def read_manual_navigation(readme: str) -> list[dict]:
    """Return the sections of the manual table in `readme`, each with its pages."""
    sections, pages = [], []
    for section_title, page_title, path in MANUAL_ROW.findall(readme.partition("\n## Manual\n")[2]):
        if section_title:
            sections.append({section_title: (pages := [])})
        else:
            pages.append({page_title: path})
    return sections


def write_api_pages(pages_directory: Path) -> list[dict]:
    """Write one mkdocstrings page per public name, and return their navigation."""
    sections = {"Functions": [], "Classes": []}
    for name in sorted(betabayes.__all__, key=str.lower):
        value = getattr(betabayes, name)
        section = "Classes" if inspect.isclass(value) else "Functions"
        # Separate directories keep `plan` and `Plan` apart on a case-insensitive file system.
        path = f"api/{section.lower()}/{name}.md"
        (pages_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (pages_directory / path).write_text(f"::: {value.__module__}.{name}\n", encoding="utf-8")
        sections[section].append({name: path})
    return [{title: pages} for title, pages in sections.items()]


def convert_equations(page: Path) -> None:
    """Replace each $$...$$ block with MathML, which browsers render without a script or a web font."""
    text = DISPLAY_EQUATION.sub(
        lambda match: convert_to_mathml(match[1], display="block"), page.read_text(encoding="utf-8")
    )
    page.write_text(text, encoding="utf-8")


def build_site() -> int:
    """Copy the pages in the repository's layout, which keeps their links valid, and run Zensical."""
    config = tomllib.loads(Path(__file__).with_name("docs_site.toml").read_text(encoding="utf-8"))
    pages_directory = BUILD_DIRECTORY / config["docs_dir"]
    shutil.rmtree(BUILD_DIRECTORY, ignore_errors=True)
    shutil.copytree(ROOT / "docs", pages_directory / "docs")
    for name in (*ROOT_PAGES, "tools/docs_site.css"):
        shutil.copy(ROOT / name, pages_directory)
    for page in pages_directory.glob("docs/*.md"):
        convert_equations(page)
    manual_navigation = read_manual_navigation((ROOT / "README.md").read_text(encoding="utf-8"))
    config["nav"] = [
        {"Manual": [{"Overview": "README.md"}, *manual_navigation]},
        {"API": write_api_pages(pages_directory)},
    ]
    config_path = BUILD_DIRECTORY / "mkdocs.yml"
    config_path.write_text(json.dumps(config), encoding="utf-8")  # JSON is valid YAML
    command = [sys.executable, "-m", "zensical", "build", "--strict", "-f", config_path]
    process = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    print(process.stderr, end="", file=sys.stderr)
    return process.returncode or int(bool(DOCSTRING_WARNING.search(process.stderr)))


if __name__ == "__main__":
    sys.exit(build_site())
