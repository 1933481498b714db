"""ABIs, schedules, .env files and addresses, as other tools write them."""

import json

import pytest

from rflow_chain.abi.interface import Interface
from rflow_chain.abi.params import Undecodable, encode_values
from rflow_project.environment import read_environment
from rflow_project.loading import load_project
from rflow_project.models.project import Project
from rflow_values.errors import BadValue
from rflow_values.problems import InvalidProject
from tests.support.chain import ALICE

PAUSE = [{"type": "function", "name": "pause", "inputs": [], "outputs": [{"type": "bool"}]}]
ODD = [
    {"type": "function", "name": name, "inputs": [], "outputs": [{"type": kind}]}
    for name, kind in (("rate", "fixed168x10"), ("kind", "Lib.Kind"))
]
# From the test cases of EIP-1191, for chain 30.
ROOTSTOCK = "0x5aaEB6053f3e94c9b9a09f33669435E7ef1bEAeD"


@pytest.fixture
def load(tmp_path):
    def load(abi="a.json", function="pause", trigger="manual", chain_id=1, address=ALICE, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content))
        step = {"id": "go", "read": {"network": "main", "contract": "Vault", "function": function}}
        document = {
            "name": "test",
            "networks": {"main": {"chain_id": chain_id, "rpc": "${RPC}", "confirmations": 1}},
            "contracts": {"Vault": {"abi": abi, "deployments": {"main": {"address": address}}}},
            "workflows": {"job": {"trigger": trigger, "steps": [step]}},
        }
        (tmp_path / "rflow.yaml").write_text(json.dumps(document))
        return load_project(tmp_path / "rflow.yaml", {})

    return load


@pytest.mark.parametrize(
    "content",
    [
        {"status": "1", "message": "OK", "result": json.dumps(PAUSE)},
        {"status": "1", "result": [{"SourceCode": "", "ABI": json.dumps(PAUSE)}]},
        {"compiler": {}, "output": {"abi": PAUSE}},
        {"metadata": json.dumps({"output": {"abi": PAUSE}})},
        {"contracts": {"Vault.sol:Vault": {"abi": json.dumps(PAUSE)}}},
        {"contracts": {"Vault.sol": {"Vault": {"abi": PAUSE}}}},
    ],
)
def test_an_abi_is_found_in_what_explorers_and_compilers_give(load, content):
    assert load(a=content).document["contracts"]["Vault"]["abi"] == PAUSE


def test_an_explorers_refusal_is_quoted(load):
    with pytest.raises(InvalidProject, match="source code not verified"):
        load(a={"status": "0", "result": "Contract source code not verified"})


def test_files_and_signatures_in_one_list_are_merged(load):
    file = load(["a.json", "b.json", "function stop()"], a=PAUSE, b=[*PAUSE, {"name": "go"}])
    assert {each.name for each in file.project.contracts["Vault"].interface.functions} == {
        "pause",
        "go",
        "stop",
    }


def test_an_entry_that_cannot_be_read_is_an_error_only_where_it_is_used(load):
    assert load(a=PAUSE + ODD).warnings == []
    for line, warning in (("broken(", "cannot read the signature"), ("odd(uint7 x)", "not an ABI type")):
        assert warning in load(["function pause() returns (bool)", f"function {line}"]).warnings[0]
    with pytest.raises(InvalidProject, match=r"steps\[0\].*rate cannot be used: .fixed168x10"):
        load(function="rate")


def test_structs_enums_and_old_modifiers_are_read():
    abi = Interface(
        [
            "function route(Lib.Route r, Side side) external constant returns (Leg) @50000",
            "struct Leg { address to; uint amount; }",
            "struct Route { Leg[] legs; }",
            "enum Side { Buy, Sell }",
            "struct Loop { Loop next; }",
            "function spin(Loop l)",
        ]
    )
    assert abi.function("route").signature == "route(((address,uint256)[]),uint8)"
    with pytest.raises(BadValue, match="holds itself"):
        abi.function("spin")


def _log(event, *values):
    topics = [
        f"0x{encode_values([param], [value]).hex()}"
        for param, value in zip(event.inputs, values, strict=True)
        if param.indexed
    ]
    rest = [(param, value) for param, value in zip(event.inputs, values, strict=True) if not param.indexed]
    return [event.topic, *topics], encode_values([param for param, _ in rest], [value for _, value in rest])


def test_one_signature_in_two_layouts_is_heard_in_both_unless_one_is_named():
    abi = Interface(["event Added(address indexed who, uint256 id)", "event Added(address who, uint256 id)"])
    logs = [_log(event, ALICE, 7) for event in abi.events]
    heard = {
        name: [abi.event(name).decode(*log) if abi.event(name).fits(log[0]) else None for log in logs]
        for name in (
            "Added",
            "Added(address,uint256)",
            "Added(address indexed who, uint256 id)",
            "Added(address who, uint256 id)",
        )
    }
    added = {"who": ALICE, "id": 7}
    assert list(heard.values()) == [[added, added], [added, added], [added, None], [None, added]]


def test_a_log_that_two_layouts_read_differently_does_not_decode():
    abi = Interface(
        ["event Paid(uint256 indexed id, uint256 amount)", "event Paid(uint256 id, uint256 indexed amount)"]
    )
    with pytest.raises(Undecodable, match="fits two layouts"):
        abi.event("Paid").decode(*_log(abi.events[0], 1, 500))


@pytest.mark.parametrize(
    ("line", "fix"),
    [("*/90 * * * *", "90m"), ("0 */36 * * *", "36h"), ("*/120 * * * * *", "120s"), ("0 0 */45 * *", "45d")],
)
def test_a_step_that_cannot_mean_what_it_seems_is_refused_but_a_stored_one_still_loads(load, line, fix):
    with pytest.raises(InvalidProject, match=f"Write `every: {fix}`"):
        load(a=PAUSE, trigger={"cron": line})
    stored = {
        "name": "test",
        "workflows": {"job": {"trigger": {"cron": line}, "steps": [{"id": "a", "set": {}}]}},
    }
    assert Project.model_validate(stored).workflows["job"].timetable.line == line


def test_an_uneven_step_is_a_warning(load):
    assert "every: 45m" in load(a=PAUSE, trigger={"cron": "*/45 * * * *"}).warnings[0]
    assert load(trigger={"cron": "*/15 */2 */2 * *"}).warnings == []


def test_a_chains_own_checksum_is_taken_on_that_chain_alone(load):
    assert (
        load(a=PAUSE, chain_id=30, address=ROOTSTOCK).project.only_address("Vault", "main").lower()
        == ROOTSTOCK.lower()
    )
    with pytest.raises(InvalidProject, match="wrong checksum here: it is that of chain 30"):
        load(address=ROOTSTOCK)


def test_single_quotes_in_an_env_file_keep_text_as_it_is(tmp_path):
    lines = [
        "x=1",
        "PW='ab${x}cd'",
        "export SLASH = 'a\\\\b' # note",
        'FILLED="ab${x}cd"',
        "AGAIN=${PW}",
        "EMPTY=''",
    ]
    (tmp_path / ".env").write_text("\r\n".join(lines), encoding="utf-8-sig")
    found = read_environment(tmp_path / ".env")
    assert [found[name] for name in ("PW", "SLASH", "FILLED", "AGAIN", "EMPTY")] == [
        "ab${x}cd",
        "a\\\\b",
        "ab1cd",
        "ab${x}cd",
        "",
    ]
