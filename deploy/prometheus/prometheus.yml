global:
  scrape_interval: 15s
rule_files: [rules.yml]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"] # your own. Without one, the rules fire and page nobody
scrape_configs:
  - job_name: rflow
    static_configs:
      - targets: ["admin:8400", "indexer:8401", "executor:8402", "monitor:8403"]
