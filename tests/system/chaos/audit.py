"""What the chains and the receivers say of a storm of everything. It believes nothing that rflow reports."""

from collections import Counter, defaultdict

from tests.support.carriers import SPARE
from tests.support.chain import ALICE, HOT
from tests.support.deposits import COIN, COLD, transactions
from tests.system.chaos.everything import DECLINED, LIST


def ordered_ids(storm, job):
    return [log["args"]["id"] for log in storm.emitters[job].events.Order.get_logs(from_block=0)]


def owed(storm):
    """How often each pair of a network and an amount must be paid."""
    amounts = [*ordered_ids(storm, "legacy"), *ordered_ids(storm, "payout")]
    amounts += [each for id in ordered_ids(storm, "payroll") for each in range(id * LIST, (id + 1) * LIST)]
    cleared = [id for id in ordered_ids(storm, "bridge") if id % DECLINED]
    return Counter([*(("main", each) for each in amounts), *(("far", each) for each in cleared)])


def paid(storm):
    made = [
        ("main", *each)
        for payer in (HOT, SPARE, storm.service.safe.address)
        for each in storm.chain.payments(by=payer)
    ]
    made += [("far", *each) for each in storm.far.payments()]
    assert {to for _, to, _ in made} <= {ALICE}
    return Counter((network, amount) for network, _, amount in made)


def _under_other_keys(pairs, expected):
    """The subjects that were not asked under exactly one idempotency key."""
    keys = defaultdict(set)
    for subject, key in pairs:
        keys[subject].add(key)
    return sorted(subject for subject in {*expected, *keys} if len(keys[subject]) != 1)


def _of_deposits(storm):
    chain, keys = storm.chain, storm.customers
    mined = transactions(chain)
    made = Counter((keys[to], "Token", amount) for to, amount in chain.payments(by=chain.owner) if to in keys)
    made += Counter(
        (keys[tx["to"]], "native", tx["value"])
        for tx in mined
        if tx["from"] == chain.owner and tx["to"] in keys
    )
    booked = {each.headers["Idempotency-Key"]: each.json for each in storm.rig.sink.at("/credits")}
    credited = Counter((each["address_key"], each["token"], int(each["amount"])) for each in booked.values())
    storm.done["deposits"] = made.total()
    return {
        "credited twice, or for nothing": sorted(credited - made),
        "never credited": sorted(made - credited),
        "not swept": [
            each for each in keys if chain.balance(each) or chain.web3.eth.get_balance(each) > COIN // 2
        ],
        "swept elsewhere": [
            tx
            for tx in mined
            if tx["from"] in keys and tx["to"] not in (COLD, chain.token.address, tx["from"])
        ],
    }


def findings(storm, counted):
    """What is wrong, by its kind. `counted` is the total of the counter of bridge orders."""
    due, made = owed(storm), paid(storm)
    booked = ((each.json["id"], each.headers["Idempotency-Key"]) for each in storm.rig.sink.at("/book"))
    calls = map(str.split, (storm.rig.folder / "calls.txt").read_text().splitlines())
    bridged = sum(network == "far" for network, _ in due)  # one that is declined gives its count back
    return {
        "paid twice": sorted(each for each in made - due if each in due),
        "paid without its signal or its order": sorted(each for each in made if each not in due),
        "never paid": sorted(due - made),
        "an HTTP step changed its key": _under_other_keys(booked, ordered_ids(storm, "payout")),
        "a Python step changed its key": _under_other_keys(calls, map(str, ordered_ids(storm, "payroll"))),
        "miscounted": [] if counted == bridged else [(counted, bridged)],
        **_of_deposits(storm),
    }
