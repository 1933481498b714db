"""The file as people type and save it."""

import json
from datetime import timedelta
from decimal import Decimal

import pytest

from rflow_project.models.project import Project
from rflow_values import exact_json

ADDRESS = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
ABI = [
    {"type": "constructor", "inputs": []},
    {
        "type": "function",
        "name": "transfer",
        "inputs": [{"name": "to", "type": "address"}, {"name": "n", "type": "uint256"}],
    },
    {
        "type": "event",
        "name": "Withdrawal",
        "inputs": [{"name": "to", "type": "address", "indexed": True}, {"name": "amount", "type": "uint256"}],
    },
]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("0.1 ether", 10**17),
        ("1.2 ETH", 12 * 10**17),
        ("50gwei", 50 * 10**9),
        ("1e18", 10**18),
        ("1.5e3", 1500),
        ("1_000_000", 10**6),
        (str(2**256 - 1), 2**256 - 1),
        (str(-(2**255)), -(2**255)),
        ("1.1", Decimal("1.1")),
        (ADDRESS, ADDRESS),
        ("0x00ff", "0x00ff"),
        ("007", "007"),
        ("+15551234567", "+15551234567"),
        ("no", "no"),
        ("2026-01-02", "2026-01-02"),
        ("'12'", "12"),
        ("{on: 1}", {"on": 1}),
    ],
)
def test_a_value_means_what_was_typed_also_once_stored(files, typed, expected):
    file = files.load(files.good, ("10_000", typed))
    stored = Project.model_validate(exact_json.loads(exact_json.dumps(file.document)))
    for value in (file.project.vars["large"], stored.vars["large"]):
        assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("typed", "seconds"), [("250ms", 0.25), ("90s", 90), ("1h30m", 5400), ("7d", 604_800), ("1.5m", 90)]
)
def test_durations(files, typed, seconds):
    project = files.load(
        files.good, ("confirmations: 5", f"confirmations: 5\n    poll_interval: {typed}")
    ).project
    assert project.networks["base"].poll_interval == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# é\n{text}\n\n...\n".encode(),
        lambda text: text.replace(ADDRESS, ADDRESS.lower()).encode(),
        lambda text: text.replace(ADDRESS, "0x" + ADDRESS[2:].upper()).encode(),
        lambda text: text.replace('"${RPC}"', "\n      - ${RPC}").encode(),
        lambda text: text.replace("      - id: pay", "        id: pay").encode(),
        lambda text: (text + "secrets:\n  # none yet\n").encode(),
        lambda text: (
            "x-base: &base {network: base}\n" + text.replace("network: base\n", "<<: *base\n")
        ).encode(),
    ],
)
def test_another_way_to_save_the_file_gives_the_same_project(files, save):
    assert files.load(save(files.good)).project == files.load().project


@pytest.mark.parametrize("content", [ABI, {"abi": ABI, "bytecode": "0x"}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_abi_file_or_artifact_is_stored_with_the_revision(files, content, encoding):
    (files.folder / "Vault.json").write_text(json.dumps(content), encoding=encoding)
    signatures = files.good[files.good.index("    abi:") : files.good.index("    deployments")]
    assert (
        files.load(files.good, (signatures, "    abi: Vault.json\n")).document["contracts"]["Vault"]["abi"]
        == ABI
    )


def test_variables_are_filled_in_but_secrets_are_kept_by_name(files):
    (files.folder / ".env").write_bytes(
        b"\xef\xbb\xbfLARGE=2 ether\r\nexport HOT_KEY='0xsecret'\r\nRPC=https://secret\r\n"
    )
    file = files.load(files.good, ("10_000", '"${LARGE}"'))
    assert file.project.vars["large"] == 2 * 10**18
    assert file.project.signers["hot"].private_key == "${HOT_KEY}"
    assert "secret" not in exact_json.dumps(file.document)


def test_the_environment_wins_over_the_env_file(files, monkeypatch):
    (files.folder / ".env").write_text("LARGE=1")
    monkeypatch.setenv("LARGE", "2")
    assert files.load(files.good, ("10_000", '"${LARGE}"')).project.vars["large"] == 2


def test_spelling_out_a_default_does_not_count_as_editing_the_steps(files):
    spelled = files.load(files.good, ("signer: hot", "signer: hot\n          value: 0")).project
    assert spelled.workflows["payout"].steps == files.load().project.workflows["payout"].steps
