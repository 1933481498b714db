name: my-project

networks:
  local:
    chain_id: 31337
    rpc: "${RPC_URL}" # variables come from the environment, or from .env beside this file
    confirmations: 0 # on a real chain: a number of blocks, safe or finalized
    gas: {max_fee: 100 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    min_balance: 0.05 ether

contracts:
  Token:
    abi: # or the path of an ABI, or of a Foundry or Hardhat artifact
      - event Transfer(address indexed from, address indexed to, uint256 value)
      - function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x5FbDB2315678afecb367f032d93F642f64180aa3}

vars:
  treasury: 0x70997970C51812dc3A010C7d01b50e0d17dc79C8

workflows:
  sweep:
    description: Forwards every token that reaches the hot wallet to the treasury.
    trigger:
      event:
        contract: Token
        name: Transfer
        network: local
        where: "${{ trigger.args.to == signers.hot.address and trigger.args.value > 0 }}"
    steps:
      - id: forward
        send_transaction:
          network: local
          signer: hot
          contract: Token
          function: transfer
          args: ["${{ vars.treasury }}", "${{ trigger.args.value }}"]
