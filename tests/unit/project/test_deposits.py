"""What the file may say of address sets, `hd` signers, sweeps and the triggers that watch addresses."""

import pytest

from rflow_values import exact_json
from rflow_values.problems import InvalidProject
from tests.support.chain import ALICE
from tests.support.deposits import crediting, sweep
from tests.support.projects import DECLARED_CHAIN, merge

MISSPELT = ALICE.replace("A", "a", 1)
TRANSFER = "workflows: {credit: {trigger: {transfer: {%s}}}}"
MISTAKES = {
    "signers: {hot: {policy: {allow_recipients: customers}}}": "add allow_in_policy: true to address_sets.customers",
    "signers: {twin: {mnemonic: {phrase: '${PHRASE}', index: 4}}}": "overlap those of signer twin",
    "signers: {twin: {hd: {phrase: '${PHRASE}', path: m/44h/60h/0h/0}}}": "overlap those of signer twin",
    "signers: {deposits: {hd: {phrase: one two three}}}": "must not be written in the file",
    "signers: {desk: {pool: [hot, deposits]}}": "deposits is an hd signer",
    "address_sets: {more: {derive: deposits}}": "would hand out the same addresses",
    "address_sets: {more: {derive: hot}}": "hot has no addresses to hand out",
    "address_sets: {Token: }": "could be taken for a contract's",
    TRANSFER % "to: customer": 'Did you mean "customers"',
    TRANSFER % f"to: '{MISSPELT}'": "wrong checksum",
    TRANSFER % "to: '${{ vars.cold }}'": "goes in `where`",
    TRANSFER % "to: null": "watches no address",
    TRANSFER % "tokens: [Tokn]": 'Did you mean "Token"',
    TRANSFER % "tokens: Token, internal: true": "Add native to tokens",
    TRANSFER % "min: {USDC: 5}": "unknown token",
    TRANSFER % "where: \"${{ in_set('blockd', trigger.from) }}\"": 'Did you mean "blocked"',
    TRANSFER % "where: \"${{ in_set('blocked') }}\"": "takes a set's name and an address",
    TRANSFER % "where: '${{ trigger.args.to }}'": 'trigger has no "args"',
    "workflows: {credit: {concurrency: {key: \"${{ in_set('blocked', trigger.to) }}\"}}}": "cannot be used here",
}
STEPS = {
    sweep().replace("signer: deposits", "signer: hot"): "no address set has `derive: hot`",
    sweep(more="gas_from: deposits"): "Name a key, a pool, or a Safe with a module",
    sweep().replace("'${{ trigger.token }}'", f"'{ALICE}'"): "expected native or a contract's name",
    f"{{id: pay, send_transaction: {{network: main, signer: deposits, to: '{ALICE}'}}}}": "only `sweep` can use it",
    "{id: note, set: {who: '${{ signers.deposits.address }}'}}": "an address for each customer",
    "{id: open, address_set: {set: blocked, derive: 7}}": "add `derive: SIGNER`",
    "{id: nap, delay: {network: main, duration: 1h}}": "network goes with until",
}


def load(files, *overlays):
    return files.load(
        exact_json.dumps(
            merge({"name": "x", "vars": {"sink": "http://a"}}, DECLARED_CHAIN, crediting(), *overlays)
        )
    )


def test_a_path_of_its_own_lets_one_phrase_serve_two_signers(files):
    other = "signers: {twin: {mnemonic: {phrase: '${PHRASE}', path: m/44h/60h/1h/0/0}}}"
    project = load(files, other, crediting(sweep())).project
    assert project.networks_used["hot"] == project.networks_used["deposits"] == {"main"}


@pytest.mark.parametrize(
    ("overlay", "why"), [*MISTAKES.items(), *((crediting(step), why) for step, why in STEPS.items())]
)
def test_a_mistake_is_named(files, overlay, why):
    with pytest.raises(InvalidProject) as error:
        load(files, overlay)
    assert why in str(error.value)
