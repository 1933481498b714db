name: admin-watch

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2

contracts:
  Timelock:
    abi:
      - function grantRole(bytes32 role, address account)
      - function revokeRole(bytes32 role, address account)
      - function updateDelay(uint256 newDelay)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

address_sets:
  muted: {}

notifications:
  channels:
    pager: {pagerduty: {routing_key: "${PAGERDUTY_KEY}", base_url: "${PAGERDUTY_URL}"}}

workflows:
  failed-admin-call:
    trigger:
      transaction:
        network: local
        contract: Timelock
        status: reverted
        confirmations: 0
        where: "${{ trigger.function is not none and not in_set('muted', trigger.from) }}"
    steps:
      - id: page
        notify:
          channels: pager
          severity: critical
          message: "${{ trigger.from }} tried ${{ trigger.function }}(${{ trigger.args | tojson }}) and failed: ${{ trigger.tx_hash }}"
