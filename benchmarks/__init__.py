"""rflow beside its peers, on one Postgres with durability on and one anvil. See docs/performance.md."""
