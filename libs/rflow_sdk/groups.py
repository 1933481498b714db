"""The client's groups of calls, named as `rflowctl` names them. `runs` has its own module."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack
from uuid import UUID

from rflow_sdk import replies
from rflow_sdk.operations import (
    AnyConnection,
    Call,
    ChangeOptions,
    Group,
    change,
    get,
    get_all,
    listing,
    operation,
    post,
)
from rflow_sdk.paths import route
from rflow_sdk.replies import ChangeReply


class Workflows(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.WorkflowView]:
        return get_all(replies.WorkflowView, "workflows", workflow=workflow)

    @operation
    def show(self, workflow: str) -> Call[replies.WorkflowDetail]:
        return get(replies.WorkflowDetail, route("workflows", workflow))

    @operation
    def trigger(
        self, workflow: str, *, key: str | None = None, input: Any = None, **options: Unpack[ChangeOptions]
    ) -> Call[ChangeReply]:
        """As `client.start`, with the plan and no handle."""
        return change(
            route("workflows", workflow, "trigger"), options, is_repeatable=bool(key), key=key, input=input
        )

    @operation
    def pause(self, workflow: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Holds every run at its next step."""
        return change(route("workflows", workflow, "pause"), options)

    @operation
    def resume(self, workflow: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Lifts an operator's pause or a halt."""
        return change(route("workflows", workflow, "resume"), options)


class Approvals(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None, all: bool = False) -> Call[replies.ApprovalView]:
        return get_all(replies.ApprovalView, "approvals", workflow=workflow, all=all)

    @operation
    def show(
        self, approval_id: UUID | str, *, items: int | None = None, items_after: int = 0
    ) -> Call[replies.ApprovalView]:
        return get(
            replies.ApprovalView, route("approvals", approval_id), items=items, items_after=items_after
        )

    @operation
    def review(
        self, approval_id: UUID | str, *, q: str | None = None, items: int = 50, items_after: int = 0
    ) -> Call[replies.Review]:
        """Its calls in whole tokens, the largest and the new recipients first."""
        return get(
            replies.Review,
            route("approvals", approval_id, "review"),
            q=q,
            items=items,
            items_after=items_after,
        )

    @operation
    def approve(self, approval_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Says yes to exactly the call that it shows."""
        return change(route("approvals", approval_id, "approve"), options)

    @operation
    def reject(self, approval_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Fails the step."""
        return change(route("approvals", approval_id, "reject"), options)

    @operation
    def expire(self, approval_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Takes the `on_timeout` path now. For `proceed`, this broadcasts."""
        return change(route("approvals", approval_id, "expire"), options)


class Sends(Group[AnyConnection]):
    @listing
    def list(
        self,
        *,
        workflow: str | None = None,
        pending: bool = False,
        recipient: str | None = None,
        since: str | None = None,
    ) -> Call[replies.SendView]:
        return get_all(
            replies.SendView, "sends", workflow=workflow, pending=pending, recipient=recipient, since=since
        )


class Waits(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.WaitView]:
        return get_all(replies.WaitView, "waits", workflow=workflow)

    @operation
    def cancel(self, run_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Fails a run that waits for an event or a signal."""
        return change(route("waits", run_id, "cancel"), options)


class Delays(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.DelayView]:
        return get_all(replies.DelayView, "delays", workflow=workflow)

    @operation
    def wake(self, run_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Resumes the run now."""
        return change(route("delays", run_id, "wake"), options)


class Cursors(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.CursorView]:
        return get_all(replies.CursorView, "cursors", workflow=workflow)

    @operation
    def set(
        self,
        workflow: str,
        network: str,
        block: int,
        *,
        allow_history: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """A lower block rescans. A higher one skips events for good."""
        return change(
            route("cursors", workflow, network, "set"), options, block=block, allow_history=allow_history
        )


class Circuits(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.CircuitView]:
        return get_all(replies.CircuitView, "circuits", workflow=workflow)

    @operation
    def show(self, workflow: str) -> Call[replies.CircuitView]:
        return get(replies.CircuitView, route("circuits", workflow))

    @operation
    def reset(self, workflow: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Closes the breaker."""
        return change(route("circuits", workflow, "reset"), options)

    @operation
    def configure(
        self,
        workflow: str,
        *,
        enabled: bool | None = None,
        failure_threshold: int | None = None,
        reset_timeout_ms: int | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Overrides the file, until the breaker is next edited there."""
        return change(
            route("circuits", workflow, "configure"),
            options,
            enabled=enabled,
            failure_threshold=failure_threshold,
            reset_timeout_ms=reset_timeout_ms,
        )


class Values(Group[AnyConnection]):
    @listing
    def list(
        self, *, workflow: str | None = None, namespace: str | None = None, key: str | None = None
    ) -> Call[replies.ValueView]:
        return get_all(replies.ValueView, "values", workflow=workflow, namespace=namespace, key=key)

    @operation
    def set(
        self,
        key: str,
        value: Any,
        *,
        workflow: str | None = None,
        namespace: str | None = None,
        kind: Literal["counter", "state"] | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Sets a counter's total or a state's value."""
        return change(
            "values/set", options, key=key, value=value, workflow=workflow, namespace=namespace, kind=kind
        )


class Addresses(Group[AnyConnection]):
    @listing
    def sets(self) -> Call[replies.AddressSetView]:
        return get_all(replies.AddressSetView, "address-sets")

    @listing
    def list(
        self, set: str, *, address: str | None = None, key: str | int | None = None
    ) -> Call[replies.MemberView]:
        return get_all(replies.MemberView, route("address-sets", set), address=address, key=key)

    @operation
    def add(
        self,
        set: str,
        addresses: str | Iterable[str] | Mapping[str, str | int | None],
        *,
        resume: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Takes one address, several, or a map from each to its key."""
        keys = addresses if isinstance(addresses, Mapping) else dict.fromkeys(_several(addresses))
        pairs = [{"address": address, "key": key} for address, key in keys.items()]
        return change(
            route("address-sets", set, "add"), options, is_repeatable=True, addresses=pairs, resume=resume
        )

    @operation
    def remove(
        self, set: str, addresses: str | Iterable[str], **options: Unpack[ChangeOptions]
    ) -> Call[ChangeReply]:
        return change(route("address-sets", set, "remove"), options, addresses=[*_several(addresses)])

    @operation
    def derive(self, set: str, key: str | int, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """`result["address"]` is this key's for ever."""
        return change(route("address-sets", set, "derive"), options, is_repeatable=True, key=key)

    @operation
    def resume(self, set: str, next_index: int, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        return change(route("address-sets", set, "resume"), options, next_index=next_index)


def _several(addresses: str | Iterable[str]) -> Iterable[str]:
    return [addresses] if isinstance(addresses, str) else addresses


class Signers(Group[AnyConnection]):
    @operation
    def freeze(
        self, name: str, *, cancel_pending: bool = False, **options: Unpack[ChangeOptions]
    ) -> Call[ChangeReply]:
        """The emergency stop: no new nonce and no bump."""
        return change(route("signers", name, "freeze"), options, cancel_pending=cancel_pending)

    @operation
    def unfreeze(self, name: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Lets it sign again."""
        return change(route("signers", name, "unfreeze"), options)

    @operation
    def recover(
        self,
        name: str,
        *,
        paid: Iterable[str] = (),
        unpaid: Iterable[str] = (),
        forget: Iterable[str] = (),
        cancel_pending: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """After a restore: adopts what was paid already, and then unfreezes."""
        words: dict[str, Any] = {
            "paid": [*_several(paid)],
            "unpaid": [*_several(unpaid)],
            "forget": [*_several(forget)],
        }
        return change(route("signers", name, "recover"), options, cancel_pending=cancel_pending, **words)


class Networks(Group[AnyConnection]):
    @operation
    def resume(self, name: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Goes on after a reorg past `max_reorg_depth`."""
        return change(route("networks", name, "resume"), options)


class Channels(Group[AnyConnection]):
    @operation
    def test(self, name: str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Has a monitor deliver one message."""
        return change(route("channels", name, "test"), options)


class Rehearsals(Group[AnyConnection]):
    @listing
    def list(self, *, workflow: str | None = None) -> Call[replies.SessionView]:
        return get_all(replies.SessionView, "sessions", workflow=workflow)

    @operation
    def start(
        self,
        workflow: str,
        *,
        trigger: Mapping[str, Any] | None = None,
        from_block: int | None = None,
        to_block: int | None = None,
        network: str | None = None,
        mocks: Mapping[str, Any] | None = None,
    ) -> Call[replies.Started]:
        """Plays a workflow on a made-up trigger, or on a past range of blocks."""
        return post(
            replies.Started,
            "rehearsals",
            workflow=workflow,
            trigger=trigger,
            from_block=from_block,
            to_block=to_block,
            network=network,
            mocks=mocks,
        )

    @operation
    def show(self, rehearsal_id: UUID | str, *, runs: bool = True) -> Call[replies.RehearsalView]:
        return get(replies.RehearsalView, route("rehearsals", rehearsal_id), runs=runs)

    @operation
    def clean(self, *, workflow: str | None = None, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Removes rehearsals and their reports."""
        return change("sessions/clean", options, workflow=workflow)
