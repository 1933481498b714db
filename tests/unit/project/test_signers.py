"""Mistakes in Safes, pools, phrases and batches."""

import pytest

SAFE = "address: 0x4444444444444444444444444444444444444444"
HOT = '  hot: {private_key: "${HOT_KEY}"}\n'


@pytest.mark.parametrize(
    ("signer", "message"),
    [
        ("{pool: [hot, hto]}", 'Did you mean "hot"'),
        ("{pool: [hot, hot]}", "hot is in the pool already"),
        ("{pool: [hot, new]}", "new is a pool"),
        ("{pool: hot, min_balance: 1}", "no balance of its own"),
        (f"{{safe: {{{SAFE}}}}}", "Add one of: module, proposer"),
        (f"{{safe: {{{SAFE}, proposer: hot}}}}", "proposer needs a service"),
        (
            f"{{safe: {{{SAFE}, module: hot, service: 'https://a.example'}}}}",
            "service does not go with module",
        ),
        (
            f"{{safe: {{{SAFE}, proposer: hot, service: 'https://a.example', api_key: abc}}}}",
            "must not be written",
        ),
        (f"{{safe: {{{SAFE}, module: hot, roles: {{{SAFE}, key: 0x12}}}}}}", "a role's name"),
        (f"{{safe: {{{SAFE}, module: hot}}, policy: {{allow_sign: message}}}}", "only a signer with a key"),
        ("{mnemonic: {phrase: test test junk}}", "must not be written"),
        ("{mnemonic: {phrase: '${WORDS}', path: 44/60}}", "expected a path"),
        ("{mnemonic: {phrase: '${WORDS}', path: m/0, index: 1}}", "path replaces index"),
        ("{private_key: '${KEY}', policy: {allow_sign: Permit}}", "write {domain: CONTRACT, type: TYPE}"),
    ],
)
def test_a_mistaken_signer_is_named(files, signer, message):
    (error,) = files.errors(files.good, (HOT, f"{HOT}  new: {signer}\n"))
    assert message in error


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("batch: {via: 0xcA11bde05977b3631167028862bE2a173976CA11}", "Multicall3"),
        ("batch: {via: Disperse}", '"Disperse"'),
        ("batch: {via: Vault, max: 501}", "at most 500"),
        ("batch: {via: Vault}\n          gas_limit: 90000", "for a whole transaction"),
    ],
)
def test_a_mistaken_batch_is_named(files, more, message):
    (error,) = files.errors(files.good, ("signer: hot", f"signer: hot\n          {more}"))
    assert message in error


def test_a_pool_has_no_address(files):
    pool = (HOT, f"{HOT}  desk: {{pool: hot}}\n")
    (error,) = files.errors(files.good, pool, ("trigger.args.to", "signers.desk.address"))
    assert "Name one of its members" in error
