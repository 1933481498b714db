"""Whether a cursor that reads old blocks would have its workflow pay for what another has paid for.

Claims are for each workflow, so nothing else would stop it. This goes by the runs that were really made, whatever has
become of their workflows since.
"""

from contextlib import suppress

from rflow_engine.lineages.account import load_account
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.activity import source_of
from rflow_engine.triggers.firings import passes_filter
from rflow_engine.triggers.sources import LogSource
from rflow_journal import accounts, factories, paid_events
from rflow_journal.base import Connection, now
from rflow_journal.runs import Run
from rflow_project.models.project import Project
from rflow_project.models.trigger import ChainTrigger
from rflow_values.errors import BadValue

_RUNS_AT_ONCE = 1000


async def paid_by_another(
    db: Connection, project: Project, name: str, chain_id: int, block: int, known_as: str | None = None
) -> str | None:
    """A warning, if the workflow would claim such an event after this block. `known_as` is its name before a rename."""
    workflow = project.workflows[name]
    heard = [
        (topic, addresses, combinations)
        for trigger, combinations in workflow.chain_triggers
        if workflow.sends and project.network(trigger.network).chain_id == chain_id
        for topic, addresses in await _origins(db, project, trigger)
    ]
    if not heard:
        return None
    scope = project_scope(project, await accounts.signer_addresses(db), await now(db))

    def would_claim(run: Run) -> bool:
        _, _, address, topic, *_ = run.trigger_key.split(":")
        for own_topic, addresses, combinations in heard:
            if own_topic == topic and (addresses is None or address in addresses):
                with suppress(
                    BadValue
                ):  # its arguments may have other names, so a test that fails proves nothing
                    scopes = ({**scope, "trigger": run.trigger, "matrix": matrix} for matrix in combinations)
                    if not any(passes_filter(workflow, each) for each in scopes):
                        continue
                return True
        return False

    topics = {topic for topic, _, _ in heard}
    after_seq = 0
    while found := await paid_events.unclaimed_by(
        db, known_as or name, chain_id, topics, block, after_seq, _RUNS_AT_ONCE
    ):
        for run in filter(would_claim, found):
            if deed := await _deed(db, run):
                return (
                    f"{name} sends, and would read block {run.trigger['block_number']}, "
                    f"where {run.workflow_name} {deed} for the same event in run {run.id}"
                )
        after_seq = found[-1].seq
    return None


async def _deed(db: Connection, run: Run) -> str | None:
    """What the run's lineage has done or may do about its event, or None if it cannot pay."""
    account = await load_account(db, run)
    if account.took_nonce or account.closure:
        return "has paid"
    return "may yet pay" if account.workflow.sends else None


async def _origins(
    db: Connection, project: Project, trigger: ChainTrigger
) -> list[tuple[str, set[str] | None]]:
    """The topic of each kind of identity that the trigger claims, with its addresses."""
    if trigger.heard_event:
        source = LogSource.of(project, trigger.heard_event)
        return [(source.event.topic, await _addresses(db, source))]
    return activity.origins if (activity := source_of(project, trigger)) else []


async def _addresses(db: Connection, source: LogSource) -> set[str] | None:
    """The addresses that the source hears, in lower case. None stands for any, while a factory's are not known."""
    if source.factory is None:
        return {address.lower() for address in source.addresses}
    if await factories.scanned_block(db, source.chain_id, source.factory.key) is None:
        return None
    return {address.lower() for address in await factories.children(db, source.chain_id, source.factory.key)}
