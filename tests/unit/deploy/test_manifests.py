"""The Kubernetes manifests and the Compose file."""

from pathlib import Path

import kubernetes_validate
import pytest
from ruamel.yaml import YAML

from rflow_project.loading import load_project

DEPLOY = Path(__file__).parents[3] / "deploy"


def documents(path):
    return list(YAML(typ="safe").load_all(path))


def test_the_manifests_are_valid_and_only_executors_get_the_keys():
    folder = DEPLOY / "kubernetes"
    found = [
        document
        for name in (*documents(folder / "kustomization.yaml")[0]["resources"], "functions.yaml")
        for document in documents(folder / name)
    ]
    for document in found:
        kubernetes_validate.validate(document, "1.31", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(
            {**found[0], "spec": {**found[0]["spec"], "typo": 1}}, "1.31", strict=True
        )
    containers = [
        document["spec"]["template"]["spec"]["containers"][0]
        for document in found
        if document["kind"] == "Deployment"
    ]
    assert [
        (each["livenessProbe"]["httpGet"]["path"], each["readinessProbe"]["httpGet"]["path"])
        for each in containers
    ] == [("/health", "/ready")] * 5
    assert [document["metadata"]["name"] for document in found if "rflow-keys" in str(document)] == [
        "rflow-executor"
    ]
    assert [
        name
        for name, service in documents(DEPLOY / "compose.yaml")[0]["services"].items()
        if "keys.env" in str(service)
    ] == ["executor"]
    assert load_project(folder / "rflow.yaml", {}).warnings == []
