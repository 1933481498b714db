"""`notify`."""

import asyncio
from functools import partial
from typing import Any

from rflow_channels.alert import Alert
from rflow_channels.delivery import DeliveryFailed
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.notify import Notify, to_severity
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_text
from rflow_project.models.project import Project
from rflow_runtime.secrets import MissingVariable


async def perform(attempt: Attempt, notify: Notify) -> Done:
    message = templates.render_text(notify.message, attempt.scope)
    severity = attempt.field(notify, "severity", to_severity)
    channels = attempt.field(notify, "channels", partial(_declared, attempt.project))
    alert = Alert(
        "notify", attempt.run.workflow_name, "firing", severity, message, str(attempt.idempotency_key)
    )
    told: list[str] = list(attempt.state.get("told", ()))
    failures: dict[str, DeliveryFailed] = {}

    async def tell(name: str) -> None:
        try:
            async with asyncio.timeout(attempt.call_timeout):
                await attempt.effects.deliver(attempt.project, name, alert)
            told.append(name)
        except DeliveryFailed as failure:
            failures[name] = failure
        except (TimeoutError, MissingVariable) as error:
            failures[name] = DeliveryFailed(str(error) or "no answer in time", transient=True)

    await asyncio.gather(*(tell(name) for name in channels.difference(told)))
    if not failures:
        return Done({})
    raise StepFailed(
        ErrorKind.NOTIFY,
        "; ".join(f"channel {name}: {failure}" for name, failure in sorted(failures.items())),
        Retryable.BY_DEFAULT if any(failure.transient for failure in failures.values()) else Retryable.NEVER,
        after=max(failure.after for failure in failures.values()),
        carried={"told": told},
    )


def _declared(project: Project, entries: list[Any]) -> set[str]:
    """The channels that the entries name. An entry's expression may give a list of its own."""
    names = {to_text(name) for entry in entries for name in (entry if isinstance(entry, list) else [entry])}
    for name in names:
        project.channel(name)
    return names


HANDLER = Handler(Notify, perform)
