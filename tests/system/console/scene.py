"""A deployment with something on every page."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from tests.support import deposits
from tests.support.books import reconciled
from tests.support.carriers import payee, paying, transfer
from tests.support.chain import ALICE, HOT
from tests.support.every_carrier import BATCH, every_signer
from tests.support.projects import PAYOUT, manual, merge
from tests.support.waiting import until

COIN = 10**18
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
NAMED = {
    "networks": {"main": {"explorer": "https://scan.example", "symbol": "ETH"}},
    "contracts": {"Token": {"symbol": "USDC"}},
    "signers": {"hot": {"policy": {"budgets": {"token": "Token", "amount": 100_000 * COIN, "per": "24h"}}}},
}
PAYROLL = manual(
    f"{{id: pay, for_each: {{items: '${{{{ trigger.input.rows }}}}', key: '${{{{ item[0] }}}}'}}, approval: {{timeout: 4h}}, {transfer('hot', 'item[1]', 'item[2]')}}}",
    "payroll",
)
_NOTES = manual(
    "{id: check, assert: {that: false, message: '${{ trigger.args.text }}'}}",
    "notes",
    trigger="{event: {contract: Emitter, name: Note, network: main}}",
)
_ORDERS = manual(
    """[{id: count, counter: {key: orders, per: 1h}}, {id: hear, wait_for: {signal: go}}, {id: nap, delay: 1h},
    {id: pay, send_transaction: <PAY_INPUT>, compensate: {send_transaction: <REFUND>}}]""",
    "orders",
    description="Waits for a signal and an hour, and then pays.",
)


def salaries(count):
    """One is ten times what it should be, and one is for the only payee who may be known."""
    rows = [[f"staff-{number}", payee(number), (3000 + number) * COIN] for number in range(count)]
    rows[count // 2][2] = 31_025 * COIN + COIN // 2
    rows[0][1] = ALICE
    return rows


@asynccontextmanager
async def busy(rig):
    chain = rig.chain
    async with every_signer(rig):
        rig.base = merge(rig.base, NAMED, {"config": {"monitoring": {"interval": "1s"}}})
        project = merge(
            {},
            PAYOUT,
            PAYROLL,
            _NOTES,
            _ORDERS,
            deposits.crediting(),
            paying("board", name="proposes"),
            paying("desk", BATCH, name="batches"),
        )
        await deposits.start(rig, project)
        await rig.start("monitor")
        customer = await deposits.derive(rig, MARKUP)
        chain.act_as(HOT, chain.token.functions.transfer(chain.owner, 40 * COIN))
        first = chain.head + 1
        chain.send(chain.token.functions.transfer(customer, 40 * COIN))
        chain.order(amount=1250 * COIN + COIN // 2)
        chain.send(chain.emitter.functions.note(f"{MARKUP}\u202e".encode()))
        for amount in (3, 4):
            await rig.trigger("batches", amount=amount * COIN)
        await rig.runs_in("completed", 4)
        await reconciled(rig, first)
        await rig.trigger("proposes", amount=5)
        await rig.trigger("payroll", rows=salaries(30))
        waiting = await rig.trigger("orders", amount=9 * COIN)
        await rig.change(f"runs/{waiting}/signals/go", body={"by": "a test"})
        await rig.reaches(waiting, "waiting_delay")
        await until(lambda: rig.value("SELECT posted FROM rflow.sends WHERE posted IS NOT NULL"))
        (paid,) = await rig.runs_in("completed", workflow="payout")
        (failed,) = await rig.runs_in("dead_letter")
        approval = (await rig.pending_approval())["id"]
        pages = {
            "": "Runs that ended",
            "runs": "1,250.5 USDC",
            f"runs/{paid}": "paid",
            f"runs/{failed}": "\\u{202e}",
            f"runs/{waiting}": "The signal go has come",
            f"search?q={customer}": "40 USDC",
            "approvals": "30 items",
            f"approvals/{approval}": "31,025.5 USDC",
            "problems": "1 proposal to the owners of board",
            "ledger": "the ledger agrees with the chain",
            "wallets": MARKUP,
            "workflows": "in the last 1h",
            "workflows/orders": "undone by",
            "audit": "workflow.trigger",
        }
        yield SimpleNamespace(
            pages=pages, project=project, customer=customer, approval=approval, paid=paid, waiting=waiting
        )
        await rig.stop(*rig.services)
