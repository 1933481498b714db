"""What `doctor` replies with."""

import shlex
from typing import Literal

from pydantic import BaseModel


class Finding(BaseModel):
    kind: str
    severity: Literal["warning", "error"] = "error"
    subject: str
    workflow: str | None = None
    message: str
    hint: str
    """A whole command. Without its --yes it only prints its plan."""


class Diagnosis(BaseModel):
    healthy: bool
    findings: list[Finding]


def repair(*words: object) -> str:
    return shlex.join(["rflowctl", *map(str, words), "--yes"])
