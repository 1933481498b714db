name: timelock

networks:
  local:
    chain_id: 31337 # anvil's. Put in your own chain, and your own addresses below
    rpc: "${RPC_URL}"
    confirmations: 2

signers:
  hot:
    private_key: "${HOT_KEY}"
    policy:
      allow_functions: Timelock.execute
      max_value: 0

contracts:
  Timelock:
    abi:
      - >-
        event CallScheduled(bytes32 indexed id, uint256 indexed index, address target, uint256 value, bytes data,
        bytes32 predecessor, uint256 delay)
      - event CallSalt(bytes32 indexed id, bytes32 salt)
      - function execute(address target, uint256 value, bytes payload, bytes32 predecessor, bytes32 salt) payable
      - function getTimestamp(bytes32 id) view returns (uint256)
      - function isOperationReady(bytes32 id) view returns (bool)
      - error TimelockUnexpectedOperationState(bytes32 operationId, bytes32 expectedStates)
      - error TimelockUnexecutedPredecessor(bytes32 predecessorId)
    deployments:
      local: {address: 0x1111111111111111111111111111111111111111}

vars:
  no_salt: 0x0000000000000000000000000000000000000000000000000000000000000000

workflows:
  execute:
    trigger:
      event: {network: local, contract: Timelock, name: CallScheduled, where: "${{ trigger.args.index == 0 }}"}
    steps:
      # It is logged in the same transaction, unless the salt is zero.
      - id: salt
        wait_for:
          event: {network: local, contract: Timelock, name: CallSalt}
          match: {id: "${{ trigger.args.id }}"}
          timeout: 30s
          on_timeout: proceed
      - id: due
        read: {network: local, contract: Timelock, function: getTimestamp, args: ["${{ trigger.args.id }}"]}
      - id: sleep
        delay: {network: local, until: "${{ steps.due.result }}"}
      - id: ready
        read: {network: local, contract: Timelock, function: isOperationReady, args: ["${{ trigger.args.id }}"]}
      # It is not ready if it has been cancelled, or executed by somebody else.
      - id: execute
        if: "${{ steps.ready.result }}"
        retry: {attempts: 10, backoff: 15s}
        send_transaction:
          network: local
          signer: hot
          contract: Timelock
          function: execute
          args:
            target: "${{ trigger.args.target }}"
            value: "${{ trigger.args.value }}"
            payload: "${{ trigger.args.data }}"
            predecessor: "${{ trigger.args.predecessor }}"
            salt: "${{ vars.no_salt if steps.salt.timed_out else steps.salt.args.salt }}"
