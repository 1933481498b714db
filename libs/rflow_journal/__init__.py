"""The Postgres journal: tables and queries, one module per table family."""
