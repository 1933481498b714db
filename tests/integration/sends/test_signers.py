import asyncio
import json
import os
import subprocess

import boto3
import pytest
from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from eth_account import Account
from eth_account.messages import encode_defunct
from eth_keys.datatypes import PrivateKey
from moto.server import ThreadedMotoServer

from tests.support.chain import ALICE, BOB, HOT, HOT_KEY
from tests.support.projects import PAYOUT, manual
from tests.support.sending import age_attempts
from tests.support.waiting import until

TO_BOB = manual(f"{{id: pay, send_transaction: {{network: main, signer: hot, to: {BOB}, value: 1}}}}")


def hot(**source):
    """The hot wallet with its key there, and a workflow that has it sign."""
    signer = {"private_key": None, "policy": {"allow_sign": "message"}, **source}
    return {"signers": {"hot": signer}} | manual("{id: say, sign: {signer: hot, message: hello}}", "say")


async def who_signs(rig):
    run = await rig.reaches(await rig.trigger("say"), "completed")
    return Account.recover_message(
        encode_defunct(text="hello"), signature=run["step"]["say"]["output"]["signature"]
    )


async def test_a_phrase_signs_as_a_wallet_with_it_does(rig, chain):
    rig.variables["PHRASE"] = f" Test{'  test' * 10}\njunk\n"  # anvil's, as it may be pasted
    await rig.run(TO_BOB, hot(mnemonic={"phrase": "${PHRASE}", "index": 1}))
    await rig.reaches(await rig.trigger(), "completed")
    assert (await who_signs(rig), chain.nonce(chain.web3.eth.accounts[1])) == (chain.web3.eth.accounts[1], 1)


async def test_a_keystore_signs_and_a_wrong_password_is_named(rig, chain):
    (rig.folder / "key.json").write_text(
        json.dumps(Account.encrypt(HOT_KEY, "open sesame", kdf="pbkdf2", iterations=10))
    )
    await rig.apply(PAYOUT, hot(keystore={"path": "key.json", "password": "${PASSWORD}"}))
    await rig.start("indexer", "executor", "admin", PASSWORD="a bad guess")
    await until(lambda: "the password is wrong" in str(rig.services["executor"].reasons()))
    await rig.start("executor:2", PASSWORD="open sesame")
    await rig.stop("executor")
    chain.order()
    await rig.runs_in("completed")
    assert (chain.payments(), await who_signs(rig)) == ([(ALICE, 100)], HOT)


@pytest.fixture
def kms(monkeypatch):
    """moto on loopback, with made-up credentials and no instance metadata."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ACCESS_KEY_ID": "made-up",
        "SECRET_ACCESS_KEY": "made-up",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    # moto hashes every message, where AWS signs one of type DIGEST as it is.
    def sign(key, message, _):
        return key.private_key.sign(message, ec.ECDSA(utils.Prehashed(hashes.SHA256())))

    monkeypatch.setattr("moto.kms.utils.ECDSAPrivateKey.sign", sign)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


async def test_kms_signs_whichever_half_its_s_falls_in(rig, chain, kms):
    client = boto3.Session().client("kms", region_name="us-east-1", endpoint_url=kms)
    key_id = client.create_key(KeySpec="ECC_SECG_P256K1", KeyUsage="SIGN_VERIFY")["KeyMetadata"]["KeyId"]
    await rig.run(TO_BOB, hot(aws_kms={"key_id": key_id, "region": "us-east-1", "endpoint_url": kms}))
    address = await until(lambda: rig.value("SELECT address FROM rflow.signers"))
    chain.rpc("anvil_setBalance", address, hex(10**20))
    for _ in range(12):
        await rig.trigger()
    await rig.runs_in("completed", 12)
    assert (chain.web3.eth.get_balance(BOB), chain.nonce(address), await who_signs(rig)) == (12, 12, address)


async def test_a_remote_signer_that_fails_or_lies_after_a_nonce_leaves_no_gap(rig, chain, sink):
    key, answers = PrivateKey(bytes.fromhex(HOT_KEY[2:])), []

    async def keys(_):
        return web.json_response([key.public_key.to_hex()])

    async def sign(request):
        answers.append(None)
        if len(answers) == 3:
            return web.Response(status=500)
        signature = (PrivateKey(b"\1" * 32) if len(answers) == 6 else key).sign_msg(
            bytes.fromhex(request.json["data"][2:])
        )
        return web.Response(text=f"0x{signature.r:064x}{signature.s:064x}{signature.v + 27:02x}")

    sink.handlers |= {"/api/v1/eth1/publicKeys": keys, f"/api/v1/eth1/sign/{key.public_key.to_hex()}": sign}
    await rig.run(PAYOUT, hot(web3signer={"url": sink.url}))
    chain.orders(1, 20)
    await rig.runs_in("completed", 20)
    assert (sorted(chain.payments()), chain.nonce(), len(answers)) == (
        [(ALICE, n) for n in range(1, 21)],
        20,
        22,
    )
    assert await who_signs(rig) == HOT


async def test_a_freeze_stops_nonces_and_bumps_and_cancel_pending_races_what_is_out(rig, chain, proxy):
    proxy.refuse("eth_sendRawTransaction", "already known")
    await rig.run(PAYOUT)
    chain.orders(1, 2)
    await until(lambda: proxy.calls["eth_sendRawTransaction"] >= 2)
    await rig.change("signers/hot/freeze")
    await age_attempts(rig)
    chain.orders(3, 1)
    await rig.runs_in("waiting_tx", 3)
    await rig.turns()
    assert await rig.sql("SELECT count(*), max(number) FROM rflow.send_attempts") == [(2, 1)]
    assert (await rig.change("signers/hot/freeze", cancel_pending=True))["result"]["cancelling"] == 2
    await rig.turns()
    proxy.rules.clear()
    await age_attempts(rig)
    await rig.runs_in("dead_letter", 2)
    await rig.change("signers/hot/unfreeze")
    await rig.runs_in("completed")
    assert (chain.payments(), chain.nonce()) == ([(ALICE, 3)], 3)


async def test_after_a_restore_the_signer_freezes_and_the_runbooks_steps_pay_nothing_twice(
    rig, chain, postgres
):
    def client(program, *arguments):
        subprocess.run(
            [postgres.binaries / program, "-d", rig.variables["DATABASE_URL"], *arguments], check=True
        )

    await rig.run(PAYOUT, "config: {monitoring: {interval: 250ms}}")
    chain.orders(1, 2)
    await rig.runs_in("completed", 2)
    await asyncio.to_thread(client, "pg_dump", "-Fc", "-f", rig.folder / "backup")
    chain.orders(3, 2)
    await rig.runs_in("completed", 4)
    await rig.stop(*rig.services)
    chain.orders(5, 1)
    await rig.sql("DROP SCHEMA rflow CASCADE")
    await asyncio.to_thread(client, "pg_restore", rig.folder / "backup")
    await rig.start("indexer", "executor", "admin", "monitor")
    assert "nonce 2 was used" in await rig.incident("__frozen:hot")
    await rig.runs_in("waiting_tx", 3)
    for send in (await rig.get("sends", pending=True))["items"]:
        if (send["recipient"], send["call"]["args"]["amount"]) in chain.payments():
            await rig.change(f"runs/{send['run_id']}/cancel", reason="paid before the restore")
    assert "PAID AGAIN" in (await rig.change("signers/hot/unfreeze"))["plan"]["warnings"][0]
    await rig.runs_in("completed", 3)
    assert sorted(chain.payments()) == [(ALICE, n) for n in range(1, 6)]
