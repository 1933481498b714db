"""Ways to bring sends into a known state."""

from tests.support.chain import ALICE
from tests.support.projects import PAYOUT, on_order
from tests.support.waiting import until


async def in_flight(rig, project=PAYOUT, *overlays, count=1):
    """Leaves that many sends in the node's pool, with mining off."""
    await rig.run(project, *overlays)
    rig.chain.mine_on_demand(False)
    rig.chain.orders(1, count)
    rig.chain.mine()
    await until(lambda: len(rig.chain.pool()) == count)


async def age_attempts(rig):
    await rig.sql("UPDATE rflow.send_attempts SET created_at = created_at - interval '1 hour'")


async def age_sends(rig, interval):
    """Moves the clock on for budgets and cooldowns."""
    earlier = [f"{column} = {column} - interval '{interval}'" for column in ("nonce_taken_at", "decided_at")]
    await rig.sql(f"UPDATE rflow.sends SET {', '.join(earlier)}")


async def waiting_for(rig, text):
    await until(
        lambda: rig.value(
            "SELECT true FROM rflow.sends WHERE strpos(waiting_for::text, :text) > 0", text=text
        )
    )


BOOK_AND_PAY = on_order("""
    - {id: book, http_call: {url: "${{ vars.sink }}/book", body: {id: "${{ trigger.args.id }}"}}}
    - {id: pay, send_transaction: <PAY>}
""")


def assert_each_paid_once(chain, count):
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in range(1, count + 1)]
    # Mining on demand, anvil reads an account's nonce and adds to its pool in two steps. So it can hold one of a burst
    # until the fee bump, and then keep what was replaced. A nonce that is used can never be mined again.
    nonces = (chain.nonce(), [nonce for nonce in chain.pool() if nonce >= count])
    assert nonces == (count, []), nonces
