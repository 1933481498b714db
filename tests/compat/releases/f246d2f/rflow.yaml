# The project whose runs are pinned. No two payments have the same recipient and amount, and no two
# HTTP steps the same path, so that the chain and the sink show anything that is done twice.
name: pinned
config:
  monitoring: {notify: ops, interval: 500ms}
networks:
  main: {chain_id: 31337, rpc: "${MAIN_RPC}", confirmations: 0, poll_interval: 100ms}
signers:
  hot: {private_key: "${HOT_KEY}", min_balance: 1e9 ether} # always short, so that an incident is open
secrets: {sink: "${SINK_URL}"}
notifications:
  channels:
    ops: {webhook: {url: "${ALERTS_URL}"}}
vars:
  alice: "0xabababababababababababababababababababab"
  bob: "0xcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcd"
contracts:
  Emitter:
    abi:
      - event Order(uint256 indexed id, address to, uint256 amount)
      - event Message(uint256 indexed id, uint256 amount)
    deployments: {main: {address: "${EMITTER}"}}
  Token:
    abi: function transfer(address to, uint256 amount) returns (bool)
    deployments: {main: {address: "${TOKEN}"}}
  Protocol:
    abi: event VaultCreated(address vault)
    deployments: {main: {address: "${PROTOCOL}", start_block: 1}}
  Vault:
    abi: event Withdrawn(address indexed to, uint256 amount)
    deployments: {main: {factory: {contract: Protocol, event: VaultCreated, arg: vault}}}

x-transfer: &transfer {network: main, signer: hot, contract: Token, function: transfer}
x-pay-input: &pay-input {<<: *transfer, args: ["${{ vars.alice }}", "${{ trigger.input.amount }}"]}
x-pay-item: &pay-item {<<: *transfer, args: ["${{ vars.alice }}", "${{ item }}"]}
x-pay-log: &pay-log {<<: *transfer, args: ["${{ trigger.args.to }}", "${{ trigger.args.amount }}"]}

workflows:
  payout:
    trigger:
      event: {contract: Emitter, name: Order, network: main, where: "${{ trigger.args.to == vars.alice }}"}
    liveness: {max_silence: 7d}
    steps:
      - id: pay
        send_transaction: *pay-log
        approval: {if: "${{ trigger.args.amount >= 1000 }}", timeout: 7d}
      - {id: book, http_call: {method: POST, url: "${{ secrets.sink }}/payout/${{ trigger.args.amount }}"}}

  bridge:
    trigger:
      event: {contract: Emitter, name: Order, network: main, where: "${{ trigger.args.to == vars.bob }}"}
    steps:
      - {id: nap, if: "${{ trigger.args.amount > 0 }}", delay: 1d}
      - id: hear
        wait_for:
          event: {contract: Emitter, name: Message, network: main}
          match: {id: "${{ trigger.args.id }}"}
          timeout: 7d
      - {id: pay, send_transaction: {<<: *transfer, args: ["${{ vars.bob }}", "${{ steps.hear.args.amount }}"]}}

  withdrawal:
    trigger: {event: {contract: Vault, name: Withdrawn, network: main}}
    steps: {id: pay, send_transaction: *pay-log}

  blocks:
    trigger: {block: {network: main, every: 20}}
    steps: {id: note, set: {block: "${{ trigger.block_number }}"}}

  clock:
    trigger: {cron: {schedule: "* * * * *", catch_up: all}}
    steps: {id: note, set: {at: "${{ trigger.scheduled_at }}"}}

  hook:
    trigger: {webhook: {scheme: bearer, secret: "${HOOK_SECRET}"}}
    steps: {id: note, set: {body: "${{ trigger.body }}"}}

  invoice:
    trigger: {webhook: {scheme: bearer, secret: "${HOOK_SECRET}", key: "${{ trigger.body.invoice }}"}}
    steps: {id: pay, send_transaction: {<<: *transfer, args: ["${{ vars.alice }}", "${{ trigger.body.amount }}"]}}

  regions:
    trigger: manual
    matrix: {tier: [1], region: [eu, us east]}
    steps: {id: note, set: {region: "${{ matrix.region }}"}}

  report:
    trigger: manual
    steps:
      id: file
      for_each: {items: "${{ trigger.input.lines }}", key: "${{ item.key }}"}
      http_call: {method: POST, url: "${{ secrets.sink }}/report/${{ item.number }}"}

  job:
    trigger: manual
    rollback_window: 7d
    steps:
      - id: open
        http_call: {method: POST, url: "${{ secrets.sink }}/job/${{ trigger.input.amount }}/open"}
        compensate: {http_call: {method: POST, url: "${{ secrets.sink }}/job/${{ trigger.input.amount }}/close"}}
      - id: check
        timeout: 10m
        http_call: {method: POST, url: "${{ secrets.sink }}/job/${{ trigger.input.amount }}/check"}
      - {id: pay, send_transaction: *pay-input}

  pager:
    trigger: {workflow_error: {workflows: job}}
    steps:
      id: page
      http_call: {method: POST, url: "${{ secrets.sink }}/pager/${{ trigger.failed.run_id }}/${{ trigger.failed.status }}"}

  payroll:
    trigger: manual
    steps:
      id: pay
      for_each: {items: "${{ trigger.input.amounts }}"}
      send_transaction: *pay-item
      approval: {timeout: 7d}

  booking:
    trigger: manual
    on_failure: rollback
    steps:
      - id: book
        http_call: {method: POST, url: "${{ secrets.sink }}/booking/${{ trigger.input.name }}/book"}
        compensate: {http_call: {method: POST, url: "${{ secrets.sink }}/booking/${{ trigger.input.name }}/strike"}}
      - id: pay
        for_each: {items: "${{ trigger.input.amounts }}"}
        send_transaction: *pay-item
        compensate:
          - {id: tell, timeout: 10m, http_call: {method: POST, url: "${{ secrets.sink }}/booking/${{ item }}/tell"}}
          - {id: refund, send_transaction: {<<: *transfer, args: ["${{ vars.bob }}", "${{ item }}"]}}
      - id: hold
        http_call: {method: POST, url: "${{ secrets.sink }}/booking/${{ trigger.input.name }}/hold"}
        compensate: {http_call: {method: POST, url: "${{ secrets.sink }}/booking/${{ trigger.input.name }}/release"}}
      - {id: give_up, assert: {that: "${{ trigger.input.name == '' }}"}}

  in_turn:
    trigger: manual
    concurrency: {key: "${{ trigger.input.account }}", on_conflict: queue}
    steps: &nap-and-pay
      - {id: nap, delay: 1d}
      - {id: pay, send_transaction: *pay-input}

  first_only:
    trigger: manual
    concurrency: {key: "${{ trigger.input.account }}", on_conflict: skip}
    steps: *nap-and-pay

  last_only:
    trigger: manual
    concurrency: {on_conflict: supersede}
    steps: *nap-and-pay

  drip:
    trigger: manual
    steps:
      - {id: plain, cooldown: 7d, send_transaction: *pay-input}
      - id: keyed
        cooldown: {period: 7d, key: "${{ trigger.input.account }}"}
        send_transaction: {<<: *transfer, args: ["${{ vars.bob }}", "${{ trigger.input.amount }}"]}
      - {id: each, cooldown: 7d, for_each: {items: "${{ trigger.input.amounts }}"}, send_transaction: *pay-item}
