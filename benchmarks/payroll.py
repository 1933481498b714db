"""A payroll as a treasury runs it: many payees, and a policy that each payment must pass."""

import time

from benchmarks.lab import Figures, Lab, peak_megabytes, when
from benchmarks.workloads import DEFAULT_POLL
from tests.support.carriers import payee, paying_a_list, rows
from tests.support.chain import HOT, SUPPLY

_PAYEES = [payee(number) for number in range(500)]
_POLICY = {"allow_recipients": _PAYEES, "budgets": {"token": "Token", "amount": SUPPLY, "per": "24h"}}
_LISTS = 4
_EACH = 6000


async def _pay(lab: Lab, *overlays: object) -> tuple[float, float]:
    """Payments a second until the last is mined, and the executor's peak in MB."""
    async with lab.deployment() as rig:
        chain = rig.chain
        via = chain.deploy("Spreader").address
        chain.act_as(HOT, chain.token.functions.approve(via, SUPPLY))
        await rig.apply(paying_a_list("hot", f"batch: {{max: 100, via: '{via}'}}"), DEFAULT_POLL, *overlays)
        executor, _ = await rig.launch("executor", "admin")
        chain.mine_on_demand(False)
        chain.rpc("evm_setIntervalMining", 1)
        owed = [(_PAYEES[number % len(_PAYEES)], number + 1) for number in range(_LISTS * _EACH)]
        left = chain.balance(HOT) - sum(amount for _, amount in owed)
        started = time.monotonic()
        for first in range(0, len(owed), _EACH):
            await rig.trigger("list", rows=rows(owed[first : first + _EACH]))

        async def is_paid() -> bool:
            return chain.balance(HOT) <= left

        rate = len(owed) / (await when(is_paid, every=0.2) - started)
        await rig.runs_in("completed", _LISTS)
        assert sorted(chain.payments()) == sorted(owed)
        return rate, peak_megabytes(executor)


async def under_a_policy(lab: Lab) -> Figures:
    free, _ = await _pay(lab)
    checked, peak = await _pay(lab, {"signers": {"hot": {"policy": _POLICY}}})
    return {
        "with no policy, payments/s": free,
        "with a budget and allowed payees, payments/s": checked,
        "as % of that": 100 * checked / free,
        "the executor's peak, MB": peak,
    }
