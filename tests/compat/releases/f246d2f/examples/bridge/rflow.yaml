name: bridge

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
  hot: {private_key: "${HOT_KEY}"}

contracts:
  Bridge:
    abi:
      - function burn(uint256 amount, bytes32 recipient)
      - function mint(bytes32 burn, address to, uint256 amount, bytes attestation)
      - function refund(bytes32 burn, uint256 amount)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}
      far: {address: 0x1111111111111111111111111111111111111111}

secrets:
  attester: "${ATTESTER_URL}"

workflows:
  bridge:
    trigger: manual
    steps:
      - id: burn
        send_transaction:
          network: local
          signer: hot
          contract: Bridge
          function: burn
          args: ["${{ trigger.input.amount }}", "${{ to_bytes32(trigger.input.to) }}"]
      - id: attest
        http_call:
          url: "${{ secrets.attester }}/attestations/${{ steps.burn.tx_hash }}"
          accept_status: 404 # until the attester has seen the burn
        poll:
          until: "${{ output.status == 200 and output.body.status in ['complete', 'rejected'] }}"
          every: 20s
          timeout: 2h
      - id: mint
        if: "${{ steps.attest.body.status == 'complete' }}"
        send_transaction:
          network: far
          signer: hot
          contract: Bridge
          function: mint
          args:
            burn: "${{ steps.burn.tx_hash }}"
            to: "${{ trigger.input.to }}"
            amount: "${{ trigger.input.amount }}"
            attestation: "${{ steps.attest.body.attestation }}"
      - id: refund
        if: "${{ steps.attest.body.status == 'rejected' }}"
        send_transaction:
          network: local
          signer: hot
          contract: Bridge
          function: refund
          args: ["${{ steps.burn.tx_hash }}", "${{ trigger.input.amount }}"]
