name: batched-payroll

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_to: USDC}

contracts:
  USDC:
    abi:
      - function transfer(address to, uint256 amount) returns (bool)
      - function approve(address spender, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}
  Disperse:
    abi: []
    deployments:
      local: {address: 0xD152f549545093347A162Dce210e7293f1452150} # disperse.app's, on most chains

workflows:
  allow:
    trigger: manual
    input: {amount: uint256}
    steps:
      - id: approve
        approval: {timeout: 2d}
        send_transaction:
          network: local
          signer: hot
          contract: USDC
          function: approve
          args: ["${{ contracts.Disperse.local }}", "${{ trigger.input.amount }}"]
  payroll:
    trigger: manual
    input:
      payees: [{id: string, wallet: address, amount: string}]
    steps:
      - id: pay
        for_each: {items: "${{ trigger.input.payees }}", key: "${{ item.id }}"}
        approval: {timeout: 2d}
        send_transaction:
          network: local
          signer: hot
          contract: USDC
          function: transfer
          args: ["${{ item.wallet }}", "${{ parse_units(item.amount, 6) }}"]
          batch: {max: 50, wait: 2s, via: Disperse}
