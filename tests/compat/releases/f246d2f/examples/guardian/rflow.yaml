name: guardian

config:
  monitoring: {notify: ops}

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  guardian:
    private_key: "${HOT_KEY}"
    min_balance: 0.1 ether
    policy: {allow_functions: Protocol.pause}

contracts:
  Protocol:
    abi:
      - event VaultCreated(address vault)
      - function paused() returns (bool)
      - function pause()
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111, start_block: 0}
  Vault:
    abi: event Withdrawn(address indexed to, uint256 amount)
    deployments:
      local:
        factory: {contract: Protocol, event: VaultCreated, arg: vault}

notifications:
  channels:
    ops: {slack: {url: "${SLACK_URL}"}}

workflows:
  guard:
    trigger:
      event:
        contract: Vault
        name: Withdrawn
        network: local
        where: "${{ trigger.args.amount >= 100 ether }}"
        confirmations: 0
        max_age: 10m
    concurrency: 1
    steps:
      - id: paused
        read: {network: local, contract: Protocol, function: paused}
      - id: pause
        if: "${{ not steps.paused.result }}"
        send_transaction:
          network: local
          signer: guardian
          contract: Protocol
          function: pause
          gas: {min_tip: 5 gwei, bump_after: 5s}
      - id: tell
        notify:
          channels: ops
          severity: critical
          message: "${{ format_units(trigger.args.amount) }} left the vault ${{ trigger.address }}. The protocol is paused."
