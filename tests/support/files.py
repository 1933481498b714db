from textwrap import dedent

import pytest

from rflow_project.loading import load_project
from rflow_values.problems import InvalidProject

GOOD = """\
name: treasury
networks:
  base:
    chain_id: 8453
    rpc: "${RPC}"
    confirmations: 5
signers:
  hot: {private_key: "${HOT_KEY}"}
contracts:
  Vault:
    abi:
      - event Withdrawal(address indexed to, uint256 amount)
      - function transfer(address to, uint256 amount) returns (bool)
      - function pause()
      - function pause(uint256 seconds_)
    deployments:
      base: {address: 0x5FbDB2315678afecb367f032d93F642f64180aa3}
vars: {large: 10_000}
workflows:
  payout:
    trigger:
      event: {contract: Vault, name: Withdrawal, network: base}
    steps:
      - id: pay
        send_transaction:
          network: base
          signer: hot
          contract: Vault
          function: transfer
          args: ["${{ trigger.args.to }}", "${{ trigger.args.amount }}"]
"""


class Files:
    good = GOOD

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "rflow.yaml"

    def load(self, content=GOOD, *edits, variables=None):
        for old, new in edits:
            assert old in content
            content = content.replace(old, new, 1)
        self.path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return load_project(self.path, variables)

    def errors(self, content=GOOD, *edits, variables=None):
        with pytest.raises(InvalidProject) as failure:
            self.load(content, *edits, variables=variables)
        return str(failure.value).replace(f"{self.folder}/", "").splitlines()
