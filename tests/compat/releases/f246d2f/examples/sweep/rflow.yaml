name: sweep

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}
  far:
    chain_id: 31338
    rpc: "${FAR_RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_to: [USDC, DAI], allow_recipients: &treasury 0x3333333333333333333333333333333333333333}

contracts:
  USDC:
    abi: &erc20
      - function balanceOf(address owner) returns (uint256)
      - function transfer(address to, uint256 amount) returns (bool)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}
      far: {address: 0x1111111111111111111111111111111111111111}
  DAI:
    abi: *erc20
    deployments:
      local: {address: 0x2222222222222222222222222222222222222222}
      far: {address: 0x2222222222222222222222222222222222222222}

vars:
  treasury: *treasury
  approval_above: {USDC: 50_000e6, DAI: 50_000e18}

notifications:
  channels:
    ops: {slack: {url: "${SLACK_URL}"}}

workflows:
  sweep:
    trigger:
      cron: {schedule: "0 3 * * *", timezone: Europe/London}
    matrix:
      network: [local, far]
      token: [USDC, DAI]
    concurrency: {key: "${{ matrix.network }} ${{ matrix.token }}", on_conflict: skip}
    steps:
      - id: balance
        read:
          network: "${{ matrix.network }}"
          contract: "${{ matrix.token }}"
          function: balanceOf
          args: "${{ signers.hot.address }}"
      - id: move
        if: "${{ steps.balance.result > 0 }}"
        send_transaction:
          network: "${{ matrix.network }}"
          signer: hot
          contract: "${{ matrix.token }}"
          function: transfer
          args: ["${{ vars.treasury }}", "${{ steps.balance.result }}"]
        approval:
          if: "${{ steps.balance.result > vars.approval_above[matrix.token] }}"
          timeout: 20h
          notify: ops
