"""/hooks: webhook triggers. They carry their own proof, and are not operators' calls, so they are not audited."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code, documented
from rflow_admin.queues import Queue, Queues
from rflow_admin.routes.params import NameInPath
from rflow_admin.triggers import keys, senders
from rflow_admin.triggers.deliveries import Delivery, as_text
from rflow_admin.wire import json_reply, read_body
from rflow_engine.runs import following_up, settling
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import definitions
from rflow_journal import caller_traces, locks, runs, webhook_bodies, workflows
from rflow_journal.base import Connection
from rflow_journal.database import DatabaseUnavailable
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_text
from rflow_project.models.project import Project
from rflow_project.triggers.webhook import WebhookTrigger
from rflow_runtime import secrets, tracing
from rflow_runtime.service import Service
from rflow_values.errors import BadValue

router = APIRouter(tags=["webhooks"], responses=documented(400, 401, 404, 409, 413, 422, 503))

_PRIVATE_HEADERS = ("authorization", "proxy-authorization", "cookie")
_KEYLESS = 422  # a sender may take 409 to mean that it has been delivered before
_LATER = {"Retry-After": "30"}


class Accepted(BaseModel):
    run_ids: list[UUID]
    duplicate: bool


class Challenge(BaseModel):
    """The answer to Slack's check of a URL."""

    challenge: str


@router.post(
    "/hooks/{workflow}", status_code=202, response_model=Accepted, responses={200: {"model": Challenge}}
)
async def receive(workflow: NameInPath, request: Request) -> Response:
    """Starts a workflow that has a webhook trigger. It answers once the run is committed."""
    admin: Service = request.app.state.admin
    project = admin.revision.project
    hook = project.workflows[workflow].trigger if workflow in project.workflows else None
    if not isinstance(hook, WebhookTrigger):
        raise ApiError(Code.NOT_FOUND, f"there is no webhook {workflow}")
    delivery = Delivery.of(dict(request.headers), await read_body(request))
    field = f"workflows.{workflow}.trigger.webhook.secret"
    senders.verify(
        hook, [secrets.resolve(each, field, admin.settings.variables) for each in hook.secret], delivery
    )
    contents = delivery.contents()
    match hook.scheme, contents["body"]:
        case "slack", {"type": "url_verification", "challenge": str(challenge)}:
            return json_reply(Challenge(challenge=challenge))

    private = (*_PRIVATE_HEADERS, *senders.proof_headers(hook))
    headers = {name: value for name, value in delivery.headers.items() if name not in private}
    as_sent = {**contents, "headers": headers}
    trigger, live = secrets.conceal(as_sent)
    key = _key(project, hook, as_sent, delivery)
    how = "Send a webhook-id or an Idempotency-Key header."
    identities = [keys.identity_for(project.workflows[workflow], key, how, _KEYLESS)]
    is_keyless = key in (None, "")
    if not is_keyless:
        identities = keys.secret_safe_identities(key)
    if live and not is_keyless:  # the first release took the key from the redacted request
        with suppress(ApiError):
            identities.append(keys.identity_of(_key(project, hook, trigger, delivery)))
    firing = Firing(
        identities[0],
        trigger,
        live_trigger=live,
        key=None if is_keyless else secrets.redact_text(to_text(key)),
    )
    queues: Queues = request.app.state.admin.queues
    caller_trace = tracing.caller_of(request.headers, admin.settings.variables)
    accepted, left = await queues.run(
        Queue.WEBHOOK,
        lambda pool, _: pool.try_once(_claim, workflow, hook, firing, identities, delivery, caller_trace),
    )
    with suppress(DatabaseUnavailable):  # the run is committed, and an executor will do these
        await following_up.catch_up(admin.database, left)
    return json_reply(accepted, 202)


def _key(project: Project, hook: WebhookTrigger, trigger: dict[str, Any], delivery: Delivery) -> Any:
    """What marks a repeat of this request, if anything does."""
    if not hook.key:
        return senders.default_key(hook, trigger, delivery)
    try:
        key = templates.render(
            hook.key, {**project_scope(project, {}, datetime.now(UTC)), "trigger": trigger}
        )
    except BadValue as error:
        why = f"the webhook's key cannot be worked out: {error}"
        raise ApiError(Code.KEY_REQUIRED, why, status=_KEYLESS) from None
    if key is None or key == "":
        raise ApiError(Code.KEY_REQUIRED, f"the webhook's key, {hook.key}, is empty", status=_KEYLESS)
    return key


async def _claim(
    db: Connection,
    name: str,
    hook: WebhookTrigger,
    firing: Firing,
    identities: list[str],
    delivery: Delivery,
    caller_trace: dict[str, str],
) -> tuple[Accepted, set[str]]:
    """The request's runs, whether it made them now or an earlier one did, and the workflows with follow-ups."""
    await locks.lock_revision(db)
    state = await workflows.get(db, name)
    revision = await definitions.load(db)
    workflow = revision.project.workflows.get(name)
    if state is None or workflow is None or workflow.trigger != hook:
        raise ApiError(
            Code.UNAVAILABLE, "the workflow has just been changed. Try again.", headers={"Retry-After": "1"}
        )
    if len(identities) > 1:
        taken = {identity for identity, _ in await runs.claimed(db, name, identities)}
        firing = replace(firing, identity=next((each for each in identities if each in taken), identities[0]))
    if senders.sender_of(hook).repeats_body:
        firing = replace(
            firing, identity=await webhook_bodies.first_identity(db, name, delivery.digest, firing.identity)
        )
    claims = await settling.fire(db, revision, state, [firing])
    if claims.held_from:
        cause = workflows.paused_by(state)
        code = Code.CIRCUIT_OPEN if cause == "circuit_breaker" else Code.WORKFLOW_PAUSED
        raise ApiError(code, f"{name} is paused. Try again later.", status=503, headers=_LATER)
    await caller_traces.add(db, claims.new, caller_trace)
    run_ids = sorted(claims.new) or await keys.earlier_runs(
        db, name, firing.identity, _contents(hook, firing, delivery)
    )
    return Accepted(run_ids=run_ids, duplicate=not claims.new), locks.left_for_later(db) or set()


def _contents(hook: WebhookTrigger, firing: Firing, delivery: Delivery) -> list[Any] | None:
    """The bodies that an earlier delivery under the same key may have had, or None for any."""
    sender = senders.sender_of(hook)
    if sender.signs_id and (hook.key is None or _is_own_id(sender, firing)):
        return None
    # The first release kept a compressed body as it was sent.
    return [_as_sent(firing)["body"], as_text(delivery.sent)]


def _as_sent(firing: Firing) -> Any:
    return firing.live_trigger["value"] if firing.live_trigger else firing.trigger


def _is_own_id(sender: senders.Sender, firing: Firing) -> bool:
    return firing.identity in (
        keys.identity_of(sender.delivery_id(firing.trigger)),
        *keys.secret_safe_identities(sender.delivery_id(_as_sent(firing))),
    )
