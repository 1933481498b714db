"""What `apply` refuses: a file that would strand a send, escape a cooldown, or be misread during an upgrade."""

from rflow_chain.hexes import chain_of_checksum
from rflow_engine.lineages import step_keys
from rflow_engine.workflows import upgrading
from rflow_journal import (
    accounts,
    chain_delays,
    open_sends,
    runs,
    spending,
)
from rflow_journal.base import Connection, now
from rflow_project.expressions import templates
from rflow_project.loading import ProjectFile
from rflow_project.models.project import Project

_NEWER_NAMES = ("from_json", "trigger.form", "merkle_root", "merkle_proof", "encode_packed")


async def sends_left_behind(db: Connection, old: Project, new: Project) -> list[str]:
    """A refusal for each signer or network that the file takes from under a send."""
    refusals = []
    addresses = await accounts.signer_addresses(db)
    for group in await open_sends.in_flight(db):
        chain_id = group.chain_id
        wait = f"{group.count} send(s) are in flight. Apply again once they are confirmed."
        network = old.network_name(chain_id)
        if network and (network not in new.networks or new.networks[network].chain_id != chain_id):
            refusals.append(f"network {network} cannot be removed or given another chain_id: {wait}")
        named = old.signers.get(group.signer)
        is_pooled = named is None or bool(named.pool)  # its pool may have been renamed since
        keys = [name for name in old.keys if is_pooled and addresses.get(name) == group.sender]
        unknown = [name for name in (named and named.pool) or () if name not in addresses]
        for signer in keys or unknown or [group.signer]:
            if repoints(old, new, signer):
                refusals.append(f"signer {signer} cannot be removed or given another key: {wait}")
    for chain_id in await open_sends.chains_with_unfinal_failures(db):
        if old.network_name(chain_id) and not new.network_name(chain_id):
            refusals.append(
                f"network {old.network_name(chain_id)} cannot be removed yet: a send that failed there is not final."
            )
    # A carrier and its payments are two groups.
    return list({line.partition(":")[0]: line for line in refusals}.values())


async def delays_left_behind(db: Connection, old: Project, new: Project) -> list[str]:
    """A refusal for each chain that the file drops while runs sleep by its clock. Nothing would wake them."""
    return [
        f"network {old.network_name(chain_id)} cannot be removed or given another chain_id: {count} run(s) wait for "
        "its block time. Wake or cancel them first; `rflowctl delays ls` lists them."
        for chain_id, count in (await chain_delays.count_asleep(db)).items()
        if old.network_name(chain_id) and not new.network_name(chain_id)
    ]


def repoints(old: Project, new: Project, signer: str) -> bool:
    """Whether the signer is removed, or given another key or Safe."""
    before = old.signers.get(signer)
    after = new.signers.get(signer)
    return before is not None and (after is None or after.identity != before.identity)


async def forgotten_cooldowns(
    db: Connection, old: Project, new: Project, renames: dict[str, str]
) -> list[str]:
    """A line for each step that is gone while its cooldown runs, if a new step with a cooldown takes its place."""
    lines = []
    moment = await now(db)
    for name, before in old.workflows.items():
        after = new.workflows.get(renames.get(name, name))
        if after is None or not any(
            step.cooldown and step.id not in before.steps_by_id for step in after.steps
        ):
            continue
        # A run that finishes under the old steps has yet to begin the cooldown.
        unfinished = await runs.count_unfinished(db, 1) if after.on_definition_change == "finish" else ()
        may_still_send = any(group.workflow_name == name for group in unfinished)
        for step in before.steps:
            if step.cooldown and step.id not in after.steps_by_id:
                cooling = await spending.cooling_steps(db, name, moment - step.cooldown.period)
                if may_still_send or step.id in map(step_keys.step_id_of, cooling):
                    lines.append(
                        f"step {step.id} of {name} has a cooldown under way or to come, which a new id would escape"
                    )
    return lines


async def unreadable_by_older_replicas(db: Connection, file: ProjectFile) -> list[str]:
    """A refusal for each key of the file that a live replica does not know."""
    new = file.project
    keys = {action.needs_newer_replicas for workflow in new.workflows.values() for action in workflow.actions}
    keys |= {new.config.needs_newer_replicas, "functions" if "functions" in new.model_fields_set else None}
    keys |= new.model_fields_set & {"address_sets"}
    keys |= {workflow.needs_newer_replicas for workflow in new.workflows.values()}
    keys |= {network.needs_newer_replicas for network in new.networks.values()}
    keys |= {workflow.trigger.needs_newer_replicas for workflow in new.workflows.values()}
    keys |= {signer.needs_newer_replicas for signer in new.signers.values()}
    keys |= {contract.needs_newer_replicas for contract in new.contracts.values()}
    for _, text in templates.strings(file.document):
        if templates.OPENING in text:
            keys |= {name for name in _NEWER_NAMES if name in text}
        elif chain_of_checksum(text):
            keys.add("an address with its chain's own checksum")
    refusals = [
        await upgrading.why_not_yet(db, f"a file that has `{key}`") for key in sorted(filter(None, keys))
    ]
    return list(filter(None, refusals))
