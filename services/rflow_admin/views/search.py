"""One search for whatever a person has at hand."""

import re
from contextlib import suppress
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.problems import ApiError, Code
from rflow_admin.triggers import keys
from rflow_admin.views.cursors import list_cursors
from rflow_admin.views.lineages import LineageSummary, summaries_of
from rflow_admin.views.names import Names
from rflow_chain.hexes import checksummed, has_address_form, is_hex, to_address
from rflow_engine.sends.proposals import transaction_of
from rflow_journal import address_sets, open_sends, presence, runs, searching, sends, workflows
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_project.models.project import Project
from rflow_project.models.workflows import MAX_COMBINATIONS
from rflow_values.errors import BadValue

_SHORT_ID = re.compile(r"[0-9a-f]{8}")
_IN_LINK = re.compile(r"https?://\S*/(?:tx|address|runs|approvals)/([\w-]+)\S*")
_MOST_MEMBERS = 5


class SearchResult(BaseModel):
    read_as: list[str]
    """Of address, hash, id and key."""
    items: list[LineageSummary]
    """Newest first."""
    has_more: bool
    notes: list[str]
    """Why something may be missing."""


async def search(db: Connection, project: Project, text: str, window: Window) -> SearchResult:
    text = text.strip()
    text = linked[1] if (linked := _IN_LINK.fullmatch(text)) else text
    read_as = ["key"]
    notes = []
    most = window.limit + 1
    found = await _by_key(db, text, window.workflow)
    sought = None
    addresses = await _addresses_with_key(db, project, text)
    if has_address_form(text):
        try:
            addresses = [to_address(text)]
        except BadValue as error:
            raise ApiError(Code.INVALID_REQUEST, str(error)) from None
        read_as.append("address")
    elif is_hex(text) and len(text) == 66:
        sought = text.lower()
        read_as.append("hash")
        found += await searching.by_hash(db, sought, _room(window))
        # Once it is cancelled, what is posted is its rejection.
        proposed = [each.id for each in await open_sends.proposals(db) if transaction_of(each).hash == sought]
        proposed += await searching.proposals_posted_as(db, sought)
        found += [send.lineage_id for own in (await sends.carried_by(db, proposed)).values() for send in own]
    elif _SHORT_ID.fullmatch(text.lower()):
        read_as.append("id")
        found += await searching.by_short_id(db, text.lower())
    elif is_hex(text):
        notes.append(f"an address has 40 digits after its 0x and a hash has 64, but this has {len(text) - 2}")
    else:
        with suppress(ValueError):
            found += await searching.by_id(db, UUID(text))
            read_as.append("id")
    for sought in addresses:
        unpaid, is_whole = await searching.unpaid_that_name(db, sought, _room(window))
        found += [
            *unpaid,
            *await searching.paying(db, sought, _room(window)),
            *await searching.of_deposits(db, sought, most),
        ]
        if not is_whole:
            notes.append(
                f"of runs with no send, only the newest {searching.MOST_READ:,} in each workflow and status were read"
            )
    newest = {run.lineage_id: run for run in await runs.of_lineages(db, set(found))}
    fitting = sorted(
        (run for run in newest.values() if window.workflow in (None, run.workflow_name)),
        key=lambda run: -run.seq,
    )
    if addresses and not fitting:
        notes.append(
            "a completed run is found by whom it paid or heard from, and not by another call's arguments"
        )
    if sought:
        notes += await _unread(db, project, window.workflow)
    return SearchResult(
        read_as=read_as,
        items=await summaries_of(
            db, await Names.load(db, project), fitting[: window.limit], None if len(addresses) > 1 else sought
        ),
        has_more=len(fitting) > window.limit,
        notes=list(dict.fromkeys(notes)),
    )


def _room(window: Window) -> int:
    """How many lineages to fetch. One workflow needs more, since the others' are dropped only afterwards."""
    return 1000 if window.workflow else window.limit + 1


async def _by_key(db: Connection, key: str, workflow: str | None) -> list[UUID]:
    names = [workflow] if workflow else [state.name for state in await workflows.list_all(db)]
    identities = keys.identities_for_search(key)
    return [
        run_id for name in names for _, run_id in await runs.claimed(db, name, identities, MAX_COMBINATIONS)
    ]


async def _addresses_with_key(db: Connection, project: Project, key: str) -> list[str]:
    pages = [
        await address_sets.page(db, name, Window(_MOST_MEMBERS), None, key) for name in project.address_sets
    ]
    return [checksummed(member.address) for page in pages for member in page.items]


async def _unread(db: Connection, project: Project, workflow: str | None) -> list[str]:
    """Notes on why something on the chain may have no run yet."""
    cursors = (await list_cursors(db, project, Window(10_000, workflow=workflow))).items
    if cursors and not any(beat.service == "indexer" for beat in await presence.alive(db)):
        return ["no indexer is running, so nothing that is new on the chain has started a run"]
    paused = {state.name for state in await workflows.list_all(db) if workflows.paused_by(state)}
    return [
        f"{cursor.workflow} is paused, and has yet to read {cursor.lag:,} block(s) of {cursor.network}. "
        "What is in those starts its run once the workflow goes on"
        for cursor in cursors
        if cursor.lag and cursor.workflow in paused
    ]
