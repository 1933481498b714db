"""What the errors of real nodes mean."""

from rflow_chain.errors import Meaning, NodeError
from tests.support.node_errors import ERRORS, TOO_MUCH

MEANINGS = {
    "already_known": Meaning.ALREADY_KNOWN,
    "insufficient_funds": Meaning.NO_FUNDS,
    "intrinsic_gas_too_low": Meaning.NEEDS_MORE_GAS,
    "reverted": Meaning.REVERTED,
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
    ]
    assert misread == []
    assert (
        NodeError("main", "any", {"message": "execution reverted: rate limit, already known"}).meaning
        == Meaning.REVERTED
    )
