"""`status`."""

from typing import Any

import typer

from rflowctl import client, output
from rflowctl.output import Json
from rflowctl.text import cell, coins, counts, moment


def status(as_json: Json = False) -> None:
    """Show services, networks, signers and workflows. Exits 1 when unhealthy."""
    if not output.show("status", as_json, _render)["healthy"]:
        raise typer.Exit(client.REFUSED)


def _render(status: Any) -> None:
    typer.echo(
        f"{cell(status['project'])}, revision {status['revision']}: {'healthy' if status['healthy'] else 'UNHEALTHY'}"
    )
    for reason in status["reasons"]:
        output.warn(reason)
    services: output.Columns = {
        "service": "name",
        "state": lambda service: (
            "DOWN" if not service["replicas"] else "degraded" if service["reasons"] else "OK"
        ),
        "replicas": "replicas",
        "revision": "revision",
    }
    output.table("Services", services, status["services"])
    networks: output.Columns = {
        "network": "name",
        "chain": "chain_id",
        "head": lambda network: _if_current(network, network["head"]),
        "lag": lambda network: _if_current(network, network["lag"]),
        "seen": lambda network: moment(network["seen_at"]),
        "note": _network_note,
    }
    output.table("Networks", networks, status["networks"])
    signers: output.Columns = {
        "signer": "name",
        "network": "network",
        "address": "address",
        "balance": lambda signer: _if_current(signer, coins(signer["balance"])),
        "in flight": "in_flight",
        "state": _signer_state,
    }
    output.table("Signers", signers, status["signers"])
    workflows: output.Columns = {
        "workflow": "name",
        "paused by": "paused_by",
        "last run": lambda workflow: workflow["last_run"] and moment(workflow["last_run"]["created_at"]),
        "max silence": "max_silence",
        "liveness": lambda workflow: workflow["liveness"] and _if_current(workflow, workflow["liveness"]),
        "unread blocks": lambda workflow: workflow.get("unread_blocks"),
        "activity": lambda workflow: counts(workflow["activity"]),
    }
    output.table("Workflows", workflows, status["workflows"])


def _if_current(item: Any, value: Any) -> Any:
    """The value, or unknown if the service that reported it is down."""
    return value if item.get("is_current", True) else "unknown"


def _signer_state(signer: Any) -> Any:
    if signer["frozen"]:
        return "FROZEN"
    return _if_current(
        signer, "NO KEY" if signer.get("awaits_key") else "LOW" if signer["low_balance"] else "OK"
    )


def _network_note(network: Any) -> str | None:
    notes = [
        network["halted"] and "HALTED",
        network.get("throttled_by") and f"THROTTLED by {', '.join(network['throttled_by'])}",
        network["backfill"]
        and "backfill {percent}%, about {seconds_left}s left".format(**network["backfill"]),
    ]
    return "; ".join(filter(None, notes)) or None
