name: paging

config:
  monitoring: {notify: pager, heartbeat_url: "${HEARTBEAT_URL}"}

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot: {private_key: "${HOT_KEY}", min_balance: 0.1 ether}

contracts:
  Vault:
    abi: event Withdrawn(address indexed to, uint256 amount)
    deployments:
      local: {address: 0x2222222222222222222222222222222222222222}
  USDC:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

notifications:
  channels:
    pager:
      pagerduty: {routing_key: "${PAGERDUTY_KEY}", base_url: "${PAGERDUTY_URL}"}

workflows:
  payout:
    trigger:
      event: {contract: Vault, name: Withdrawn, network: local}
    liveness: {max_silence: 6h}
    circuit_breaker: {failure_threshold: 3, reset_timeout: 10m}
    steps:
      - id: pay
        send_transaction:
          network: local
          signer: hot
          contract: USDC
          function: transfer
          args: ["${{ trigger.args.to }}", "${{ trigger.args.amount }}"]

  page-on-failure:
    trigger:
      workflow_error: {workflows: "*", on: [dead_letter, failed]}
    steps:
      - id: page
        notify:
          channels: pager
          severity: error
          message: "${{ trigger.failed.workflow }} failed in run ${{ trigger.failed.run_id }}: ${{ trigger.failed.error.message }}"
