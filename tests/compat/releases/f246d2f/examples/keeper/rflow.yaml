name: keeper

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_functions: Strategy.harvest}

contracts:
  Strategy:
    abi:
      - function pending() returns (uint256)
      - function harvest()
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

workflows:
  harvest:
    trigger: {every: 1m}
    steps:
      - id: rewards
        read: {network: local, contract: Strategy, function: pending}
      - id: harvest
        if: "${{ steps.rewards.result >= 1 ether }}"
        send_transaction: {network: local, signer: hot, contract: Strategy, function: harvest, expires_after: 10m}
        cooldown: 1h
