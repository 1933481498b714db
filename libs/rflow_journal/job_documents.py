"""What each kind of job is asked, and what it answers. They are stored, so a key may be added and never renamed."""

from typing import NotRequired, TypedDict


class Period(TypedDict):
    """Blocks, or else times in seconds since 1970. An end that is left out is the newest confirmed block."""

    from_block: int | None
    to_block: int | None
    since: int | None
    before: int | None
    network: str | None
    signer: str | None
    acknowledges: NotRequired[
        bool
    ]  # an operator has asked, and so has seen what incidents say of these blocks


class Finding(TypedDict):
    kind: str
    network: str
    signer: str
    account: str
    token: str | None
    raw_amount: int | None
    tx_hash: str | None
    block_number: int | None
    message: str


class Holding(TypedDict):
    """One account's balances of one token. None is what the node could not show."""

    chain_id: int
    network: str
    signer: str
    account: str
    token: str
    opening: int | None
    closing: int | None


class ReadRange(TypedDict):
    network: str
    chain_id: int
    from_block: int
    to_block: int
    block_hash: str  # of the last
    nonces: dict[str, int]  # each key's count after it


class BooksReport(TypedDict):
    """The answer of a reconciliation. That for balances has no findings."""

    ranges: list[ReadRange]
    holdings: list[Holding]
    transactions: int
    differences: list[Finding]
    unchecked: list[Finding]
    unasked: list[Finding]
    counts: dict[str, int]  # of each of those three lists, which are cut short


class RecoveryRequest(TypedDict):
    signer: str
    races: bool


class ScannedAccount(TypedDict):
    chain_id: int
    network: str
    signer: str
    address: str
    derived_by: str | None
    next_nonce: int  # each below it is accounted for, unless there is a problem
    pending: int  # transactions that the journal does not know, and that are not confirmed
    problem: str | None


class RecoveryScan(TypedDict):
    revision: int
    accounts: list[ScannedAccount]
    trigger_times: dict[
        str, int
    ]  # by run: of its trigger's block, if its send is on another chain or is a proposal
