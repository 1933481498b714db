"""Points a project at local chains and servers, with new keys and secrets."""

import base64
import secrets
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from rflow_project.environment import secret_fields
from rflow_project.variables import VARIABLE


@dataclass(frozen=True)
class Places:
    chains: Mapping[str, str]  # URLs by network
    admin: str
    functions: str
    inbox: str


def key_variable(document: Mapping[str, Any], signer: str) -> str:
    return f"RFLOW_KEY_{list(document['signers']).index(signer)}"


def localized(written: dict[str, Any], places: Places, given: Mapping[str, str]) -> dict[str, Any]:
    """The document with nothing in it that leads to a real chain, key, channel or backend."""
    document = deepcopy(written)
    for name, url in places.chains.items():
        document["networks"][name] |= {"rpc": url, "confirmations": 0, "poll_interval": "100ms"}
    for name, signer in (document.get("signers") or {}).items():
        kept = {key: signer[key] for key in ("min_balance", "policy") if key in signer}
        if signer.get("hd"):
            signer["hd"]["phrase"] = f"${{{key_variable(document, name)}}}"
        elif not signer.get(
            "pool"
        ):  # a new chain has no Safe, and a workflow's steps are the same with a key
            document["signers"][name] = {"private_key": f"${{{key_variable(document, name)}}}", **kept}
    channels = (document.get("notifications") or {}).get("channels") or {}
    for name in channels:
        channels[name] = {"webhook": {"url": f"{places.inbox}/notices/{name}"}}
    for workflow in (document.get("workflows") or {}).values():
        callback = workflow.get("callback")
        if callback and not given.keys() & set(VARIABLE.findall(callback["url"])):
            callback["url"] = f"{places.inbox}/callbacks"
    config = document.get("config") or {}
    (config.get("monitoring") or {}).pop("heartbeat_url", None)
    document["config"] = config | {"public_url": places.admin}
    if document.get("functions"):
        document["functions"]["url"] = places.functions
    return document


def secret_variables(document: dict[str, Any]) -> set[str]:
    return {name for text in secret_fields(document).values() for name in VARIABLE.findall(text)}


def new_secret() -> str:
    """It suits a token, a webhook and a callback alike."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
