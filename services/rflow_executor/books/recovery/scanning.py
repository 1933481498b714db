"""Goes through every account of the signers that are recovered together."""

from collections.abc import Sequence
from dataclasses import dataclass

from rflow_chain.errors import ChainError
from rflow_chain.safes.service import ServiceUnavailable
from rflow_engine.recovery.holds import trigger_block
from rflow_engine.recovery.scope import signers_with
from rflow_executor.books.progress import JobContext
from rflow_executor.books.recovery import keys, racing, safes
from rflow_executor.books.recovery.ground import Ground
from rflow_journal import accounts, nonces, runs, seals
from rflow_journal.base import Connection
from rflow_journal.job_documents import RecoveryRequest, RecoveryScan, ScannedAccount
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project
from rflow_runtime.secrets import redact_text
from rflow_values.errors import RflowError


@dataclass(frozen=True)
class _Target:
    network: str
    signer: str
    address: str


async def scan(context: JobContext) -> RecoveryScan:
    """What it finds is stored at once, so that an equal payment is held even before the plan is applied."""
    request: RecoveryRequest = context.job.request
    project = context.project
    targets = await context.database.transact(_targets, project, signers_with(project, request["signer"]))
    grounds: dict[str, Ground] = {}
    scanned = []
    for place, target in enumerate(targets):
        account = ScannedAccount(
            chain_id=project.networks[target.network].chain_id,
            network=target.network,
            signer=target.signer,
            address=target.address,
            derived_by=project.derived_sets.get(target.signer),
            next_nonce=0,
            pending=0,
            problem=None,
        )
        try:
            if target.network not in grounds:
                grounds[target.network] = await Ground.on(
                    context, target.network, [each.address for each in targets]
                )
            ground = grounds[target.network]
            await (safes.scan if target.signer in project.safes else keys.scan)(ground, account)
            if request["races"] and account["pending"] and target.signer in project.keys:
                await racing.race(ground, account)
        except (ChainError, ServiceUnavailable) as error:
            account["problem"] = redact_text(str(error))
        scanned.append(account)
        context.percent = 100 * (place + 1) // (len(targets) + 1)
    times = await _trigger_times(context, [target.address for target in targets])
    return RecoveryScan(revision=context.revision.number, accounts=scanned, trigger_times=times)


async def _targets(db: Connection, project: Project, names: Sequence[str]) -> list[_Target]:
    published = await accounts.signer_addresses(db)
    known = await accounts.list_all(db)
    found: dict[tuple[str, str], _Target] = {}
    for name in names:
        signer = project.signers[name]
        places = []
        if derived_set := project.derived_sets.get(name):
            places = await nonces.sweepers(db, derived_set, await seals.restored_at(db))
            places += [(each.chain_id, each.address) for each in known if each.derived_by == derived_set]
        elif signer.source or (signer.safe and signer.safe.proposer):
            if name not in published:
                raise RflowError(f"no executor has the key of {name}, so its address is not known")
            places = [
                (project.networks[each].chain_id, published[name])
                for each in project.networks_of_signer(name)
            ]
            places += [
                (each.chain_id, each.address)
                for each in known
                if each.address == published[name] and each.next_nonce
            ]
        for chain_id, address in places:
            if network := project.network_name(chain_id):
                found.setdefault((network, address), _Target(network, name, address))
    return list(found.values())


async def _trigger_times(context: JobContext, addresses: Sequence[str]) -> dict[str, int]:
    waiting = await context.database.transact(nonces.waiting_for_one, addresses)
    their_runs = await context.database.transact(runs.get_many, {send.run_id for send in waiting})
    blocks: dict[str, dict[str, int]] = {}
    for send in waiting:
        run = their_runs[send.run_id]
        network = run.trigger.get("network")
        needs_time = trigger_block(run, send) is None or send.carriage == Carriage.PROPOSAL
        if needs_time and network in context.project.networks and "block_number" in run.trigger:
            blocks.setdefault(network, {})[str(run.id)] = run.trigger["block_number"]
    times: dict[str, int] = {}
    for network, own in blocks.items():
        headers = await context.node(network).headers(own.values())
        times |= {run_id: headers[number].timestamp for run_id, number in own.items()}
    return times
