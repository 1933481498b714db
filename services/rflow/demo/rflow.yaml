name: demo

config:
  monitoring: {reconcile: 30s}

networks:
  local:
    chain_id: 31337
    rpc: "${DEMO_RPC}"
    confirmations: 1
    poll_interval: 250ms
    symbol: ETH

signers:
  hot:
    private_key: "${DEMO_KEY}"
    min_balance: 0.05 ether
    policy:
      budgets: {token: Token, amount: 1_000_000 ether, per: 1h}

address_sets:
  customers: {}

contracts:
  Desk:
    abi: event Deposit(address indexed customer, uint256 amount)
    deployments:
      local: {address: "${DEMO_DESK}"}
  Token:
    symbol: DEMO
    abi:
      - function transfer(address to, uint256 amount) returns (bool)
      - function transferFrom(address from, address to, uint256 amount) returns (bool)
      - event Transfer(address indexed from, address indexed to, uint256 value)
      - error InsufficientBalance(uint256 balance, uint256 needed)
    deployments:
      local: {address: "${DEMO_TOKEN}"}

vars:
  tokens_per_ether: 2_000
  ledger: "${DEMO_LEDGER}"

workflows:
  payout:
    description: Books each deposit in the ledger, then pays for it in tokens.
    trigger:
      event: {contract: Desk, name: Deposit, network: local, where: "${{ trigger.args.amount > 0 }}"}
    liveness: {max_silence: 5m}
    steps:
      - id: quote
        set: {tokens: "${{ trigger.args.amount * vars.tokens_per_ether }}"}
      - id: tally
        counter: {key: deposits, per: 1h}
      - id: book
        http_call:
          url: "${{ vars.ledger }}/entries"
          body: {customer: "${{ trigger.args.customer }}", tokens: "${{ steps.quote.tokens }}"}
        compensate:
          http_call: {method: DELETE, url: "${{ vars.ledger }}/entries/${{ steps.book.body.id }}"}
      - id: pay
        send_transaction:
          network: local
          signer: hot
          contract: Token
          function: transfer
          args: ["${{ trigger.args.customer }}", "${{ steps.quote.tokens }}"]
        approval: {if: "${{ trigger.args.amount >= 10 ether }}", timeout: 4h}
        compensate: # the demo's customers have allowed the desk to take tokens back
          send_transaction:
            network: local
            signer: hot
            contract: Token
            function: transferFrom
            args: ["${{ trigger.args.customer }}", "${{ signers.hot.address }}", "${{ steps.quote.tokens }}"]

  bonuses:
    description: Pays each customer on a list, once somebody has approved the whole of it.
    trigger: manual
    steps:
      - id: pay
        for_each: {items: "${{ trigger.input.rows }}", key: "${{ item.name }}"}
        approval: {if: "${{ trigger.input.rows | length > 1 }}"}
        send_transaction:
          network: local
          signer: hot
          contract: Token
          function: transfer
          args: ["${{ item.to }}", "${{ parse_units(item.tokens) }}"]
