"""`rflow networks check`."""

import asyncio
from pathlib import Path

import typer

from rflow.project_file import load
from rflow_chain.errors import ChainError
from rflow_chain.probing import Probe, probe
from rflow_engine.triggers.activity import hearing
from rflow_project.environment import read_environment
from rflow_project.models.chain import Network
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes
from rflow_runtime.secrets import redact_text
from rflow_runtime.settings import Settings

_MONTH = 30 * 24 * 3600
_CALLS_A_PAYMENT = 25  # by itself. In bulk it is about a tenth of that


def run_check(path: Path, name: str | None) -> bool:
    """Whether every endpoint can serve the project, after printing what each offers."""
    variables = read_environment(path.parent / ".env")
    project = load(path, variables).project
    if name is not None:
        project.network(name)
    return asyncio.run(_check(project, [name] if name else list(project.networks), Settings(variables)))


async def _check(project: Project, names: list[str], settings: Settings) -> bool:
    nodes = Nodes(settings)
    is_fine = True
    try:
        for name in names:
            network = project.networks[name]
            block_time = None
            for node in nodes.get(project, name).each_endpoint():
                (endpoint,) = node.rpc.endpoints
                typer.echo(f"{name}, RPC {endpoint.label}")
                try:
                    found = await probe(node)
                except ChainError as error:
                    problems = [redact_text(str(error))]
                else:
                    _print(found, is_throttled=endpoint.pacer.is_throttled)
                    problems = _problems(network, found)
                    block_time = block_time or found.block_time
                for problem in problems:
                    typer.secho(f"  {problem}", fg="red")
                is_fine &= not problems
            if block_time is not None:
                calls = round(_MONTH * _idle_calls_a_second(project, name, block_time), -4)
                typer.echo(
                    f"{name}: about {calls:,.0f} calls a month, and up to {_CALLS_A_PAYMENT} for each payment"
                )
            elif is_fine:
                typer.echo(f"{name}: its calls a month cannot be estimated until it has more blocks")
    finally:
        await nodes.close()
    return is_fine


def _print(found: Probe, *, is_throttled: bool) -> None:
    facts = {
        "head": found.head,
        "block time": "unknown" if found.block_time is None else f"{found.block_time:.2f} s",
        "logs": f"from block {found.logs_from} on: it is PRUNED" if found.logs_from else "of every block",
        "log range": f"{found.log_range:,} block(s) or more",
        "batch": f"{found.batch_size} calls or more",
        "rate": "it limited this check" if is_throttled else "no limit was met",
        "has": ", ".join(name for name, has in found.offers.items() if has) or "nothing optional",
        "lacks": ", ".join(name for name, has in found.offers.items() if not has) or "nothing",
    }
    for label, value in facts.items():
        typer.echo(f"  {label:11}{value}")


def _problems(network: Network, found: Probe) -> list[str]:
    depth = network.confirmations
    problems = []
    if isinstance(depth, str) and not found.offers[depth]:
        problems.append(f"it has no `{depth}` block, which `confirmations: {depth}` needs")
    if not found.log_range and not found.offers["eth_getBlockReceipts"]:
        problems.append("it gives no logs: it refuses both eth_getLogs and eth_getBlockReceipts")
    return problems


def _idle_calls_a_second(project: Project, name: str, block_time: float) -> float:
    """What the services ask of the network while no run is sending."""
    network = project.networks[name]
    poll = network.poll_interval.total_seconds()
    forms = [
        pair for each in project.workflows.values() for pair in each.chain_triggers if pair[0].network == name
    ]
    activity = [source for source, _ in hearing.sources_of(project, forms)]
    has_triggers = any(trigger.heard_event for trigger, _ in forms) + any(
        each.addresses for source in activity for each in source.log_sources
    )
    for_each_block = any(source.needs_blocks for source in activity) + any(
        source.needs_traces for source in activity
    )
    if block_time * 1.25 < poll:  # the head, both ends of the range, and its logs with their check
        indexer = (3 + 2 * has_triggers) / poll
    else:
        follows_blocks = "poll_interval" not in network.model_fields_set and block_time > 1
        polls = 1.2 / min(block_time, 12) if follows_blocks else 1 / poll
        indexer = polls * (1 + isinstance(network.confirmations, str)) + has_triggers / block_time
    indexer += for_each_block / max(block_time, 0.1)
    check = project.check_interval.total_seconds()
    return indexer + len(project.signers) / min(4 * check, 30) + bool(project.config.monitoring) / (3 * check)
