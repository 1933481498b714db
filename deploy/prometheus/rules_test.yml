# Each alert is quiet for ten minutes of good values, and fires on the bad ones that follow.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series: [{series: 'rflow_service_replicas{service="indexer"}', values: 1+0x10 0+0x20}]
    alert_rule_test:
      - {alertname: RflowServiceDown, eval_time: 10m}
      - alertname: RflowServiceDown
        eval_time: 30m
        exp_alerts: [{exp_labels: {service: indexer, severity: critical}, exp_annotations: {summary: "No indexer is running"}}]
  - interval: 1m
    input_series: [{series: 'rflow_monitor_leader', values: 1+0x10 0+0x20}]
    alert_rule_test:
      - {alertname: RflowMonitorMissing, eval_time: 10m}
      - alertname: RflowMonitorMissing
        eval_time: 30m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: "No monitor leads, so rflow raises no alerts of its own"}}]
  - interval: 1m
    input_series: [{series: 'rflow_ready{instance="a"}', values: 1+0x10 0+0x20}]
    alert_rule_test:
      - {alertname: RflowNotReady, eval_time: 10m}
      - alertname: RflowNotReady
        eval_time: 30m
        exp_alerts: [{exp_labels: {instance: a, severity: critical}, exp_annotations: {summary: "a lacks its database, schema or revision"}}]
  - interval: 1m
    input_series: [{series: 'rflow_liveness_breached{workflow="payout"}', values: 0+0x10 1+0x20}]
    alert_rule_test:
      - {alertname: RflowWorkflowSilent, eval_time: 10m}
      - alertname: RflowWorkflowSilent
        eval_time: 30m
        exp_alerts: [{exp_labels: {workflow: payout, severity: critical}, exp_annotations: {summary: "payout is past its max_silence"}}]
  - interval: 1m
    input_series: [{series: 'rflow_indexer_stalled{network="base"}', values: 0+0x10 1+0x20}]
    alert_rule_test:
      - {alertname: RflowIndexerStalled, eval_time: 10m}
      - alertname: RflowIndexerStalled
        eval_time: 30m
        exp_alerts: [{exp_labels: {network: base, severity: critical}, exp_annotations: {summary: "The cursors on base stand still"}}]
  - interval: 1m
    input_series: [{series: 'rflow_signer_frozen{signer="hot"}', values: 0+0x10 1+0x20}]
    alert_rule_test:
      - {alertname: RflowSignerFrozen, eval_time: 10m}
      - alertname: RflowSignerFrozen
        eval_time: 30m
        exp_alerts: [{exp_labels: {signer: hot, severity: critical}, exp_annotations: {summary: "hot is frozen"}}]
  - interval: 1m
    input_series: [{series: 'rflow_oldest_send_seconds{signer="hot"}', values: 60+0x10 1900+0x20}]
    alert_rule_test:
      - {alertname: RflowSendStuck, eval_time: 10m}
      - alertname: RflowSendStuck
        eval_time: 30m
        exp_alerts: [{exp_labels: {signer: hot, severity: warning}, exp_annotations: {summary: "A send of hot has been in flight for 30 minutes"}}]
  - interval: 1m
    input_series: [{series: 'rflow_runs{workflow="payout",status="dead_letter"}', values: 0+0x10 2+0x20}]
    alert_rule_test:
      - {alertname: RflowDeadLetters, eval_time: 10m}
      - alertname: RflowDeadLetters
        eval_time: 30m
        exp_alerts: [{exp_labels: {workflow: payout, severity: warning}, exp_annotations: {summary: "payout has runs that need an operator"}}]
  - interval: 1m
    input_series: [{series: 'rflow_rpc_errors_total{network="base"}', values: 7+0x10 0+60x20}]
    alert_rule_test:
      - {alertname: RflowRpcErrors, eval_time: 10m}
      - alertname: RflowRpcErrors
        eval_time: 30m
        exp_alerts: [{exp_labels: {network: base, severity: warning}, exp_annotations: {summary: "RPC calls to base keep failing"}}]
  - interval: 1m
    input_series: [{series: 'rflow_oldest_transaction_seconds', values: 1+0x10 1000+0x20}]
    alert_rule_test:
      - {alertname: RflowOldTransaction, eval_time: 10m}
      - alertname: RflowOldTransaction
        eval_time: 30m
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: {summary: "An open database transaction keeps the journal from being vacuumed"}}]
  - interval: 1m
    input_series: [{series: 'rflow_rpc_throttled_total{network="base"}', values: 7+0x10 0+60x30}]
    alert_rule_test:
      - {alertname: RflowRpcThrottled, eval_time: 10m}
      - alertname: RflowRpcThrottled
        eval_time: 40m
        exp_alerts: [{exp_labels: {network: base, severity: warning}, exp_annotations: {summary: "The endpoints of base keep limiting our rate"}}]
