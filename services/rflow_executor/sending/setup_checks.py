"""What is wrong with the contracts that signers rely on, for `doctor`: Safes, their modules, and batches' `via`."""

from contextlib import suppress

from rflow_chain import disperse
from rflow_chain.errors import NodeError
from rflow_chain.node import Node
from rflow_chain.safes import reading
from rflow_chain.safes.service import SafeService, ServiceUnavailable
from rflow_chain.tokens import ALLOWANCE
from rflow_executor.effects.live import Effects
from rflow_project.models.batch import BatchUse
from rflow_project.models.project import Project
from rflow_project.models.signers import Safe
from rflow_values.errors import BadValue

_ALONE = "so its payments go one by one"


async def problems_on(effects: Effects, project: Project, network: str) -> dict[str, list[str]]:
    """The problems on this network, by signer."""
    safes = {
        name: safe for name, safe in project.safes.items() if network in project.networks_of_signer(name)
    }
    uses = [use for use in project.batch_uses if use.network == network]
    if not (safes or uses):
        return {}
    node = effects.nodes.get(project, network)
    block = (await node.head()).number
    found: dict[str, list[str]] = {}
    for name, safe in safes.items():
        if why := await _of_safe(effects, project, node, name, safe, block):
            found[name] = [why]
    for use in uses:
        if why := await _of_batch(effects, project, node, use, block):
            found[use.signer] = [*(each for each in found.get(use.signer, ()) if each != why), why]
    return found


async def why_no_proposer(node: Node, service: SafeService, safe: str, key: str, block: int) -> str | None:
    """Why the service would refuse this key's proposals, if it would."""
    if key in (await reading.owners_of(node, safe, block)).addresses or await service.has_delegate(safe, key):
        return None
    return f"its proposer {key} is no owner of the Safe {safe}, and no owner's delegate"


async def _of_safe(
    effects: Effects, project: Project, node: Node, name: str, safe: Safe, block: int
) -> str | None:
    key = effects.signer_address(project, safe.key)
    if not await reading.is_safe(node, safe.address, block):
        return f"there is no Safe of version 1.3.0 or later at {safe.address}"
    if safe.proposer:
        with suppress(ServiceUnavailable):  # a payment that waits for it says so
            return await why_no_proposer(node, effects.safe_service(name, safe), safe.address, key, block)
        return None
    module = safe.roles.address if safe.roles else key
    if not await reading.has_module(node, safe.address, module, block):
        return f"the module {module} is not enabled on the Safe {safe.address}"
    if safe.roles and await reading.target_of(node, module, block) != safe.address:
        return f"the Roles modifier {module} does not lead to the Safe {safe.address}"
    if safe.roles and not await reading.has_module(node, module, key, block):
        return f"{key} has no role in the Roles modifier {module}"
    return None


async def _of_batch(effects: Effects, project: Project, node: Node, use: BatchUse, block: int) -> str | None:
    signer = project.signers[use.signer]
    if signer.safe:
        has_one = await reading.find_multi_send(node, signer.safe.multi_send, block)
        return (
            None
            if has_one
            else f"no MultiSendCallOnly was found, {_ALONE}. Give its address as safe.multi_send"
        )
    if use.via is None:
        return None
    if why := disperse.why_unfit(await node.code(use.via, block), for_coin=use.is_coin):
        return f"no batch goes through {use.via}, since {why}"
    for name in (signer.pool or [use.signer]) if use.token else ():
        question = ALLOWANCE.encode_call([effects.signer_address(project, name), use.via])
        with suppress(BadValue, NodeError):  # it is no token, which its payments will show
            if use.token and not ALLOWANCE.decode_result(await node.call(use.token, question, block)):
                return f"{name} has given {use.via} no allowance of the token {use.token}, {_ALONE}"
    return None
