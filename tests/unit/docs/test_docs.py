"""The manual against the product."""

import json
import re

import jsonschema
import pytest
import typer

from rflow import cli
from rflow_admin.problems import Code
from rflow_admin.service import Admin
from rflow_engine.rehearsals.rehearsing import Script
from rflow_project.json_schema import json_schema
from rflow_runtime.settings import Settings
from rflow_values import exact_json
from scripts import write_reference
from tests.support.docs import PAGES, ROOT, blocks
from tests.support.projects import merge, parse

SNIPPETS = [block for text in PAGES.values() for block in blocks(text, "yaml")] + [
    path.read_text() for path in sorted(ROOT.glob("examples/*/rflow.yaml"))
]
SNIPPETS += re.findall(
    r"^cat > rflow.yaml <<'END'\n(.*?)^END", "".join(PAGES.values()), re.DOTALL | re.MULTILINE
)


@pytest.fixture(scope="module")
def validator():
    """`jsonschema.validate` would check the schema itself again for each example, which is most of its work."""
    schema = json_schema()
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


@pytest.mark.parametrize("snippet", SNIPPETS, ids=range(len(SNIPPETS)))
def test_every_yaml_example_is_valid_and_fits_the_json_schema(files, validator, snippet):
    if snippet.startswith("# mocks.yaml"):
        assert Script(workflow="any", trigger={}, mocks=snippet).mocks
        return
    base = {} if "name" in parse(snippet) else parse(blocks(PAGES["docs/project-file.md"], "yaml")[0])
    text = exact_json.dumps(merge(base, snippet))
    assert (
        files.load(
            text,
            variables=dict.fromkeys(("PAGERDUTY_URL", "RISK_URL", "LEDGER_URL"), "https://a.example")
            | {"SAFE": "0x" + "44" * 20},
        ).warnings
        == []
    )
    validator.validate(json.loads(text))


def test_the_json_schema_refuses_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"name": "x", "netwroks": {}}, json_schema())


async def test_every_key_command_route_code_and_metric_is_documented():
    schema, manual = (
        json_schema(),
        "".join(text for name, text in PAGES.items() if re.fullmatch(r"docs/[^/]+", name)),
    )
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}
    assert {key for key in keys if not re.search(rf"[`. ]{key}[`:.]", manual)} == set()
    reference, routes = (
        PAGES["docs/cli-and-api.md"],
        Admin(Settings({"DATABASE_URL": "postgresql://"})).build_app().openapi()["paths"],
    )
    assert [
        name
        for name, _ in write_reference.leaf_commands(typer.main.get_command(cli.app))
        if not re.search(f"`(rflow )?{name}[ `]", reference)
    ] == []
    assert [name for name in (*routes, *Code) if f"{name}`" not in manual] == []
    source = "".join(
        path.read_text() for folder in ("libs", "services") for path in (ROOT / folder).rglob("*.py")
    )
    assert [
        name for name in re.findall(r'"(rflow_[a-z_]+)"', source) if name not in PAGES["docs/alerts.md"]
    ] == []
    for path in re.findall(r"^api '?([\w/-]+)", PAGES["docs/runbook.md"], re.MULTILINE):
        assert any(re.fullmatch(re.sub("{.*?}", "[^/]+", route), f"/v1/{path}") for route in routes), path


def test_the_reference_is_current():
    written = {path.name: path.read_text() for path in write_reference.FOLDER.iterdir()}
    assert written == write_reference.pages(), "run `make docs`"


def test_links_lead_somewhere_and_named_tests_exist():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    for name, text in PAGES.items():
        assert [test for test in re.findall(r"`(test_\w+)`", text) if f"def {test}(" not in tests] == []
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (ROOT / name).parent / target if target else ROOT / name
            assert path.exists(), (name, target)
            if anchor:
                assert anchor in [
                    re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                    for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                ], (name, anchor)


def test_the_modules_that_the_architecture_names_exist():
    named = re.findall(r"`(rflow_\w+/[\w/]+\.py)`", PAGES["docs/architecture.md"])
    assert len(named) > 20
    assert [
        path for path in named if not any((ROOT / top / path).exists() for top in ("libs", "services"))
    ] == []
