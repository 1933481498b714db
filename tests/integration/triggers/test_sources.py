"""Address lists, factories, a matrix of networks, and max_age."""

from tests.support.chain import ALICE, artifact
from tests.support.projects import manual, on_order
from tests.support.waiting import until

NOTE = "{id: note, set: {}}"


async def heard(rig, *fields):
    await rig.indexed()
    runs = (await rig.get("runs"))["items"][::-1]
    return [tuple(run.get(field, run["trigger"].get(field)) for field in fields) for run in runs]


async def test_a_swap_on_a_new_uniswap_pair_fires_once_in_its_own_block_and_through_a_reorg(rig, chain):
    factory, tokens = (
        chain.deploy("uniswap:UniswapV2Factory", chain.owner),
        [chain.deploy("uniswap:ERC20", 10**24) for _ in range(3)],
    )
    contracts = {
        "Factory": {
            "abi": artifact("uniswap:UniswapV2Factory")["abi"],
            "deployments": {"main": {"address": factory.address, "start_block": 0}},
        },
        "Pair": {
            "abi": artifact("uniswap:UniswapV2Pair")["abi"],
            "deployments": {
                "main": {"factory": {"contract": "Factory", "event": "PairCreated", "arg": "pair"}}
            },
        },
    }
    await rig.run(
        {"contracts": contracts},
        on_order(NOTE, trigger="{event: {contract: Pair, name: Swap, network: main}}"),
    )

    def make_and_swap(first, second):
        create = factory.functions.createPair(first.address, second.address)
        pair = chain.web3.eth.contract(create.call(), abi=contracts["Pair"]["abi"])
        funding = [token.functions.transfer(pair.address, 10**18) for token in (first, second)]
        calls = [
            create,
            *funding,
            pair.functions.mint(chain.owner),
            *funding,
            pair.functions.swap(1000, 0, ALICE, b""),
        ]
        return pair.address, [chain.send(call, gas=3_500_000) for call in calls]

    early, _ = make_and_swap(*tokens[:2])
    await rig.runs_in("completed")
    chain.mine()
    chain.mine_on_demand(False)
    late, hashes = make_and_swap(*tokens[1:])
    chain.mine()
    await rig.runs_in("completed", 2)
    raws = [chain.raw({"transactionHash": tx_hash}) for tx_hash in hashes]
    chain.reorg(2, *((raw, 0) for raw in raws))
    await until(
        lambda: rig.value("SELECT max(block) = :moved FROM rflow.factory_children", moved=chain.head - 1)
    )
    chain.reorg(2)
    await rig.runs_in("orphaned")
    assert await rig.sql("SELECT address FROM rflow.factory_children") == [(early,)]
    await rig.stop("indexer")
    for raw in raws:
        chain.resend(raw)
    chain.mine()
    await rig.start("indexer")
    await rig.runs_in("completed", 2)
    assert await heard(rig, "address", "status") == [(early, "completed"), (late, "completed")]


async def test_a_wait_and_a_policy_know_a_factorys_children(rig, chain):
    protocol = chain.deploy("Protocol")
    contracts = {
        "Protocol": {
            "abi": artifact("Protocol")["abi"],
            "deployments": {"main": {"address": protocol.address, "start_block": 0}},
        },
        "Vault": {
            "abi": artifact("Vault")["abi"],
            "deployments": {
                "main": {"factory": {"contract": "Protocol", "event": "VaultCreated", "arg": "vault"}}
            },
        },
    }
    steps = f"""
        - {{id: hear, wait_for: {{event: {{contract: Vault, name: Withdrawn, network: main}}}}}}
        - {{id: give, send_transaction: {{network: main, signer: hot, contract: Vault, to: "${{{{ steps.hear.address }}}}", function: give, args: [{ALICE}, 1]}}}}
    """
    await rig.run({"contracts": contracts}, manual(steps), "signers: {hot: {policy: {allow_to: Vault}}}")
    run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
    chain.pass_time(5)
    chain.send(protocol.functions.create())
    chain.send(protocol.functions.withdraw(0, ALICE, 5))
    await rig.reaches(run_id, "completed")
    assert chain.nonce() == 1


async def test_each_address_of_a_list_is_heard(rig, chain):
    others = [chain.deploy("Emitter") for _ in range(2)]
    await rig.run(
        on_order(NOTE),
        {
            "contracts": {
                "Emitter": {"deployments": {"main": {"address": [chain.emitter.address, others[0].address]}}}
            }
        },
    )
    for emitter in (chain.emitter, *others):
        chain.send(emitter.functions.order(1, ALICE, 1))
    assert await heard(rig, "address") == [(chain.emitter.address,), (others[0].address,)]


async def test_a_log_starts_only_the_combinations_that_listen_to_its_network(rig, chain, far_chain):
    trigger = "{event: {contract: Emitter, name: Order, network: '${{ matrix.at }}'}}"
    await rig.run(on_order(NOTE, trigger=trigger, matrix="{at: [main, far], copy: [1, 2]}"))
    far_chain.order()
    await rig.runs_in("completed", 2)
    chain.order()
    assert await heard(rig, "network", "matrix") == [
        (at, {"at": at, "copy": copy}) for at in ("far", "main") for copy in (1, 2)
    ]


async def test_an_event_past_max_age_is_claimed_as_skipped(rig, chain):
    now = chain.web3.eth.get_block("latest")["timestamp"]
    chain.rpc("evm_setTime", now - 7200)
    chain.order(1)
    chain.rpc("evm_setTime", now)
    chain.order(2)
    await rig.run(
        on_order(
            NOTE,
            trigger="{event: {contract: Emitter, name: Order, network: main, from_block: 0, max_age: 1h}}",
        )
    )
    await rig.runs_in("completed")
    assert await rig.statuses() == ["skipped", "completed"]
