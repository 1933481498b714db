"""What a restore means for payments that are about to take their nonces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from rflow_engine.recovery import adopting, holds, matching, planning
from rflow_engine.recovery.unpacking import digest_of, shape_of
from rflow_journal import found, seals
from rflow_journal.base import Connection
from rflow_journal.sends import HELD, SendOfWorkflow
from rflow_project.models.project import Project

# A key notices nonces that the journal does not know. But another member of its pool may have made the payment.
_UNANNOUNCED = f"{HELD}the database has been restored, and any member may have paid. Run `rflow restored`"


@dataclass
class Screened:
    held: dict[UUID, str] = field(default_factory=dict)  # each with why
    adopted: list[SendOfWorkflow] = field(default_factory=list)


async def screen(
    db: Connection, project: Project, queued: Sequence[SendOfWorkflow], redact: Callable[[str], str]
) -> Screened:
    """The caller has locked their runs, and wakes those of the adopted.

    An operator who has recovered one payment of a lineage has recovered the lineage. So its later items and steps take
    their own calls as they come, and a long list needs no word for each.
    """
    screened = Screened()
    pooled = [send.id for send in queued if send.pool]
    if pooled and await seals.is_restored_unannounced(db):
        screened.held = dict.fromkeys(pooled, _UNANNOUNCED)
    payments = [send for send in queued if not send.is_carrier and send.id not in screened.held]
    if not payments or not await found.has_open_calls(db):
        return screened
    digests = {digest_of(send.to, send.value, send.data) for send in payments}
    calls = await found.open_calls_like(db, digests, {shape_of(send.to, send.data) for send in payments})
    standing = await holds.load(db, project, calls, payments)
    since = await found.first_adopted(db, {send.lineage_id for send in payments})
    if going_on := [send for send in payments if since.get(send.lineage_id) and not send.is_top_up]:
        barred = await planning.at_taken_nonces(db, [call for call in calls if call.digest in digests])
        matches = matching.match(
            going_on,
            standing,
            lambda call, send: bool(call.time and call.time >= (since[send.lineage_id] or call.time)),
            barred,
        )
        await adopting.adopt(db, project, matches, redact)
        screened.adopted = [send for send, _ in matches]
    left = {send.id for send in payments} - {send.id for send in screened.adopted}
    screened.held |= {
        send.id: why for send in payments if send.id in left and (why := standing.why_held(send))
    }
    return screened
