"""`notify`."""

import asyncio

from rflow_channels.alert import Alert
from rflow_channels.delivery import DeliveryFailed
from rflow_engine.failures import ErrorKind
from rflow_executor.attempt import Again, Attempt, Done, StepFailed
from rflow_project.expressions import templates
from rflow_project.models.actions import Notify
from rflow_runtime.secrets import MissingVariable


async def perform(attempt: Attempt, notify: Notify) -> Done:
    message = templates.render_text(notify.message, attempt.scope)
    alert = Alert(
        "notify", attempt.run.workflow_name, "firing", notify.severity, message, str(attempt.external_id)
    )
    told: list[str] = list(attempt.state.get("told", ()))
    failures: dict[str, DeliveryFailed] = {}

    async def tell(name: str) -> None:
        try:
            async with asyncio.timeout(attempt.call_timeout):
                await attempt.world.deliver(attempt.project, name, alert)
            told.append(name)
        except DeliveryFailed as failure:
            failures[name] = failure
        except (TimeoutError, MissingVariable) as error:
            failures[name] = DeliveryFailed(str(error) or "no answer in time", transient=True)

    await asyncio.gather(*(tell(name) for name in set(notify.channels).difference(told)))
    if not failures:
        return Done({})
    raise StepFailed(
        ErrorKind.NOTIFY,
        "; ".join(f"channel {name}: {failure}" for name, failure in sorted(failures.items())),
        Again.BY_DEFAULT if any(failure.transient for failure in failures.values()) else Again.NEVER,
        after=max(failure.after for failure in failures.values()),
        carried={"told": told},
    )
