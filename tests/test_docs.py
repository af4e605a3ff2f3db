"""Every example in the manual runs, in order, and every link leads somewhere."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import steadfit
from steadfit._cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in BLOCK.findall(page.read_text()):
        if "import onnxruntime" in text:
            pytest.importorskip("onnxruntime")  # it is late to reach a new Python
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "toml":  # a schema, kept under the name in its first line
            path = Path(text.split()[1] if text.startswith("# ") else "example.toml")
            path.write_text(text)
            assert steadfit.Schema.read(path).columns
        else:
            for line in re.findall(r"^steadfit (.*)", text, re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(line, comments=True))
                assert result.exit_code == 0, (line, result.output, result.exception)


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("src/**/*.md")], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [p.name for p in PAGES[1:] if f"({p.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_reference_has_every_public_name_and_option():
    reference = (ROOT / "docs/reference.md").read_text()
    assert all(getattr(steadfit, name) for name in steadfit.__all__)
    commands = [*main.commands.values(), *main.commands["ledger"].commands.values()]
    words = [word for c in commands for word in (c.name, *(p.opts[0] for p in c.params))]
    wanted = [*steadfit.__all__, *(word for word in words if word not in ("data", "model", "file"))]
    assert [word for word in wanted if word not in reference] == []


@pytest.mark.parametrize(
    "name",
    [
        "RobustRegressor",
        "TwoStageRegressor",
        "EarlyStoppedRegressor",
        "PrivateRegressor",
        "PrivateGLM",
        "certify",
        "describe",
        "explain",
        "export",
        "radius_path",
    ],
)
def test_the_reference_has_each_parameter(name):
    reference = (ROOT / "docs/reference.md").read_text()
    listed = re.search(rf"^\| `{name}(?:` \| `|\()([^`]*)", reference, re.MULTILINE)[1]
    parameters = inspect.signature(getattr(steadfit, name)).parameters
    assert sorted(re.findall(r"(?:^|, )(\w+)", listed)) == sorted(parameters)
