from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import PAYOUT, on_order
from tests.support.waiting import until

NOTE = "{id: note, set: {id: '${{ trigger.args.id }}'}}"


def listening(name="payout", **event):
    project = on_order(NOTE, name)
    project["workflows"][name]["trigger"]["event"] |= event
    return project


async def claimed_ids(rig, workflow="payout"):
    runs = await rig.get("runs", workflow=workflow, limit=1000)
    return [run["trigger"]["args"]["id"] for run in reversed(runs["items"])]


async def test_three_quarters_of_a_huge_uniswap_transfer_are_forwarded_exactly(rig, chain):
    amount, token = 2**200 + 7, chain.deploy("uniswap:ERC20", 2**255)
    await rig.run(
        {"contracts": {"Uni": {"abi": token.abi, "deployments": {"main": {"address": token.address}}}}},
        {"vars": {"treasury": BOB}},
        """
        workflows:
          forward:
            trigger:
              event: {contract: Uni, name: Transfer, network: main, where: "${{ trigger.args.to == signers.hot.address }}"}
            steps:
              - id: forward
                send_transaction:
                  {network: main, signer: hot, contract: Uni, function: transfer,
                   args: ["${{ vars.treasury }}", "${{ trigger.args.value * 3 // 4 }}"]}
        """,
    )
    chain.send(token.functions.transfer(HOT, amount))
    run = await rig.run_in("completed")
    await rig.indexed()

    assert token.functions.balanceOf(BOB).call() == amount * 3 // 4
    assert token.functions.balanceOf(HOT).call() == amount - amount * 3 // 4
    assert await rig.statuses() == ["completed"]
    (event,) = run["step"]["forward"]["output"]["events"]
    assert event == {
        "name": "Transfer",
        "address": token.address,
        "args": {"from": HOT, "to": BOB, "value": str(amount * 3 // 4)},
    }


async def test_from_block_places_a_new_cursor_and_never_moves_an_old_one(rig, chain):
    blocks = [chain.order(id)["blockNumber"] for id in (1, 2, 3)]
    chain.mine(100)
    anchored = {"contracts": {"Emitter": {"deployments": {"main": {"start_block": 1}}}}}
    others = [anchored, listening("all", from_block="deployment"), listening("some", from_block=blocks[1])]
    await rig.run(*others, listening("new"))
    await rig.apply(*others, listening("new", from_block=0))
    chain.order(4)
    await rig.indexed()
    assert [await claimed_ids(rig, name) for name in ("all", "some", "new")] == [[1, 2, 3, 4], [2, 3, 4], [4]]


async def test_an_event_fires_only_at_confirmation_depth(rig, chain):
    await rig.run(listening(), listening("eager", confirmations=0), "networks: {main: {confirmations: 3}}")
    block = chain.order()["blockNumber"]
    chain.mine(2)
    await until(lambda: rig.value("SELECT head = :head FROM rflow.networks", head=block + 2))
    assert (await claimed_ids(rig, "eager"), await claimed_ids(rig)) == ([1], [])
    chain.mine()
    await rig.runs_in("completed", workflow="payout")


async def test_where_filters_and_one_that_raises_makes_a_dead_letter(rig, chain):
    await rig.run(listening(where="${{ 100 // trigger.args.amount < 10 }}"))
    for id, amount in ((1, 1), (2, 0), (3, 50)):
        chain.order(id, amount=amount)
    await rig.run_in("completed")
    assert await claimed_ids(rig) == [2, 3]
    assert "division by zero" in (await rig.run_in("dead_letter"))["error"]["message"]


async def test_identical_logs_in_one_transaction_each_run_and_a_rescan_adds_none(rig, chain):
    await rig.run(PAYOUT)
    chain.orders(1, 3)
    await rig.runs_in("completed", 3)
    await rig.sql("UPDATE rflow.cursors SET block = 0, version = version + 1")
    chain.order(4, amount=4)
    await rig.runs_in("completed", 4)
    await rig.indexed()
    assert await rig.statuses() == ["completed"] * 4
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in (1, 2, 3, 4)]


async def test_text_that_postgres_dislikes_reaches_the_next_transaction_unchanged(rig, chain):
    text = b"a\x00b\xff\xfe ${{ 1 }}"
    await rig.run("""
        workflows:
          echo:
            trigger: {event: {contract: Emitter, name: Note, network: main}}
            steps:
              - id: echo
                send_transaction:
                  {network: main, signer: hot, contract: Gate, function: pass, args: [1, "${{ trigger.args.text }}"]}
              - {id: fail, assert: {that: false, message: "${{ trigger.args.text }}"}}
    """)
    chain.send(chain.emitter.functions.note(text))
    run = await rig.run_in("dead_letter")
    assert text in chain.web3.eth.get_transaction(run["step"]["echo"]["output"]["tx_hash"])["input"]
    assert run["error"]["message"].encode("utf-8", "surrogateescape") == text


async def test_nested_tuples_are_reached_by_name_or_position_and_indexed_text_is_its_hash(rig, chain):
    await rig.run("""
        workflows:
          route:
            trigger: {event: {contract: Emitter, name: Route, network: main, where: "${{ trigger.args.label == keccak('x') }}"}}
            steps:
              - {id: pick, set: {to: "${{ trigger.args.legs[0].to }}", amount: "${{ trigger.args[1][0][1][1] }}"}}
    """)
    chain.send(chain.emitter.functions.route("x", [(BOB, [5, 6])]))
    assert (await rig.run_in("completed"))["step"]["pick"]["output"] == {"to": BOB, "amount": 6}


async def test_odd_logs_are_passed_over_or_quarantined_and_stop_nothing(rig, chain):
    await rig.run(
        on_order("{id: note, set: {}}", trigger="{event: {contract: Emitter, name: Note, network: main}}"),
        "config: {monitoring: {interval: 250ms}}",
    )
    await rig.start("monitor")
    topic, word = chain.emitter.events.Note.topic, lambda number: number.to_bytes(32)
    text = word(32) + word(2) + b"hi"
    for topics, data in (
        ([], text),
        ([topic, word(1)], text),
        ([topic, *[word(1)] * 3], text),
        ([topic], word(32) + word(2**255)),
        ([topic], b""),
        ([topic], text),
    ):
        chain.send(chain.emitter.functions.raw(topics, data))
    assert (await rig.run_in("completed"))["trigger"]["args"] == {"text": "hi"}
    assert await rig.statuses() == ["dead_letter", "dead_letter", "completed"]
    assert "do not fit their ABI" in await rig.incident("__undecodable:payout")
