"""What the errors of real nodes mean."""

import pytest

from rflow_chain.errors import Meaning, NodeError
from tests.support.node_errors import ERRORS, TOO_MUCH

MEANINGS = {
    "already_known": Meaning.ALREADY_KNOWN,
    "insufficient_funds": Meaning.NO_FUNDS,
    "intrinsic_gas_too_low": Meaning.NEEDS_MORE_GAS,
    "reverted": Meaning.REVERTED,
    "txpool_full": Meaning.POOL_FULL,
    "exceeds_node_fee_cap": Meaning.OVER_FEE_CAP,
    "gas_limit_too_high": Meaning.INVALID,
    "batch_too_large": Meaning.BATCH_TOO_LARGE,
    **dict.fromkeys(
        ("underpriced", "replacement_underpriced", "fee_cap_below_base_fee"), Meaning.UNDERPRICED
    ),
    **dict.fromkeys(("rate_limited", "quota_exhausted"), Meaning.RATE_LIMITED),
    **dict.fromkeys(("nonce_too_low", "nonce_too_high", "nonce_mismatch", *TOO_MUCH), Meaning.OTHER),
}


def test_each_known_reply_is_read_as_its_source_meant_it():
    misread = [
        (error["meaning"], error.get("message"), read)
        for error in ERRORS
        if error["meaning"] in MEANINGS and error.get("http_status") != 429
        if (read := NodeError("main", "any", error).meaning) != MEANINGS[error["meaning"]]
        # A pool that takes no nonce so far ahead is as good as full.
        if (error["meaning"], read) != ("nonce_too_high", Meaning.POOL_FULL)
    ]
    assert misread == []
    assert (
        NodeError("main", "any", {"message": "execution reverted: rate limit, already known"}).meaning
        == Meaning.REVERTED
    )


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        ("Gas price below configured minimum gas price", Meaning.UNDERPRICED),
        ("Gas price below current base fee", Meaning.UNDERPRICED),
        ("Exceeds transaction gas limit", Meaning.INVALID),
    ],
)
def test_besus_and_monads_refusals_are_understood(message, meaning):
    assert NodeError("main", "any", {"message": message}).meaning == meaning


@pytest.mark.parametrize(
    ("message", "cap"),
    [
        ("tx fee (3.10 ether) exceeds the configured cap (2.50 ether)", 25 * 10**17),
        ("tx fee (31 wei) exceeds the configured cap (25 wei)", 25),
        ("Transaction fee cap exceeded", 10**18),
    ],
)
def test_a_nodes_fee_cap_is_read_from_its_refusal(message, cap):
    assert NodeError("main", "any", {"message": message}).fee_cap == cap
