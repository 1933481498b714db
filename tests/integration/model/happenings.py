"""The moves of the outside world: orders, deliveries, faults, time and deaths."""

from tests.integration.model.chains import FIRST, Fault
from tests.integration.model.facts import Order
from tests.integration.model.receiver import REPLIES
from tests.integration.model.services import FAULT_POINTS
from tests.integration.model.stack import HOOK_SECRET
from tests.integration.model.tags import slot_of, step_in
from tests.integration.model.workflows import EFFECTS, PERIOD, TIMEOUT, WINDOW

MOST_ORDERS = 5


async def order(sequence):
    dice, orders = sequence.dice, sequence.facts.orders
    flow = dice.choice(sequence.project.flows)
    number, amount = len(orders) + 1, dice.randint(1, 9)
    sequence.tell(f"  order {number} of {amount} for {flow.name}")
    if flow.trigger in ("manual", "webhook"):
        await sequence.pass_time(1)
        orders[number] = Order(amount, [], sequence.now, sequence.now, is_request=True)
        for _ in range(dice.choice([1, 1, 2])):
            if await _request(sequence, flow, {"id": number, "amount": amount}):
                orders[number].flows = [flow.number]
        return
    chain = sequence.chains[flow.network]
    await sequence.mine(
        chain, [chain.call("order" if flow.trigger == "Desk" else "orderAtBranch", number, amount)]
    )
    hearers = [
        each
        for each in sequence.project.flows
        if (each.trigger, each.network) == (flow.trigger, flow.network)
    ]
    orders[number] = Order(amount, [each.number for each in hearers], sequence.now, sequence.now)


async def _request(sequence, flow, body):
    """Whether the request was taken."""
    key = str(body["id"])
    if flow.trigger == "manual":
        return await sequence.change(
            "workflow.trigger", f"workflows/{flow.name}/trigger", input=body, key=key
        )
    headers = {"Authorization": f"Bearer {HOOK_SECRET}", "Idempotency-Key": key}
    reply = await sequence.stack.services.api.post(
        f"http://127.0.0.1/hooks/{flow.name}", json=body, headers=headers
    )
    assert reply.status_code in (202, 503), reply.text
    return reply.status_code == 202


def draw_delivery(sequence, chain):
    """A delivery on this chain that some order waits for, in a list."""
    waited = [
        (flow, number)
        for number, each in sequence.facts.orders.items()
        for flow in map(sequence.flow, each.flows)
        if flow.wait and flow.wait.network == chain.name
    ]
    if not waited:
        return []
    flow, number = sequence.dice.choice(waited)
    delivery = 100 + len(sequence.story) % 400
    sequence.tell(f"  delivery {delivery} for order {number}")
    return [chain.call("deliver", delivery, flow.delivery_key(number))]


async def deliver(sequence):
    for chain in sequence.chains.values():
        await sequence.mine(chain, draw_delivery(sequence, chain))


def draw_fault(sequence, chain, slot):
    sequence.has_faults = True
    step = sequence.project.steps[step_in(slot)]
    # Without `expect`, nobody could tell that a contract other than a token has declined.
    is_blind = step.kind == "call" and not step.expects
    fault = Fault.REVERTS if is_blind else sequence.dice.choice([Fault.REVERTS, *list(Fault)[1:]])
    sequence.tell(f"  slot {slot:x} on {chain.name} now {fault.name}")
    return chain.call("setFault", slot, fault, tip=FIRST)


async def fail(sequence):
    """Has one step, item or compensation fail from now on. One that is in a pool fails when it is mined."""
    dice = sequence.dice
    pooled = [
        payment.tag.slot
        for chain in sequence.chains.values()
        for sent in chain.pool.values()
        for payment in sent.payments
    ]
    step = dice.choice([step for step in sequence.project.steps.values() if step.kind in EFFECTS])
    is_undo = step.compensate in EFFECTS and dice.random() < 0.25
    slot = dice.choice(pooled or [slot_of(step.number, dice.choice(step.items), int(is_undo))])
    if not pooled and (step.compensate if is_undo else step.kind) == "post":
        sequence.has_faults = True
        sequence.stack.receiver.faults[slot] = fault = dice.choice(list(filter(None, REPLIES)))
        sequence.tell(f"  the receiver of slot {slot:x} {fault}")
        return
    for chain in sequence.chains.values():
        await sequence.mine(chain, [draw_fault(sequence, chain, slot)])


async def heal(sequence):
    sequence.has_faults = False
    sequence.stack.receiver.faults.clear()
    for chain in sequence.chains.values():
        await sequence.mine(chain, [chain.call("clearFaults", tip=FIRST)])


async def mine(sequence):
    await sequence.mine_all(sequence.dice.choice([1, 1, 2]))


async def finalize(sequence):
    await sequence.finalize()


async def wait(sequence):
    """Time passes, and what is in a pool may be stuck there meanwhile."""
    seconds = sequence.dice.choice([130, 310, TIMEOUT + 10, TIMEOUT + 10, WINDOW + 10, PERIOD + 10])
    is_stuck = sequence.dice.random() < 0.6
    sequence.tell(f"  {seconds} s pass" + " with the pools stuck" * is_stuck)
    await sequence.pass_time(seconds)
    for chain in sequence.chains.values():
        held = await chain.take_pool() if is_stuck else []
        for _ in range(1 + sequence.project.confirmations):
            await sequence.mine(chain)
        await chain.refill_pool(held)


async def doom(sequence):
    """The executor will die when it next comes to some point."""
    sequence.stack.services.fault_point = point = sequence.dice.choice(FAULT_POINTS)
    sequence.tell(f"  the executor will die at {point}")
