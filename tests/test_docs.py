"""The manual matches the product."""

import json
import re
import subprocess
import sys

import pytest

from ralph_server import ModelConfig, RalphConfig, RalphVerifyConfig
from ralph_server.cli.references import references
from ralph_server.core.settings.spec import SETTINGS, Spec
from ralph_server.service.input.flags import FLAGS
from tests.support.model.steps import claim, use
from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "protocol/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_field_and_flag_is_described():
    page = (ROOT / "docs/configuration.md").read_text()
    names = [name for flag in FLAGS for name in flag.names]
    for key, value in Spec().to_json().items():
        names += [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_reference_table_and_the_completions_have_not_drifted():
    for path, text in references(ROOT).items():
        assert path.read_text("utf-8") == text, "run: make generate"


def test_the_extension_offers_every_setting_as_it_is_declared():
    manifest = json.loads((ROOT / "client-vscode/package.json").read_text("utf-8"))
    (goals,) = (s for s in manifest["contributes"]["configuration"] if s["id"] == "goals")
    offered = {key: field["description"] for key, field in goals["properties"].items()}
    declared = {f"ralph.{s.key}": s.field.description.replace("\n", " ") for s in SETTINGS.values()}
    assert offered == declared, "run: make generate"


def test_the_python_examples_run(calc, scripted, monkeypatch):
    fix = use("edit_file", path="calc.py", old_text="a - b", new_text="a + b")
    monkeypatch.setenv("OLLAMA_HOST", scripted(fix, claim()).origin)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    greet = "print(asyncio.run(Runners.ralph_run(Task('Greet', Greeter()))).success)"
    program = "\n".join([*examples, greet])
    done = subprocess.run([sys.executable, "-c", program], cwd=calc.path, capture_output=True)
    assert done.stdout == b"True 1\nTrue\n", done.stderr


@pytest.mark.parametrize("kind", [ModelConfig, RalphConfig, RalphVerifyConfig])
def test_the_python_manual_lists_every_field(kind):
    lines = (ROOT / "docs/python.md").read_text().splitlines()
    (row,) = (line for line in lines if line.startswith(f"| `{kind.__name__}` |"))
    assert [name for name in kind.model_fields if f"`{name}`" not in row] == []
