"""What is signed besides transactions, and what a policy makes of it."""

import pytest
from eth_account.messages import _hash_eip191_message, encode_defunct, encode_typed_data
from eth_utils import keccak

from rflow.testing import play
from rflow_chain.permits import Permit, permit_in
from rflow_chain.safes.calls import _joined
from rflow_chain.signers.local import open_mnemonic
from rflow_chain.typed_data import TypedData, message_bytes, message_payload
from rflow_values.errors import BadValue
from tests.support.chain import ALICE, BOB

TOKEN = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
DOMAIN = {"name": "Coin", "chainId": 8453, "verifyingContract": TOKEN}


def typed(message, domain=DOMAIN, **types):
    fields = {
        name: [dict(zip(("type", "name"), field.split(), strict=True)) for field in text.split(", ")]
        for name, text in types.items()
    }
    return {"domain": domain, "types": fields, "message": message}


def test_values_as_people_write_them_hash_as_a_wallet_hashes_the_clean_ones():
    types = {"Order": "Leg[] legs, bytes32 salt, string note", "Leg": "address to, uint256 amount"}
    salt = "0x" + "0a" * 32
    written = typed(
        {"note": "0x12", "salt": salt, "legs": [{"to": ALICE.lower(), "amount": "1.5 ether"}]}, **types
    )
    clean = typed({"legs": [{"to": ALICE, "amount": 15 * 10**17}], "salt": salt, "note": "0x12"}, **types)
    data = TypedData.parse(written)
    assert (data.primary_type, data.message) == ("Order", clean["message"])
    assert keccak(data.payload) == _hash_eip191_message(
        encode_typed_data(DOMAIN, clean["types"], clean["message"])
    )
    assert keccak(message_payload(message_bytes("é"))) == _hash_eip191_message(encode_defunct(text="é"))


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (typed({"a": 1, "unsigned": 2}, T="uint256 a"), "expected the fields a"),
        (typed({"a": 256}, T="uint8 a"), "does not fit"),
        (typed({"a": 1}, T="uint a"), "Write it in full"),
        (typed({"a": 1}, T="uint256 a,uint256"), "types.T"),
        (typed({"a": []}, T="T[] a") | {"primaryType": "T"}, "holds itself"),
        (typed({"a": 1}, T="uint256 a", U="uint256 a"), "primaryType"),
        (typed({"a": 1}, {"chain": 1}, T="uint256 a"), "a domain is"),
        (typed({"a": 1}, T="uint256 a", EIP712Domain="string name"), "EIP712Domain"),
    ],
)
def test_what_would_be_signed_otherwise_than_it_reads_is_refused(given, why):
    with pytest.raises(BadValue, match=why):
        TypedData.parse(given)


def test_hex_is_signed_only_once_it_is_said_to_be_text_or_bytes():
    assert (message_bytes({"raw": "0x12"}), message_bytes({"text": "0x12"})) == (b"\x12", b"0x12")
    with pytest.raises(BadValue, match="text or bytes"):
        message_bytes("0x12")


@pytest.mark.parametrize(
    ("given", "permit"),
    [
        (
            typed({"spender": ALICE, "allowed": True}, Permit="address spender, bool allowed"),
            Permit(TOKEN, ALICE, 2**256 - 1),
        ),
        (
            typed({"to": ALICE, "value": 5}, TransferWithAuthorization="address to, uint256 value"),
            Permit(TOKEN, ALICE, 5),
        ),
        (
            typed(
                {"details": {"token": BOB, "amount": 5}, "spender": ALICE},
                PermitSingle="PermitDetails details, address spender",
                PermitDetails="address token, uint160 amount",
            ),
            Permit(BOB, ALICE, 5),
        ),
        (
            typed(
                {
                    "permitted": {"token": BOB, "amount": 9},
                    "spender": ALICE,
                    "details": {"token": BOB, "amount": 0},
                },
                PermitWitnessTransferFrom="TokenPermissions permitted, address spender, TokenPermissions details",
                TokenPermissions="address token, uint256 amount",
            ),
            Permit(BOB, ALICE, 9),
        ),
        (typed({"to": ALICE, "value": 5}, Voucher="address to, uint256 value"), None),
    ],
)
def test_each_kind_of_permit_is_read(given, permit):
    assert permit_in(TypedData.parse(given)) == permit


@pytest.mark.parametrize(
    ("allowed", "domain", "why"),
    [
        ("{domain: Vault, type: PermitBatch}", DOMAIN, "not one of those that rflow can read"),
        ("{domain: Vault, type: PermitBatch}", DOMAIN | {"chainId": 1}, "not in allow_sign"),
        ("{domain: {name: Other}, type: PermitBatch}", DOMAIN, "not in allow_sign"),
        ("{domain: {name: Coin}, type: Order}", DOMAIN, "not in allow_sign"),
        ("message", DOMAIN, "not in allow_sign"),
    ],
)
def test_a_policy_denies_what_it_does_not_list_or_cannot_count(files, allowed, domain, why):
    signer = f'hot: {{private_key: "${{HOT_KEY}}", policy: {{allow_recipients: [], allow_sign: {allowed}}}}}'
    signing = "workflows:\n  job: {trigger: manual, steps: [{id: it, sign: {signer: hot, typed_data: '${{ trigger.input }}'}}]}"
    files.load(files.good, ('hot: {private_key: "${HOT_KEY}"}', signer), ("workflows:", signing))
    assert (
        why
        in play(
            files.path, "job", typed({"spender": ALICE}, domain, PermitBatch="address spender")
        ).error.message
    )


def test_a_contracts_signature_points_to_its_tail():
    by_contract = bytes(12) + bytes.fromhex(ALICE[2:]) + (65).to_bytes(32) + b"\0" + (2).to_bytes(32) + b"ok"
    joined = _joined({BOB: b"\1" * 64 + b"\x1b", ALICE: by_contract})
    assert (joined[12:32].hex(), joined[int.from_bytes(joined[32:64]) :]) == (
        ALICE[2:].lower(),
        by_contract[65:],
    )


def test_a_wrong_phrase_is_not_quoted():
    with pytest.raises(BadValue) as failure:
        open_mnemonic("test " * 12, "m/0")
    assert "test" not in str(failure.value)
