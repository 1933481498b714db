"""What webhooks and manual triggers share: a key that marks a repeat."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

from rflow_admin.problems import ApiError, Code
from rflow_engine.triggers.firings import key_part
from rflow_engine.workflows import definitions
from rflow_journal import runs
from rflow_journal.base import Connection
from rflow_project.models.workflows import MAX_COMBINATIONS, Workflow
from rflow_runtime.secrets import conceal, redact
from rflow_values import exact_json
from rflow_values.errors import BadValue

_IDENTITY = re.compile(r"(\d+|cron|once):[\w:.+-]+", re.ASCII)


def identity_for(workflow: Workflow, key: Any, how: str, status: int | None = None) -> str:
    """The identity of a trigger that came with this key. Raises if it has none, and the workflow sends.

    A key counts for either kind of trigger, so that turning one into the other repeats nothing.
    """
    if key is not None and key != "":
        return identity_of(key)
    if workflow.sends:
        why = f"this workflow sends, so a repeat must be recognisable. {how}"
        raise ApiError(Code.KEY_REQUIRED, why, status=status)
    return f"once:{uuid4()}"


def identity_of(key: Any) -> str:
    return f"key:{key_part(key)}"


def identities_for_search(key: str) -> list[str]:
    """The identities that the key may stand for. An event's is the key itself, and a request's has a prefix."""
    return [identity_of(key), *([key] if _IDENTITY.fullmatch(key) else ())]


def secret_safe_identities(key: Any) -> list[str]:
    """Both identities that the key may have, with first the one to store: a digest, if a secret is part of it.

    Which texts are secrets changes with a rotation, and a repeat must be known all the same.
    """
    plain = identity_of(key)
    digest = identity_of(f"sha256={exact_json.digest(plain)}")
    return [plain, digest] if redact(key) == key else [digest, plain]


async def earlier_runs(
    db: Connection, name: str, identity: str, contents: Sequence[Any] | None
) -> list[UUID]:
    """The runs that this identity has started already. Raises if they came with none of these contents.

    The last of a manual trigger's contents is its input as it was given.
    """
    if not await runs.claimed(db, name, [identity]):
        return []
    run_ids = [run_id for _, run_id in await runs.claimed(db, name, [identity], MAX_COMBINATIONS)]
    if contents is not None and (first := await runs.get(db, run_ids[0])):
        trigger = first.live_trigger["value"] if first.live_trigger else first.trigger
        earlier = trigger.get("body", trigger.get("input"))
        if "input" in trigger:  # a repeat stays one, though the types have changed since the first came
            then = await definitions.workflow_at(db, first.revision, first.defined_as)
            with suppress(BadValue):
                contents = [*contents, then.typed_input(contents[-1])]
        # The first release kept only the redacted form, and no release keeps a long secret.
        forms = (form(each) for each in contents for form in (_storable, redact))
        if exact_json.digest(earlier) not in map(exact_json.digest, forms):
            raise ApiError(Code.KEY_CONFLICT, f"this key already started run {first.id}, with other content")
    return sorted(run_ids)


def _storable(content: Any) -> Any:
    _, live = conceal(content)
    return live["value"] if live else content
