"""The bodies that a workflow has taken from a sender whose ids alone do not tell a repeat."""

from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection
from rflow_journal.tables.webhook_bodies import WebhookBodyTable


async def first_identity(db: Connection, workflow: str, digest: str, identity: str) -> str:
    """The identity that this body first came under, which from now on is this one if it is new."""
    statement = insert(WebhookBodyTable).values(workflow_name=workflow, digest=digest, identity=identity)
    unchanged = statement.on_conflict_do_update(
        index_elements=["workflow_name", "digest"], set_={"digest": digest}
    )
    return (await db.execute(unchanged.returning(WebhookBodyTable.identity))).scalar_one()
