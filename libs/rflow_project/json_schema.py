"""A JSON Schema of rflow.yaml, for editors. `rflow validate` checks much that it cannot."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from rflow_project.models.project import Project


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """Defaults are left out, since they would be written in pydantic's notation and not the file's."""
        described = self.generate_inner(schema["schema"])
        return {"anyOf": [described, {"type": "null"}]} if "default_factory" in schema else described


def json_schema() -> dict[str, Any]:
    schema = Project.model_json_schema(schema_generator=_ForEditors)
    return {
        "$schema": _ForEditors.schema_dialect,
        **schema,
        "title": "rflow.yaml",
        "patternProperties": {"^x-": {}},
    }
