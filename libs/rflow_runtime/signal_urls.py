"""The URL of a signal. Its token names a lineage, and proves that the name is meant for that lineage."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from uuid import UUID

from rflow_project.models.config import Config
from rflow_runtime import secrets
from rflow_runtime.secrets import SIGNAL_MARK
from rflow_values.errors import BadValue


def _token(config: Config, variables: Mapping[str, str], lineage_id: UUID, name: str) -> str:
    if config.signal_secret is None:
        raise BadValue("a signal's URL needs config.signal_secret")
    secret = secrets.resolve(config.signal_secret, "config.signal_secret", variables)
    proof = hmac.digest(secret.encode("utf-8", "surrogateescape"), f"{lineage_id}/{name}".encode(), "sha256")
    return f"{SIGNAL_MARK}{lineage_id.hex}{proof[:16].hex()}"


def url_for(config: Config, variables: Mapping[str, str], lineage_id: UUID, name: str) -> str:
    if config.public_url is None:
        raise BadValue("a signal's URL needs config.public_url")
    return (
        f"{config.public_url.rstrip('/')}/hooks/signals/{name}/{_token(config, variables, lineage_id, name)}"
    )


def lineage_of(config: Config, variables: Mapping[str, str], name: str, token: str) -> UUID | None:
    """The lineage that the token was made for, or None if it was not made for this name."""
    with suppress(ValueError):
        lineage_id = UUID(token.removeprefix(SIGNAL_MARK)[:32])
        if hmac.compare_digest(token.encode(), _token(config, variables, lineage_id, name).encode()):
            return lineage_id
    return None
