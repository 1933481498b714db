"""Real Safes on anvil, and their owners."""

from eth_account import Account
from eth_account.messages import encode_defunct

from tests.support.chain import HOT, artifact

NOBODY = "0x" + "00" * 20
ANN, BEN = (Account.from_key("0x" + pair * 32) for pair in ("b2", "c3"))
VERSIONS = ("1.4.1", "1.3.0")
# For each version: the Safe, its proxy, its MultiSendCallOnly, and where that is on every chain.
_CONTRACTS = {
    "1.4.1": (
        "safe:Safe",
        "safe:SafeProxy",
        "safe:MultiSendCallOnly",
        "0x9641d764fc13c8B624c04430C7356C1C7C8102e2",
    ),
    "1.3.0": (
        "safe130:GnosisSafe",
        "safe130:GnosisSafeProxy",
        "safe130:MultiSendCallOnly",
        "0x40A2aCCbd92BCA938b02010E17A5b8929b49130D",
    ),
}


class Safe:
    """It holds 1,000 tokens and 1 ether. Any two of the hot wallet, ANN and BEN can act for it."""

    def __init__(self, chain, version=VERSIONS[0], address=None):
        logic, proxy, multi_send, usual_address = _CONTRACTS[version]
        self.chain = chain
        self.address = chain.deploy(proxy, chain.deploy(logic).address).address
        if address:  # a proxy's whole state is its first slot
            chain.rpc("anvil_setCode", address, chain.web3.eth.get_code(self.address).to_0x_hex())
            chain.rpc(
                "anvil_setStorageAt",
                address,
                "0x0",
                chain.web3.eth.get_storage_at(self.address, 0).to_0x_hex(),
            )
            self.address = address
        owners = [HOT, ANN.address, BEN.address]
        self.contract = chain.web3.eth.contract(self.address, abi=artifact(logic)["abi"])
        self.multi_send = chain.install(multi_send, usual_address)
        chain.send(self.contract.functions.setup(owners, 2, NOBODY, b"", NOBODY, NOBODY, 0, NOBODY))
        chain.rpc("anvil_setBalance", self.address, hex(10**18))
        chain.give(self.address, 1000)

    @property
    def nonce(self):
        return self.contract.functions.nonce().call()

    def payments(self, token=None):
        return self.chain.payments(token, by=self.address)

    def enable(self, module):
        self.execute(self.fields(self.address, data=self.contract.encode_abi("enableModule", [module])))

    def fields(self, to, value=0, data="0x", operation=0, safe_tx_gas=0, nonce=None):
        nonce = self.nonce if nonce is None else nonce
        return (to, value, data, operation, safe_tx_gas, 0, 0, NOBODY, NOBODY, nonce)

    def hash_of(self, fields):
        """As the contract itself works it out."""
        return self.contract.functions.getTransactionHash(*fields).call()

    def signature(self, owner, fields, as_message=False):
        if not as_message:
            return bytes(owner.unsafe_sign_hash(self.hash_of(fields)).signature)
        signed = bytes(owner.sign_message(encode_defunct(self.hash_of(fields))).signature)
        return signed[:64] + bytes([signed[64] + 4])

    def execute(self, fields):
        """ANN and BEN sign it, and somebody sends it, with no service and no rflow."""
        owners = sorted((ANN, BEN), key=lambda owner: owner.address.lower())
        signatures = b"".join(self.signature(owner, fields) for owner in owners)
        return self.chain.send(self.contract.functions.execTransaction(*fields[:-1], signatures))
