name: vouchers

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
      allow_sign: {domain: Shop, type: Voucher}

contracts:
  Shop:
    abi: []
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

workflows:
  voucher:
    trigger: manual
    input: {id: uint256, holder: address, amount: uint256}
    output: {signature: "${{ steps.voucher.signature }}"}
    steps:
      - id: limit # a voucher is no permit, so no budget counts it
        counter: {add: "${{ trigger.input.amount }}", per: 24h, max: 50_000e6}
      - id: voucher
        approval: {if: "${{ trigger.input.amount >= 1_000e6 }}", timeout: 1d}
        sign:
          signer: hot
          typed_data:
            domain: {name: Shop, version: "1", chainId: 31337, verifyingContract: "${{ contracts.Shop.local }}"}
            types:
              Voucher:
                - {name: id, type: uint256}
                - {name: holder, type: address}
                - {name: amount, type: uint256}
            primaryType: Voucher
            message: "${{ trigger.input }}"
