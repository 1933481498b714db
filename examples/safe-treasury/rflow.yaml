name: safe-treasury

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot: {private_key: "${HOT_KEY}"}
  petty-cash:
    safe: {address: &safe 0x4444444444444444444444444444444444444444, module: hot}
    policy:
      allow_functions: USDC.transfer
      budgets: {token: USDC, amount: 100_000e6, per: 24h}
  board:
    safe: {address: *safe, proposer: hot, service: "${SAFE_SERVICE}", api_key: "${SAFE_KEY}", notify: owners}

contracts:
  USDC:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

vars: {large: 5_000e6}

notifications:
  channels:
    owners: {slack: {url: "${SLACK_URL}"}}

workflows:
  bill:
    trigger: manual
    input: {to: address, amount: uint256}
    steps:
      - id: small
        if: "${{ trigger.input.amount < vars.large }}"
        send_transaction: &payment
          network: local
          signer: petty-cash
          contract: USDC
          function: transfer
          args: ["${{ trigger.input.to }}", "${{ trigger.input.amount }}"]
      - id: large
        if: "${{ trigger.input.amount >= vars.large }}"
        timeout: 7d # then a rejection is proposed
        send_transaction: {<<: *payment, signer: board}
