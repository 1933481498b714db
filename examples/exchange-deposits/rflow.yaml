name: exchange-deposits

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  deposits:
    hd: {phrase: "${DEPOSIT_PHRASE}"}
    policy:
      allow_recipients: 0x3333333333333333333333333333333333333333
  hot:
    private_key: "${HOT_KEY}"
    policy:
      allow_recipients: customers
      budgets: {token: native, amount: 1 ether, per: 24h}

address_sets:
  customers: {derive: deposits, allow_in_policy: true}
  blocked: {}

contracts:
  USDC:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

vars:
  cold: 0x3333333333333333333333333333333333333333
  ledger: "${LEDGER_URL}"

workflows:
  credit:
    trigger:
      transfer:
        network: local
        to: customers
        tokens: [native, USDC]
        min: {native: 0.001 ether, USDC: 1e6}
        internal: true
    steps:
      - id: screen
        assert:
          that: "${{ not in_set('blocked', trigger.from) }}"
          message: "${{ trigger.from }} is blocked"
      - id: book
        http_call:
          url: "${{ vars.ledger }}"
          body:
            customer: "${{ trigger.address_key }}"
            token: "${{ trigger.token }}"
            amount: "${{ trigger.amount }}"
      - id: sweep
        sweep:
          network: local
          signer: deposits
          from: "${{ trigger.to }}"
          token: "${{ trigger.token }}"
          to: "${{ vars.cold }}"
          gas_from: hot
