name: gas-top-up

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

vars:
  wallets: &wallets
    - 0x2222222222222222222222222222222222222222
    - 0x3333333333333333333333333333333333333333
    - 0x4444444444444444444444444444444444444444
  low: 0.05 ether
  full: 0.2 ether

signers:
  hot:
    private_key: "${HOT_KEY}"
    min_balance: 1 ether
    policy:
      allow_to: *wallets
      budgets: {token: native, amount: 2 ether, per: 24h}

workflows:
  top-up:
    trigger: {every: 5m}
    concurrency: {on_conflict: skip}
    steps:
      - id: balances
        for_each: {items: "${{ vars.wallets }}", parallel: 10}
        read: {network: local, balance: "${{ item }}"}
      - id: fill
        for_each: {items: "${{ steps.balances }}", key: "${{ item.item }}", parallel: 10}
        if: "${{ item.result < vars.low }}"
        send_transaction: {network: local, signer: hot, to: "${{ item.item }}", value: "${{ vars.full - item.result }}"}
