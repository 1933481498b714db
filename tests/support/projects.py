"""Project files for tests: a common base, with each test's own YAML merged over it."""

from textwrap import dedent

from rflow_values.problems import Report
from rflow_values.yaml_reader import read_yaml
from tests.support.chain import ALICE, HOT, artifact

ON_ORDER = "{event: {contract: Emitter, name: Order, network: main}}"
PAY = """{network: main, signer: hot, contract: Token, function: transfer,
    args: ["${{ trigger.args.to }}", "${{ trigger.args.amount }}"]}""".replace("\n", "")
PAY_INPUT = f"""{{network: main, signer: hot, contract: Token, function: transfer,
    args: [{ALICE}, "${{{{ trigger.input.amount | default(1) }}}}"]}}""".replace("\n", "")
REFUND = PAY_INPUT.replace("transfer", "transferFrom").replace(f"{ALICE},", f"{ALICE}, {HOT},")
WAIT = "{event: {contract: Emitter, name: Message, network: main}, match: {id: '${{ trigger.input.id | default(1) }}'}, timeout: 1h}"
PAYOUT = f"workflows: {{payout: {{trigger: {ON_ORDER}, steps: [{{id: pay, send_transaction: {PAY}}}]}}}}"
# For a project that only admin reads: admin calls no chain, so no node has to stand behind these names.
DECLARED_CHAIN = {
    "networks": {"main": {"chain_id": 31337, "rpc": "${MAIN_RPC}", "confirmations": 0}},
    "signers": {"hot": {"private_key": "${HOT_KEY}"}},
    "contracts": {
        name: {"abi": [member], "deployments": {"main": {"address": "0x" + digit * 40}}}
        for name, digit, member in (
            ("Emitter", "1", "event Order(uint256 indexed id, address to, uint256 amount)"),
            ("Token", "2", "function transfer(address to, uint256 amount) returns (bool)"),
        )
    },
}


def on_order(steps, name="payout", **options):
    """A project with one workflow that the emitter's orders start."""
    workflow = {
        "trigger": parse(ON_ORDER),
        "steps": parse(steps),
        **{k: parse(v) for k, v in options.items()},
    }
    return {"workflows": {name: workflow}}


def manual(steps, name="job", **options):
    return on_order(steps, name, **{"trigger": "manual", **options})


def parse(text):
    if not isinstance(text, str):
        return text
    return read_yaml(
        dedent(text)
        .replace("<PAY>", PAY)
        .replace("<PAY_INPUT>", PAY_INPUT)
        .replace("<REFUND>", REFUND)
        .replace("<WAIT>", WAIT)
        .replace("<ON_ORDER>", ON_ORDER)
        .encode(),
        Report(),
    ).value


def merge(base, *overlays):
    for overlay in map(parse, overlays):
        base = base | {
            key: merge(base[key], value)
            if isinstance(value, dict) and isinstance(base.get(key), dict)
            else value
            for key, value in overlay.items()
        }
    return base


def on_chain(chain, network="main"):
    contracts = {"Emitter": chain.emitter, "Gate": chain.gate, "Token": chain.token}
    rpc = f"${{{network.upper()}_RPC}}"
    return {
        "networks": {
            network: {"chain_id": chain.chain_id, "rpc": rpc, "confirmations": 0, "poll_interval": "50ms"}
        },
        "signers": {"hot": {"private_key": "${HOT_KEY}"}},
        "contracts": {
            name: {"abi": artifact(name)["abi"], "deployments": {network: {"address": contract.address}}}
            for name, contract in contracts.items()
        },
    }


def declared(**contracts):
    """A project's part that declares these deployed contracts."""
    return {
        "contracts": {
            name: {"abi": contract.abi, "deployments": {"main": {"address": contract.address}}}
            for name, contract in contracts.items()
        }
    }


def calling(contract, function, args="", more=""):
    """The action that sends this call."""
    call = f"network: main, signer: hot, contract: {contract}, function: {function}, args: [{args}]"
    return f"send_transaction: {{{', '.join(filter(None, [call, more]))}}}"


def passing(number):
    """The action that takes this number through the gate, which logs it and dedupes nothing."""
    return calling("Gate", "pass", f'"{number}", x')
