name: payroll

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy:
      allow_functions: USDC.transfer
      budgets: {token: USDC, amount: 1_000_000e6, per: 20d}

contracts:
  USDC:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

notifications:
  channels:
    ops: {slack: {url: "${SLACK_URL}"}}

workflows:
  payroll:
    trigger:
      webhook: {secret: "${WEBHOOK_SECRET}", key: "${{ trigger.body.month }}"}
    steps:
      - id: pay
        for_each: {items: "${{ trigger.body.payees }}", key: "${{ item.id }}", parallel: 50}
        send_transaction:
          network: local
          signer: hot
          contract: USDC
          function: transfer
          args: ["${{ item.wallet }}", "${{ parse_units(item.amount, 6) }}"]
        approval: {timeout: 2d, notify: ops}
      - id: done
        notify: {channels: ops, message: "Paid ${{ len(steps.pay) }} people for ${{ trigger.body.month }}."}
