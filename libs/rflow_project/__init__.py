"""rflow.yaml: its models, loading, validation and expressions. No database and no network."""
