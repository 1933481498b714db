"""Workflows for tests of Safes, pools and batches."""

from eth_account import Account
from web3 import Web3

from tests.support.chain import ALICE
from tests.support.projects import manual, on_order

SPARE_KEY = "0x" + "d4" * 32
SPARE = Account.from_key(SPARE_KEY).address


def payee(number):
    return Web3.to_checksum_address(f"0x{0xBEEF0000 + number:040x}")


def transfer(signer, to, amount, more="", token="Token"):
    """The action that pays these two expressions' values, in a token or with None in coin."""
    what = f"to: '${{{{ {to} }}}}', value: '${{{{ {amount} }}}}'"
    if token:
        what = f"contract: {token}, function: transfer, args: ['${{{{ {to} }}}}', '${{{{ {amount} }}}}']"
    return (
        f"send_transaction: {{{', '.join(filter(None, [f'network: main, signer: {signer}', what, more]))}}}"
    )


def paying(signer, more="", token="Token", name="job", step=""):
    """A manual workflow that pays its input's amount, by default to ALICE."""
    action = transfer(signer, f'trigger.input.to | default("{ALICE}")', "trigger.input.amount", more, token)
    return manual(f"{{id: pay, {step and f'{step}, '}{action}}}", name)


def paying_orders(signer, more="", token="Token"):
    return on_order(f"{{id: pay, {transfer(signer, 'trigger.args.to', 'trigger.args.amount', more, token)}}}")


def paying_a_list(signer, more="", token="Token", name="list", each=""):
    """A manual workflow that pays each pair of a payee and an amount, after a key, in its input's `rows`."""
    items = f"for_each: {{items: '${{{{ trigger.input.rows }}}}', key: '${{{{ item[0] }}}}', {each}}}"
    return manual(f"{{id: pay, {items}, {transfer(signer, 'item[1]', 'item[2]', more, token)}}}", name)


def rows(payments):
    return [[key, to, amount] for key, (to, amount) in enumerate(payments)]


async def findings(rig, kind="signer_setup"):
    return [found["message"] for found in (await rig.get("doctor"))["findings"] if found["kind"] == kind]
