"""The variables that users' code may see."""

from collections.abc import Mapping
from typing import Any

from rflow_project.environment import secret_fields
from rflow_project.variables import VARIABLE

_OURS = ("DATABASE_URL", "RFLOW_TOKEN")
_POSTGRES = ("PGPASS", "PGSSL", "POSTGRES_PASSWORD")
_SECTIONS_WITH_POWERS = ("signers", "config", "workflows")


def without_powers(document: dict[str, Any], variables: Mapping[str, str]) -> dict[str, str]:
    """All but those that could sign, reach the journal, call the API, or forge a trigger, a signal or a callback."""
    fields = secret_fields(document).items()
    powers = {
        name for at, text in fields if at[0] in _SECTIONS_WITH_POWERS for name in VARIABLE.findall(text)
    }
    signers = document.get("signers") or {}
    prefixes = (
        (*_POSTGRES, "AWS_") if any("aws_kms" in (each or ()) for each in signers.values()) else _POSTGRES
    )
    own = VARIABLE.findall(str(document.get("functions")))
    return {
        name: value
        for name, value in variables.items()
        if name in own or not (name in powers or name in _OURS or name.startswith(prefixes))
    }
