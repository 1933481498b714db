groups:
  - name: rflow
    rules:
      - alert: RflowServiceDown
        expr: max by (service) (rflow_service_replicas) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.service }} is running"}
      - alert: RflowMonitorMissing
        expr: absent(rflow_monitor_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No monitor leads, so rflow raises no alerts of its own"}
      - alert: RflowNotReady
        expr: rflow_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} lacks its database, schema or revision"}
      - alert: RflowWorkflowSilent
        expr: max by (workflow) (rflow_liveness_breached) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.workflow }} is past its max_silence"}
      - alert: RflowIndexerStalled
        expr: max by (network) (rflow_indexer_stalled) == 1
        labels: {severity: critical}
        annotations: {summary: "The cursors on {{ $labels.network }} stand still"}
      - alert: RflowSignerFrozen
        expr: max by (signer) (rflow_signer_frozen) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.signer }} is frozen"}
      - alert: RflowSendStuck
        expr: max by (signer) (rflow_oldest_send_seconds) > 1800
        labels: {severity: warning}
        annotations: {summary: "A send of {{ $labels.signer }} has been in flight for 30 minutes"}
      - alert: RflowDeadLetters
        expr: max by (workflow) (rflow_runs{status=~"dead_letter|rollback_failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.workflow }} has runs that need an operator"}
      - alert: RflowRpcErrors
        expr: sum by (network) (rate(rflow_rpc_errors_total[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "RPC calls to {{ $labels.network }} keep failing"}
      - alert: RflowRpcThrottled
        expr: sum by (network) (rate(rflow_rpc_throttled_total[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The endpoints of {{ $labels.network }} keep limiting our rate"}
      - alert: RflowOldTransaction
        expr: max(rflow_oldest_transaction_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: "An open database transaction keeps the journal from being vacuumed"}
