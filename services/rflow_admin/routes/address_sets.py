"""/v1/address-sets."""

from typing import Annotated, Any, Self

from fastapi import Query, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt, model_validator

from rflow_admin.calls import Call
from rflow_admin.changes.address_sets import AddAddresses, RemoveAddresses, ResumeDeriving
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.submitting import submit
from rflow_admin.changes.targets import find_declared
from rflow_admin.routes.params import After, Limit, NameInPath, window_of
from rflow_admin.views import address_sets
from rflow_admin.views.address_sets import AddressSetView, MemberView
from rflow_admin.views.common import Listing
from rflow_admin.wire import REFUSALS, api_router
from rflow_chain.hexes import checksummed, to_address
from rflow_engine.workflows.definitions import Revision
from rflow_journal.base import Connection
from rflow_project.models.address_sets import to_member_key
from rflow_runtime.secrets import redact_text
from rflow_values.errors import BadValue

router = api_router("address sets")
_MOST_AT_ONCE = 10_000


def _key(value: Any) -> str:
    if redact_text(key := to_member_key(value)) != key:
        raise BadValue("it holds a secret, and keys are stored")
    return key


_Address = Annotated[str, BeforeValidator(lambda value: to_address(value).lower())]
_Key = Annotated[str, BeforeValidator(_key, json_schema_input_type=str | int)]


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    address: _Address
    key: _Key | None = None


_PairOrAddress = Annotated[
    Pair,
    BeforeValidator(lambda given: given if isinstance(given, dict) else {"address": given}, Pair | str),
]


class AddRequest(ChangeRequest):
    address: _Address | None = None
    key: _Key | None = None
    addresses: Annotated[list[_PairOrAddress], Field(max_length=_MOST_AT_ONCE, default_factory=list)]
    """In place of address and key: addresses, or maps of both."""
    resume: StrictBool = False
    """After a restore: the set now has every address that it has handed out, and may derive again."""

    @property
    def pairs(self) -> dict[str, str | None]:
        return (
            {self.address: self.key} if self.address else {each.address: each.key for each in self.addresses}
        )

    @model_validator(mode="after")
    def _says_each_once(self) -> Self:
        if bool(self.address) == bool(self.addresses) or (self.key and not self.address):
            raise BadValue("give either an address, perhaps with its key, or a list of addresses")
        pairs = self.pairs
        for each in self.addresses:
            if pairs[each.address] != each.key:
                raise BadValue(f"{checksummed(each.address)} is given twice, with different keys")
        return self


class RemoveRequest(ChangeRequest):
    address: _Address | None = None
    addresses: Annotated[list[_Address], Field(max_length=_MOST_AT_ONCE, default_factory=list)]

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.address) == bool(self.addresses):
            raise BadValue("give either an address or a list of addresses")
        return self


class DeriveRequest(ChangeRequest):
    key: _Key


class ResumeDerivingRequest(ChangeRequest):
    next_index: Annotated[StrictInt, Field(ge=0)]


@router.get("/address-sets")
async def list_sets(call: Call) -> Listing[AddressSetView]:
    return await call.inspect(
        "addresses.ls", None, lambda db, revision: address_sets.list_sets(db, revision.project)
    )


@router.get("/address-sets/{set}")
async def list_members(
    call: Call,
    set: NameInPath,
    limit: Limit = 50,
    after: After = None,
    address: Annotated[_Address | None, Query()] = None,
    key: Annotated[_Key | None, Query()] = None,
) -> Listing[MemberView]:
    """Its addresses, newest first."""

    async def read(db: Connection, revision: Revision) -> Listing[MemberView]:
        find_declared(revision.project.address_sets, set, "address set")
        return await address_sets.list_members(db, set, window_of(limit, after), address, key)

    return await call.inspect("addresses.ls", set, read, address=address, key=key)


@router.post("/address-sets/{set}/add", responses=REFUSALS)
async def add_addresses(call: Call, set: NameInPath, request: AddRequest) -> ChangeReply:
    return await submit(call, AddAddresses(set, request.pairs, request.resume), request)


@router.post("/address-sets/{set}/remove", responses=REFUSALS)
async def remove_addresses(call: Call, set: NameInPath, request: RemoveRequest) -> ChangeReply:
    addresses = [request.address] if request.address else request.addresses
    return await submit(call, RemoveAddresses(set, addresses), request)


@router.post("/address-sets/{set}/derive", responses=REFUSALS)
async def derive_address(call: Call, set: NameInPath, request: DeriveRequest, http: Request) -> ChangeReply:
    """Gives the key's address, which is the same for ever. It is watched before this answers."""
    reply: ChangeReply = await http.app.state.admin.deriver.derive(call.actor, set, request.key, request)
    return reply


@router.post("/address-sets/{set}/resume", responses=REFUSALS)
async def resume_deriving(call: Call, set: NameInPath, request: ResumeDerivingRequest) -> ChangeReply:
    """After a restore: derives again, from an index above any that has been handed out."""
    return await submit(call, ResumeDeriving(set, request.next_index), request)
