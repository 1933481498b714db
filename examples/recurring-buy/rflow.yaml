name: recurring-buy

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_functions: Market.buy, budgets: {token: native, amount: 2 ether, per: 24h}}

contracts:
  Market:
    abi:
      - function price() returns (uint256)
      - function buy(uint256 mostPrice) payable
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

vars: {usual: 0.5 ether}

workflows:
  buy:
    trigger: {cron: "0 9 * * *"}
    concurrency: 1
    output: {price: "${{ steps.now.result }}", spent: "${{ steps.size.value }}"}
    steps:
      - id: now
        read: {network: local, contract: Market, function: price}
      - id: last
        state: {key: price, default: "${{ steps.now.result }}"}
      - id: size # twice as much after a fall of 5% or more
        set:
          value: "${{ vars.usual * (2 if steps.now.result * 100 <= steps.last.value * 95 else 1) }}"
      - id: buy
        send_transaction:
          network: local
          signer: hot
          contract: Market
          function: buy
          args: ["${{ steps.now.result * 101 // 100 }}"]
          value: "${{ steps.size.value }}"
          expires_after: 10m
      - id: remember
        state: {key: price, set: "${{ steps.now.result }}"}
