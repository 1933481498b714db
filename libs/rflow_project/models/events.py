"""An event that a trigger or a wait listens to, and how one of its logs looks to a workflow."""

from typing import TYPE_CHECKING, Any

from rflow_chain.abi.members import Event
from rflow_chain.abi.params import in_order
from rflow_chain.hexes import to_address
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.base import Model, Text, to_height
from rflow_values.errors import BadValue

if TYPE_CHECKING:
    from rflow_project.models.project import Project

LOG_FIELDS = ("address", "network", "block_number", "block_hash", "tx_hash", "tx_index", "log_index", "name")
NO_HASH = "0x" + "00" * 32
NO_ADDRESS = "0x" + "00" * 20


class EventSource(Model):
    contract: Text
    """The contract that logs it."""
    name: Text
    """The event's name, or its signature when the name is overloaded."""
    network: Text
    """Where to listen."""


def log_outline(event: Event | None) -> dict[str, Outline]:
    """What a log of this event will hold."""
    return {"args": outline_of(list(event.params_by_name)) if event else None, **outline_of(LOG_FIELDS)}


def log_names(log: Any) -> dict[str, Any]:
    """What a wait's `where` can call the log that it tests."""
    return {"event": log, "output": log, "args": log and log["args"]}


def made_up_log(project: "Project", source: EventSource, given: dict[str, Any], block: int) -> dict[str, Any]:
    """A log for a rehearsal: what was given, with the rest filled in."""
    addresses = project.deployment(source.contract, source.network).addresses
    event = project.contract(source.contract).interface.event(source.name)
    values = in_order(event.inputs, given.get("args", {}))
    arguments = {}
    for name, param, value in zip(event.argument_names, event.inputs, values, strict=True):
        try:
            arguments[name] = param.as_logged(value)
        except BadValue as error:
            raise BadValue(f"args.{name}: {error}") from None
    return {
        "block_hash": NO_HASH,
        "tx_hash": NO_HASH,
        "tx_index": 0,
        "log_index": 0,
        **given,
        "name": event.name,
        "network": source.network,
        "args": arguments,
        "address": to_address(given.get("address", next(iter(addresses), NO_ADDRESS))),
        "block_number": to_height(given.get("block_number", block)),
    }
