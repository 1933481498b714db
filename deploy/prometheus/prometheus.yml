global:
  scrape_interval: 15s
rule_files: [rules.yml]
scrape_configs:
  - job_name: rflow
    static_configs:
      - targets: ["admin:8400", "indexer:8401", "executor:8402", "monitor:8403"]
