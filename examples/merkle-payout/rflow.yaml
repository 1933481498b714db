name: merkle-payout

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2
    gas: {max_fee: 200 gwei}

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy: {allow_to: Distributor}

contracts:
  Distributor:
    abi:
      - function setRoot(bytes32 root)
      - function claim(address account, uint256 amount, bytes32[] proof)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

vars:
  leaf: [address account, uint256 amount]

workflows:
  distribute:
    trigger: manual
    input:
      shares: [{account: address, amount: uint256}]
    output: {root: "${{ steps.tree.root }}", claims: "${{ len(steps.claim) }}"}
    concurrency: 1 # the distributor has one root at a time
    steps:
      - id: tree
        set: {root: "${{ merkle_root(trigger.input.shares, vars.leaf) }}"}
      - id: publish
        send_transaction: {network: local, signer: hot, contract: Distributor, function: setRoot, args: ["${{ steps.tree.root }}"]}
        approval: {timeout: 2d}
      - id: claim
        for_each: {items: "${{ trigger.input.shares }}", key: "${{ item.account }}", parallel: 20}
        send_transaction:
          network: local
          signer: hot
          contract: Distributor
          function: claim
          args: ["${{ item.account }}", "${{ item.amount }}", "${{ merkle_proof(trigger.input.shares, vars.leaf, item) }}"]
