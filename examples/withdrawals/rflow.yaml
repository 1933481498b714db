name: withdrawals

config:
  public_url: http://127.0.0.1:8400 # where the risk service reaches rflow
  signal_secret: "${SIGNAL_SECRET}"
  tokens:
    backend: {token: "${BACKEND_TOKEN}", roles: starter, workflows: withdraw}

functions: {module: jobs, secret: "${FUNCTIONS_SECRET}"}

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_functions: USDC.transfer}

contracts:
  USDC:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x5FbDB2315678afecb367f032d93F642f64180aa3}

workflows:
  withdraw:
    trigger: manual
    input: {customer: string, to: address, amount: uint256}
    output: {tx: "${{ steps.pay.tx_hash }}", paid: "${{ steps.net.result }}"}
    callback: {url: "${CALLBACK_URL}", secret: "${CALLBACK_SECRET}"}
    steps:
      - id: limit
        counter: {key: "${{ trigger.input.customer }}", add: "${{ trigger.input.amount }}", per: 24h, max: 10_000e6}
      - id: net
        python: {function: net, args: {amount: "${{ trigger.input.amount }}"}}
      - id: ask
        http_call:
          url: "${RISK_URL}"
          body: {to: "${{ trigger.input.to }}", reply_to: "${{ signal_url('risk') }}"}
      - id: verdict
        wait_for: {signal: risk, from: url, timeout: 1h}
      - id: cleared
        assert: {that: "${{ steps.verdict.body.ok }}", message: The risk check declined it}
      - id: pay
        send_transaction:
          network: local
          signer: hot
          contract: USDC
          function: transfer
          args: ["${{ trigger.input.to }}", "${{ steps.net.result }}"]
