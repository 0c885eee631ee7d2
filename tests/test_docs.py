"""Every example in the README and the docs runs, and prints what the page shows."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from build_docs import read_manual_navigation
from matplotlib import pyplot

import betabayes

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def list_pages_with_language(language):
    return [pytest.param(page, id=page.name) for page in PAGES if find_code_blocks(page, language)]


@pytest.fixture(autouse=True)
def _use_examples_directory(tmp_path, monkeypatch):
    # A page may name a file as `signups.csv`, or as `examples/signups.csv` from the checkout.
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context({"figure.max_open_warning": 0}):
        yield
    pyplot.close("all")


@pytest.mark.parametrize("page", list_pages_with_language("pycon"))
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(find_code_blocks(page, "pycon")), {}, page.name, None, 0
    )
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples)
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", list_pages_with_language("console"))
def test_command_examples(page, run):
    status = None
    for block in find_code_blocks(page, "console"):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, expected = example.partition("\n")
            program, *arguments = shlex.split(command, comments=True)
            if command == "echo $?":
                actual = f"{status}\n"
            else:
                assert program == "betabayes", f"put {command!r}, which is not run, in an sh block"
                status, stdout, stderr = run(*arguments)
                actual = stdout + stderr
            matches = doctest.OutputChecker().check_output(
                expected.rstrip(), actual.rstrip(), doctest.ELLIPSIS
            )
            assert matches, f"$ {command}\n{actual}"


def test_commands_on_choosing_page_run(run):
    page = (ROOT / "docs" / "choosing.md").read_text(encoding="utf-8")
    commands = re.findall(r"\| `((?:rate|compare|prior|plan|rank|churn) [^`]+)` \|", page)
    assert commands
    assert [command for command in commands if run(*command.split()).stderr] == []


def test_image_files_match_image_references():
    referenced_images = {
        (page.parent / name).resolve()
        for page in PAGES
        for name in re.findall(r"[\w/]*images/[\w-]+\.\w+", page.read_text(encoding="utf-8"))
    }
    assert referenced_images == set((ROOT / "docs" / "images").iterdir())


def test_tutorial_has_textbook_values(textbook):
    updates, tosses, rates = (
        textbook[key] for key in ("priors_and_updates", "coin_tosses", "conversion_rates")
    )
    figures = [
        updates["named_priors"]["Beta(500,500)"]["p_between_0.45_0.55"],
        updates["named_priors"]["Beta(0.5,0.5)"]["p_between_0.45_0.55"],
        *tosses["17_heads_13_tails"]["posterior"]["eti95"],
        *(updates[f"20_of_22_{prior}_prior"]["posterior"]["mean"] for prior in ("weak", "strong")),
        updates["taste_test_p_above_half_by_prior"]["Beta(50,50)"]["36_of_60"],
        *rates["email"]["posterior"]["eti95"],
        rates["email"]["prior_predictive_p_2_or_more_of_5"],
        rates["blog"]["p_above_0.0085"],
        textbook["choosing_shapes"]["method_of_moments"]["largest_feasible_sd"],
    ]
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert [figure for figure in figures if f"{figure:.4f}" not in tutorial] == []


@pytest.mark.parametrize(
    "source",
    [path for path in sorted(ROOT.glob("src/**/*.py")) if ">>> " in path.read_text("utf-8")],
    ids=lambda path: path.stem,
)
def test_docstring_examples(source):
    name = ".".join(source.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    public_objects = {name: getattr(betabayes, name) for name in betabayes.__all__}
    failed, attempted = doctest.testmod(
        importlib.import_module(name), extraglobs=public_objects, optionflags=doctest.ELLIPSIS, verbose=False
    )
    assert attempted
    assert not failed


def test_reference_lists_every_public_name_and_command():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [path.stem for path in ROOT.glob("src/betabayes/cli/commands/[a-z]*.py")]
    assert [name for name in [*betabayes.__all__, *commands] if f"`{name}`" not in reference] == []


def test_site_navigation_lists_every_page():
    sections = read_manual_navigation((ROOT / "README.md").read_text(encoding="utf-8"))
    pages = [page for section in sections for pages in section.values() for page in pages]
    assert {ROOT / path for page in pages for path in page.values()} >= set(PAGES[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\(([\w/-]+\.md)?(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        text = (page.parent / name if name else page).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", line).lower() for line in re.findall(r"^#+ (.*)", text, re.MULTILINE)
        ]
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings], f"{name}#{anchor}"
